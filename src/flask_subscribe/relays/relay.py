"""The relays that the settings describe, and which sends go to each."""

from dataclasses import dataclass
from urllib.parse import urlsplit

import sqlalchemy as sa

from .. import hooks, state
from ..config import SETTINGS, Config, Sender
from ..config.parsers import Budget
from ..outbox.states import Lane
from ..store.tables import Row, sends
from ..transports.custom import TransportChannel
from ..transports.smtp import SmtpChannel
from ..values import Transport

Channel = SmtpChannel | TransportChannel


@dataclass(frozen=True)
class Relay:
    name: str
    config: Config
    senders: dict[str, Sender]
    transport: Transport | None
    budget: Budget
    local: bool  # its mail goes to the local inbox

    def default_for(self, lane: int) -> str:
        return self.config.bulk_sender if lane == Lane.BULK else self.config.prompt_sender

    def sender_of(self, send: Row) -> Sender:
        return self.senders[send.sender or self.default_for(send.lane)]

    def takes(self, lane: Lane) -> sa.ColumnElement[bool] | None:
        """Its sends in a lane, or None. Only the host's own mail can name a sender."""
        default = self.default_for(lane) in self.senders
        if lane is not Lane.HOST:
            return sa.true() if default else None
        named = sends.c.sender.in_(list(self.senders))
        return named | sends.c.sender.is_(None) if default else named

    def connect(self) -> Channel:
        server = self.senders[self.name].server
        if self.transport or not server:
            return TransportChannel(self.config.app, self.transport or (lambda message: None))
        return SmtpChannel(server, own_name(self.config))


def own_name(config: Config) -> str:
    """For EHLO. Left to itself, `smtplib` makes a slow DNS query."""
    return urlsplit(config.root).hostname or "localhost"


def routes(config: Config) -> list[Relay]:
    """Raises ConfigError if a setting that sending needs is missing."""
    app_state = state.current()
    own_name(config)  # which needs the base URL
    with_transport = () if app_state.capture else hooks.transports(config)
    by_relay: dict[str, dict[str, Sender]] = {}
    for sender in map(config.sender, config.sender_names):
        relay = sender.name if sender.name in with_transport else sender.relay
        by_relay.setdefault(relay, {})[sender.name] = sender
    found = []
    for name, senders in by_relay.items():
        transport = app_state.capture or hooks.transport_of(name, config)
        local = not transport and not senders[name].server
        if local and not config.developing:
            raise SETTINGS["smtp_url"].error("is not set")
        budget = () if local or app_state.capture else senders[name].budget
        found.append(Relay(name, config, senders, transport, budget, local))
    return found


def route_for(config: Config, sender: str) -> Relay:
    return next(route for route in routes(config) if sender in route.senders)
