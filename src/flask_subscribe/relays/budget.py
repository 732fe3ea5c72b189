"""A relay's budget: its rules, how much is left of it, and writing down what was used.

A claim reserves its recipients on the relay's locked row, and they count in every window from then
on. At its next claim, the tick enters in the ledger those that it has tried meanwhile, at a time no
earlier than their end, and reserves only the rest. So the relay never sees more than a window
allows, however slow it is, and a message's own commit never has to touch the budget.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..config.parsers import Budget, Window
from ..outbox.states import Lane
from ..store import by_key, session
from ..store.row_types import RelayRow
from ..store.tables import ledger, relays

HOUR = 3600
FORM_MAIL = Window(100, HOUR)  # for the whole site, whatever the budget
CATCH_UP = timedelta(minutes=1)
LONGEST_RESERVATION = timedelta(hours=3)
_ACCOUNT_COLUMNS = ("charged", "charged_form", "charged_at", "paced_at", "reserved")
_SOON = timedelta(milliseconds=200)


class _LedgerEntry(NamedTuple):
    at: datetime
    charged: int
    charged_form: int


_OLDEST_IN_WINDOW = (
    session.select(_LedgerEntry, ledger)
    .where(ledger.c.relay == sa.bindparam("relay"), ledger.c.at > sa.bindparam("since"))
    .order_by(ledger.c.at, ledger.c.id)
    .limit(1)
)


@dataclass(frozen=True)
class Use:
    """How many recipients count against a window."""

    total: int
    form: int
    frees_at: datetime  # nothing leaves the window before this


def bulk_share(window: Window) -> int:
    """Bulk mail leaves a tenth of a long window free, for mail that somebody waits for."""
    if window.seconds < HOUR:
        return window.limit
    return max(1, window.limit - math.ceil(window.limit / 10))


def ceiling(window: Window, lane: Lane) -> int:
    """How full a window may be, with all lanes' mail, before a lane has to wait."""
    if lane is Lane.BULK:
        return bulk_share(window)
    if lane is Lane.FORM and window.seconds >= HOUR:
        # Of the tenth that bulk mail leaves free, form mail leaves half for transactional mail.
        return max(1, window.limit - math.ceil(window.limit / 20))
    return window.limit


def form_shares(budget: Budget, bulk_waits: bool) -> Iterator[Window]:
    """The windows that limit form mail by itself."""
    yield FORM_MAIL
    for window in budget:
        if window.seconds > HOUR:
            # A long window that strangers had filled would keep other mail out for hours, so
            # there the form's half applies even before any other mail waits.
            yield Window(max(1, window.limit // 2), window.seconds)
        else:
            hourly = window.limit * HOUR // window.seconds
            yield Window(max(1, hourly // 2) if bulk_waits else hourly, HOUR)


def bulk_gap(budget: Budget) -> timedelta:
    """The time between two bulk emails, when they are spread over the shortest window."""
    return max(timedelta(seconds=budget[0].seconds / bulk_share(budget[0])), timedelta.resolution)


def pace_from(
    relay: RelayRow | None, budget: Budget, now: datetime, last_tick: datetime | None = None
) -> datetime:
    """The time of the last bulk email, but no further back than bulk mail may catch up.

    That is a minute, or else all the time since the tick before this one.
    """
    earliest = min(now - CATCH_UP, last_tick or now) - bulk_gap(budget)
    return max(relay.paced_at, earliest) if relay and relay.paced_at else earliest


class Allowance:
    """What is left of a relay's budget, during one claim."""

    def __init__(self, relay: RelayRow, budget: Budget, last_tick: datetime | None = None) -> None:
        self._last_tick = last_tick
        self._relay, self._budget, self._now = relay, budget, clock.now()
        self._charged: dict[int, Use] = {}
        self._claimed = sum(
            (each.by_lane for each in _reservations(relay).values()), Counter[int]()
        )
        self.ready_at: datetime | None = None  # after `room` said 0: when to ask again

    def charged(self, seconds: int) -> Use:
        """What is in the ledger, without the claims."""
        if seconds not in self._charged:
            self._charged[seconds] = self._read(timedelta(seconds=seconds))
        return self._charged[seconds]

    def use(self, seconds: int) -> Use:
        charged = self.charged(seconds)
        total, form = self._claimed.total(), self._claimed[Lane.FORM]
        return Use(charged.total + total, charged.form + form, charged.frees_at)

    def _read(self, span: timedelta) -> Use:
        relay = self._relay
        window = {"relay": relay.name, "since": self._now - span}
        oldest = session.first(_LedgerEntry, _OLDEST_IN_WINDOW, window)
        if oldest is None:
            return Use(0, 0, self._now + _SOON)
        form = relay.charged_form - oldest.charged_form
        return Use(relay.charged - oldest.charged, form, oldest.at + span)

    def room(
        self,
        lane: Lane,
        most: int,
        *,
        bulk_waits: bool = False,
        greedy: bool = False,
        paced: bool = True,
    ) -> int:
        """How many recipients a lane may be given now. `greedy` is as in `queues.Queue`."""
        # Each limit is a count, and the time at which it next grows.
        limits = [self._left(window, lane) for window in self._budget]
        if lane is Lane.FORM:
            for share in form_shares(self._budget, bulk_waits):
                # Origins that ask again and again leave half to those who have yet to ask.
                limit = share.limit // 2 if greedy else share.limit
                use = self.use(share.seconds)
                limits.append((max(1, limit) - use.form, use.frees_at))
        if lane is Lane.BULK and self._budget and paced:
            limits.append(self._pace())
        self.ready_at = max((at for left, at in limits if left <= 0), default=None)
        return max(0, min([most, *(left for left, _ in limits)]))

    def take(self, lane: Lane, count: int) -> None:
        self._claimed[lane] += count

    def _left(self, window: Window, lane: Lane) -> tuple[int, datetime]:
        use = self.use(window.seconds)
        return ceiling(window, lane) - use.total, use.frees_at

    def _pace(self) -> tuple[int, datetime]:
        gap = bulk_gap(self._budget)
        last = pace_from(self._relay, self._budget, self._now, self._last_tick)
        last += gap * self._claimed[Lane.BULK]
        return (self._now - last) // gap, last + gap


class Account:
    """The budget's part of a locked relay row. `row` has the changes, and `save` stores them."""

    def __init__(self, row: RelayRow, budget: Budget, last_tick: datetime | None = None) -> None:
        self._stored = self.row = row
        self._budget, self._last_tick = budget, last_tick

    def charge_abandoned_reservations(self) -> None:
        """Those of ticks that died with no send left in their hands."""
        now = clock.now()
        for lease, reservation in _reservations(self.row).items():
            # One that ends too far ahead was made by a tick whose clock was wrong.
            if not now < reservation.until <= now + LONGEST_RESERVATION:
                self.charge(reservation.by_lane, now)
                self.reserve(lease, Counter(), now)

    def charge(self, spent: Counter[int], at: datetime) -> None:
        """Enter recipients that were tried, counted by lane. `at` is when the last of them ended."""
        if not spent.total():
            return
        row = self.row
        at = min(clock.now(), max(at, row.charged_at or at))  # totals must grow with time
        before = {"charged": row.charged, "charged_form": row.charged_form}
        session.execute(ledger.insert(), {"relay": row.name, "at": at, **before})
        self.row = row._replace(
            charged=row.charged + spent.total(),
            charged_form=row.charged_form + spent[Lane.FORM],
            charged_at=at,
        )
        if self._budget and spent[Lane.BULK]:
            used = bulk_gap(self._budget) * spent[Lane.BULK]
            paced_at = min(at, pace_from(row, self._budget, at, self._last_tick) + used)
            self.row = self.row._replace(paced_at=paced_at)

    def reserve(self, lease: str, by_lane: Counter[int], until: datetime) -> None:
        """In place of what that tick had reserved before."""
        all_ticks = {**_reservations(self.row), lease: Reservation(by_lane, until)}
        self.row = _with_reservations(self.row, all_ticks)

    def close_reservation(self, lease: str, untried: Counter[int], started: Counter[int]) -> None:
        """For a tick that has died. All that it had claimed may have gone, but for the untried."""
        reservation = _reservations(self.row).get(lease)
        self.charge(reservation.by_lane - untried if reservation else started, clock.now())
        self.reserve(lease, Counter(), clock.now())

    def save(self) -> None:
        if self.row != self._stored:
            values = {name: getattr(self.row, name) for name in _ACCOUNT_COLUMNS}
            by_key.update(relays, {"name": self.row.name}, **values)


def undo_future_times() -> None:
    """What a tick charged while its clock was ahead counts as charged now."""
    now = clock.now()
    session.execute(ledger.update().where(ledger.c.at > now).values(at=now))
    for column in (relays.c.paced_at, relays.c.charged_at):
        session.execute(relays.update().where(column > now).values({column: now}))


class Reservation(NamedTuple):
    by_lane: Counter[int]
    until: datetime  # if its tick has not come back by then, all of it counts as sent


def _reservations(row: RelayRow) -> dict[str, Reservation]:
    """By the lease of the tick that has it."""
    return {
        lease: Reservation(Counter(dict(lanes)), datetime.fromisoformat(until))
        for lease, (lanes, until) in json.loads(row.reserved or "{}").items()
    }


def _with_reservations(row: RelayRow, reservations: dict[str, Reservation]) -> RelayRow:
    stored = {
        lease: (sorted((+each.by_lane).items()), each.until.isoformat())
        for lease, each in reservations.items()
        if +each.by_lane
    }
    return row._replace(reserved=json.dumps(stored) if stored else None)
