"""How sending stands, for `flask subscribe status`, the admin area and the doctor."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from ..config import Config
from ..delivery import heartbeat
from ..errors import ConfigError
from ..relays.relay import configured_relays, relay_of
from ..store import session
from ..store.tables import subscribers
from . import problems, relay_status
from .durations import duration
from .estimates import Estimate
from .problems import Problem
from .relay_status import RelayStatus

IGNORES_BUDGET = "For now mail goes to the local inbox, which ignores the budget."


@dataclass
class Report:
    """Its fields are keys in the output of `flask subscribe status --json`."""

    last_tick: datetime | None
    relays: list[RelayStatus]
    problems: list[Problem]

    @property
    def stuck(self) -> bool:
        return any(problem.stuck for problem in self.problems)

    @property
    def empty_at(self) -> datetime | None:
        """When the mail that is due will have gone. None if a pause leaves that open."""
        times = [relay.empty_at for relay in self.relays]
        return None if None in times else max(filter(None, times))


def report(config: Config) -> Report:
    relays = [relay_status.of(relay) for relay in configured_relays(config)]
    last_tick = heartbeat.last()
    return Report(last_tick, relays, list(problems.find(config, last_tick, relays)))


def one_post(config: Config, more_readers: int = 0) -> tuple[timedelta, str]:
    """How long a post to everybody takes at the present budget, and that in words."""
    readers = more_readers + session.count(subscribers, subscribers.c.status == "confirmed")
    span = Estimate(config.budget_of(config.bulk_sender), bulk=readers).span()
    who = "1 reader" if readers == 1 else f"{readers:,} readers"
    pace = f"in about {duration(span)}" if span else "as fast as the relay takes it"
    words = f"At the present budget, one post reaches {who} {pace}."
    return span, f"{words} {IGNORES_BUDGET}" if goes_to_the_local_inbox(config) else words


def goes_to_the_local_inbox(config: Config) -> bool:
    try:
        return relay_of(config.bulk_sender, config).is_local_inbox
    except ConfigError:  # an import works before sending is set up
        return False
