"""A relay's row, which stores its circuit breaker. Its lock orders all claims for that relay."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from .. import clock
from ..outbox import transitions
from ..store import after_commit, by_key, session
from ..store.row_types import RelayRow
from ..store.tables import relays
from ..transports.attempt import Failure, Verdict
from .circuit_breaker import CircuitBreaker


def lock(name: str) -> RelayRow:
    return by_key.lock_or_insert(RelayRow, relays, {"name": name})


def find(name: str) -> RelayRow | None:
    """None if the relay has never been used."""
    return by_key.find(RelayRow, relays, name=name)


def breaker_in(row: RelayRow) -> CircuitBreaker:
    refusals = json.loads(row.streak or "{}")
    return CircuitBreaker(
        relay=row.name,
        stopped=row.stopped,
        opened_at=row.paused_at,
        reason=row.reason,
        cause=_read_cause(row.cause),
        probe_at=row.probe_at,
        failures=row.probes,
        recoveries=row.recoveries,
        refused=dict(refusals.get("refused", [])),
        refusal=refusals.get("latest", ""),
        greylisting=row.greylisting,
        greylisting_seen_at=row.greylisting_seen_at,
    )


@contextmanager
def changing_breaker(row: RelayRow) -> Iterator[CircuitBreaker]:
    """The breaker in a locked row. What the block does to it is saved."""
    breaker = breaker_in(row)
    yield breaker
    if breaker == breaker_in(row):
        return
    refusals = {"refused": list(breaker.refused.items()), "latest": breaker.refusal}
    changed = relays.update().filter_by(name=row.name)
    session.execute(
        changed.values(
            stopped=breaker.stopped,
            paused_at=breaker.opened_at,
            reason=breaker.reason,
            cause=_stored_cause(breaker.cause),
            probe_at=breaker.probe_at,
            probes=breaker.failures,
            recoveries=breaker.recoveries,
            streak=json.dumps(refusals) if breaker.refused else None,
            greylisting=breaker.greylisting,
            greylisting_seen_at=breaker.greylisting_seen_at,
        )
    )


def _stored_cause(verdict: Verdict | None) -> str | None:
    if verdict is None:
        return None
    failure = verdict.failure and verdict.failure.name
    return json.dumps([verdict.text, verdict.stage, verdict.code, failure, verdict.provider])


def _read_cause(stored: str | None) -> Verdict | None:
    if stored is None:
        return None
    text, stage, code, name, provider = json.loads(stored)
    failure = Failure.__members__.get(name)
    return Verdict("pause", text, stage, code, failure=failure, provider=provider)


def try_now(name: str) -> None:
    with changing_breaker(lock(name)) as breaker:
        breaker.try_now(clock.now())


def undo_future_times() -> None:
    """End the rests that a tick began while its clock was ahead."""
    now = clock.now()
    session.execute(relays.update().where(relays.c.probe_at > now).values(probe_at=now))
    session.execute(relays.update().where(relays.c.paused_at > now).values(paused_at=now))


def stop(name: str) -> None:
    with changing_breaker(lock(name)) as breaker:
        breaker.stop()


def resume(name: str) -> None:
    """End an operator's stop, and probe now if the relay rests."""
    with changing_breaker(lock(name)) as breaker:
        breaker.resume(clock.now())
    transitions.end_setbacks(name)
    after_commit.wake_runner()
