"""The relays that the settings describe, and which sends go to each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from .. import hooks
from ..config import Config, host_names
from ..config.parsers import Budget
from ..config.provider_url import ProviderApi
from ..config.senders import Sender, SmtpServer
from ..errors import ConfigError
from ..outbox.states import Lane
from ..store.row_types import ClaimedSend
from ..store.tables import sends
from ..transports import local
from ..transports.base import Transport
from ..transports.custom import CustomTransport
from ..transports.smtp.client import SmtpTransport
from ..transports.smtp.connecting import TokenSource
from ..values import Attachment


@dataclass(frozen=True)
class Relay:
    """A transport with its budget, shared by some senders. It is named after the first of them."""

    name: str
    config: Config
    senders: dict[str, Sender]
    transport: Transport
    budget: Budget
    last_tick: datetime | None  # a tick may use the budget that has gone unused since then

    @property
    def is_local_inbox(self) -> bool:
        return isinstance(self.transport, local.LocalInbox)

    def sender_of(self, send: ClaimedSend) -> Sender:
        return self.senders[send.sender or default_sender(send.lane, self.config)]

    @property
    def sends_mailings(self) -> bool:
        return self.config.bulk_sender in self.senders

    def sends_in(self, lane: Lane) -> sa.ColumnElement[bool] | None:
        """The condition for its sends in a lane, or None if it has none there."""
        is_default = default_sender(lane, self.config) in self.senders
        if lane is Lane.FORM:  # whose mail never names a sender
            return sa.true() if is_default else None
        named = sends.c.sender.in_(list(self.senders))
        return named | sends.c.sender.is_(None) if is_default else named


def default_sender(lane: int, config: Config) -> str:
    return config.bulk_sender if lane == Lane.BULK else config.prompt_sender


def check_attachments(files: Sequence[Attachment], sender: str, config: Config) -> None:
    """Raises InvalidInput if the sender's provider cannot carry them."""
    server = config.server_of(sender)
    if isinstance(server, ProviderApi) and not hooks.transport_of(sender, config):
        from ..transports.providers.client import provider_of  # which loads httpx

        provider_of(server).check_attachments(files)


def configured_relays(config: Config, last_tick: datetime | None = None) -> list[Relay]:
    """Raises ConfigError, naming every setting that sending needs and that is missing."""
    capture = local.active_capture()
    needed = ["base_url", "from"]
    if not capture and not all(_has_a_way_out(name, config) for name in config.sender_names):
        needed.append("smtp_url")
    config.require(*needed)
    with_own_transport = () if capture else hooks.transports(config)
    senders_by_relay: dict[str, dict[str, Sender]] = {}
    for sender in map(config.sender, config.sender_names):
        name = sender.name if sender.name in with_own_transport else sender.relay
        senders_by_relay.setdefault(name, {})[sender.name] = sender
    relays = []
    for name, senders in senders_by_relay.items():
        transport = capture or _transport_of(senders[name], config)
        budget = senders[name].budget if transport.has_budget else ()
        relays.append(Relay(name, config, senders, transport, budget, last_tick))
    return relays


def relay_of(sender: str, config: Config) -> Relay:
    return next(relay for relay in configured_relays(config) if sender in relay.senders)


def _has_a_way_out(sender: str, config: Config) -> bool:
    return bool(hooks.transport_of(sender, config) or config.server_of(sender))


def _transport_of(sender: Sender, config: Config) -> Transport:
    if function := hooks.transport_of(sender.name, config):
        return CustomTransport(config.app, function)
    if isinstance(sender.server, ProviderApi):
        from ..transports.providers.client import ProviderTransport  # which loads httpx

        return ProviderTransport(sender.server)
    if sender.server:
        return _smtp_transport(sender, sender.server, config)
    return local.LocalInbox(config.app)  # in debug and testing


def _smtp_transport(sender: Sender, server: SmtpServer, config: Config) -> SmtpTransport:
    own_name = server.ehlo or host_names.default_ehlo(config.site_host, sender.from_.address)
    function = hooks.smtp_token_of(sender.name, config)
    if function is None:
        return SmtpTransport(server, own_name)
    if server.tls == "off" and not server.loopback:
        raise ConfigError(
            f"The relay of the sender {sender.name!r} is used without TLS, which would expose the"
            " token from @subscribe.smtp_token. Remove ?tls=off, or set MAIL_USE_TLS."
        )
    owner = config.sender(config.server_owner(sender.name))
    server = replace(server, user=server.user or owner.from_.address)
    return SmtpTransport(server, own_name, TokenSource(config.app, function))
