"""Writing down what became of each send."""

import json
import random
from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from .. import clock, signals, state
from ..outbox import enqueue
from ..outbox.states import Lane
from ..relays import budget, circuit_breaker
from ..relays.relay import Relay
from ..store import session
from ..store.columns import storable
from ..store.tables import inbox, sends
from ..subscribers import lifecycle, rows
from ..transports.attempt import RECIPIENT_STAGES, Outcome
from .leases import MAX_ATTEMPTS, UNLEASED, Lease

# The waits between five attempts. They add up to about a day.
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (3, 30, 240, 1170)]

_FINAL = {"sent": "sent", "suppress": "bounced", "fail": "failed", "cancel": "cancelled"}
_TRIED = ("sent", "suppress", "fail", "retry", "unknown")


def plainly_sent(outcome: Outcome) -> bool:
    """Such a send's row is `Lease.advance`'s to write, together with all the others."""
    sent = all(verdict.action == "sent" for verdict in outcome.verdicts.values())
    return sent and outcome.attempt.send.lane == Lane.BULK


def routine(route: Relay, outcomes: list[Outcome], well: bool) -> bool:
    """Whether there is nothing here to charge, judge or announce."""
    watched = route.budget or route.local or signals.on_sent.receivers
    return well and not watched and all(map(plainly_sent, outcomes))


def record(route: Relay, lease: Lease, outcomes: list[Outcome]) -> circuit_breaker.Health:
    relay = circuit_breaker.lock(route.name)
    judged = circuit_breaker.Health(relay)
    spent: Counter[int] = Counter()
    for outcome in outcomes:
        stages = [verdict.stage for verdict in outcome.verdicts.values()]
        spent[outcome.attempt.send.lane] += sum(stage in RECIPIENT_STAGES for stage in stages)
        doubted = judged.judge(outcome)
        _postpone_blocked_bounces(outcome)
        if not plainly_sent(outcome):
            _write(outcome, lease, doubted)
    judged.save()
    budget.charge(relay, route.budget, spent)
    return judged


def _postpone_blocked_bounces(outcome: Outcome) -> None:
    """Suppressing a reader whom a host's transaction holds would make all mail wait for it.

    The send is retried instead, and the relay will refuse the address again.
    """
    for address, verdict in outcome.verdicts.items():
        if verdict.action == "suppress" and rows.is_locked(address):
            outcome.verdicts[address] = verdict._replace(action="retry")


def announce(route: Relay, outcomes: list[Outcome]) -> None:
    delivered = [outcome for outcome in outcomes if outcome.verdict.action == "sent"]
    for outcome in delivered if route.local else []:
        message = outcome.attempt.message
        recipients = ", ".join(message.recipients)
        session.insert(inbox, recipients=recipients, data=message.data, created_at=clock.now())
    if signals.on_sent.receivers and delivered:
        ids = [outcome.attempt.send.id for outcome in delivered]
        for row in session.rows(sa.select(sends).where(sends.c.id.in_(ids))):
            if row.status == "sent":
                session.signal_after_commit(signals.on_sent, send=enqueue.public(row))


def _write(outcome: Outcome, lease: Lease, doubted: int | None) -> None:
    send, verdict = outcome.attempt.send, outcome.verdict
    for address, each in outcome.verdicts.items():
        if each.action == "suppress":
            lifecycle.suppress(address, "bounce", str(each))
    values = {**_changes(outcome), **UNLEASED}
    if doubted is not None:
        values["doubted"] = doubted
    if verdict.action == "sent":
        values["reply"] = storable(str(verdict))
    elif verdict.action in _TRIED:
        state.log.info("Send %d is %s: %s", send.id, values["status"], verdict)
    ours = sends.c.status != "sent" if verdict.action == "sent" else sends.c.lease == lease.token
    session.execute(sends.update().where(sends.c.id == send.id, ours).values(**values))


def _changes(outcome: Outcome) -> dict[str, Any]:
    attempt, send, now = outcome.attempt, outcome.attempt.send, clock.now()
    actions = {verdict.action for verdict in outcome.verdicts.values()}
    if actions == {"release"}:
        return {"status": "queued"}
    retrying = bool(actions & {"retry", "unknown"})
    # A test is watched by somebody who wants the relay's answer now, not a mail tomorrow.
    give_up = (retrying and send.attempts + 1 >= MAX_ATTEMPTS) or send.kind == "test"
    done, waiting = dict(attempt.done), {}
    for address, verdict in outcome.verdicts.items():
        if verdict.action in _FINAL or give_up:
            done.setdefault(address, [_FINAL.get(verdict.action, "failed"), str(verdict)])
        else:
            waiting[address] = str(verdict)
    problems = {
        address: why for address, (status, why) in done.items() if status != "sent"
    } | waiting
    several = len(done) + len(waiting) + attempt.over_budget > 1
    error = "; ".join(f"{address}: {why}" if several else why for address, why in problems.items())
    changes: dict[str, Any] = {"error": storable(error)[:4000] or None}
    if several:
        changes["outcomes"] = json.dumps(
            {a: [status, why[:200]] for a, (status, why) in done.items()}
        )
    if "unknown" in actions:
        changes["maybe_sent"] = True
    if waiting or attempt.over_budget:
        return {**changes, "status": "queued", **_next_try(outcome, retrying, now)}
    statuses = {status for status, _ in done.values()}
    status = next(best for best in ("sent", "failed", "bounced", "cancelled") if best in statuses)
    changes |= {"status": status, "attempts": send.attempts + (status != "cancelled")}
    return {
        **changes,
        "finished_at": now,
        "erase_from": now if send.subscriber_id is None else None,
    }


def _next_try(outcome: Outcome, retrying: bool, now: datetime) -> dict[str, Any]:
    send = outcome.attempt.send
    if retrying and send.attempts + 1 >= MAX_ATTEMPTS:  # those that the budget held back go on
        return {"attempts": 0, "due_at": now}
    if retrying:
        wait = RETRY_AFTER[send.attempts] * random.uniform(0.85, 1.15)
        return {"attempts": send.attempts + 1, "due_at": now + wait}
    stages = {verdict.stage for verdict in outcome.verdicts.values() if verdict.action == "pause"}
    if stages - {"connect", "auth"}:
        # It may itself be what the relay objects to, so it goes behind the others.
        return {
            "setbacks": send.setbacks + 1,
            "due_at": now + circuit_breaker.rest(send.setbacks + 1),
        }
    return {}
