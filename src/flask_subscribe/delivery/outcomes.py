"""Writing down what became of each attempt: on its send, its reader and the breaker."""

import random
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from .. import clock, signals, state
from ..outbox import lookup, transitions
from ..outbox.states import MAX_ATTEMPTS, CancelReason, Kind, Status
from ..outbox.transitions import AttemptRecord
from ..relays import blame, circuit_breaker, relay_rows
from ..relays.circuit_breaker import CircuitBreaker
from ..relays.relay import Relay
from ..store import after_commit, session
from ..store.columns import storable
from ..store.tables import sends
from ..subscribers import lifecycle
from ..transports.attempt import CONNECTION_STAGES, Outcome
from ..values import Send
from .leases import Lease
from .recipients import Standing

# The waits between five attempts. They add up to about a day.
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (3, 30, 240, 1170)]
AFTER_GREYLISTING = timedelta(minutes=12)  # servers commonly insist on five or ten


def is_plain_success(outcome: Outcome) -> bool:
    """The group commit records all such sends in one statement, so `record` leaves them.

    Not a send with several recipients, which keeps each one's fate, or a test, which keeps the reply.
    """
    attempt = outcome.attempt
    has_others = len(attempt.addresses) > 1 or attempt.done or attempt.over_budget
    return outcome.verdict.action == "sent" and not has_others and attempt.send.kind != Kind.TEST


def record(relay: Relay, lease: Lease, outcomes: list[Outcome]) -> CircuitBreaker:
    """Returns the relay's circuit breaker, as the outcomes have left it."""
    with relay_rows.changing_breaker(relay_rows.lock(relay.name)) as breaker:
        for outcome in outcomes:
            blame.assign(breaker, outcome)
            if not is_plain_success(outcome):
                _suppress_dead_addresses(outcome)
                _write_send(outcome, lease, breaker.recoveries)
    return breaker


def record_send_only(lease: Lease, outcome: Outcome) -> None:
    """The least that keeps a message which the relay has taken from going again."""
    _write_send(outcome, lease, recoveries=None)


def signal_sent(outcomes: Iterable[Outcome]) -> None:
    """For outcomes that are committed."""
    sent, to_look_up = [], []
    for outcome in outcomes:
        send = outcome.attempt.send
        if is_plain_success(outcome):
            attempts, status = send.attempts + 1, Status.SENT.value
            sent.append(
                Send(send.id, send.kind, send.recipient, status, attempts, None, send.message_id)
            )
        elif outcome.verdict.action == "sent" or outcome.attempt.done:
            to_look_up.append(send.id)
    if to_look_up:  # such a send is `sent` once all its recipients are done with
        sent += lookup.public_sends(sends.c.id.in_(to_look_up), sends.c.status == Status.SENT)
        session.stop_reading()
    app_state = state.current()
    for each in sent:
        after_commit.tell_receivers(app_state, signals.on_sent, send=each)


def _suppress_dead_addresses(outcome: Outcome) -> None:
    for address, verdict in outcome.verdicts.items():
        if verdict.action != "suppress":
            continue
        # A host's open transaction may be in the way, and all mail would wait with us. Then the
        # send is retried instead, and the relay will refuse the address again.
        if not session.unless_blocked(partial(lifecycle.suppress, address, "bounce", str(verdict))):
            outcome.verdicts[address] = verdict._replace(action="retry")


def _write_send(outcome: Outcome, lease: Lease, recoveries: int | None) -> None:
    send, verdict = outcome.attempt.send, outcome.verdict
    actions = {each.action for each in outcome.verdicts.values()}
    if actions == {"untried"}:
        transitions.give_back(lease.token, [send.id])
        return

    costs_an_attempt = "retry" in actions or "unknown" in actions
    out_of_attempts = costs_an_attempt and send.attempts + 1 >= MAX_ATTEMPTS
    # A test is watched by somebody who wants the relay's answer now, and not a mail tomorrow.
    recipients = Standing.after(outcome, give_up=out_of_attempts or send.kind == Kind.TEST)
    record = AttemptRecord(
        error=recipients.error(),
        request_key=outcome.attempt.unsettled_key,
        attempts=send.attempts,
        reply=storable(str(verdict)) if verdict.action == "sent" else None,
        outcomes=recipients.done_as_json(),
        maybe_sent="unknown" in actions or None,
    )

    status = recipients.final_status()
    if status is None:
        if send.doubted is None and _was_turned_away(outcome):
            record = replace(record, doubted=recoveries)
        transitions.defer(send.id, lease.token, _with_next_try(record, outcome, costs_an_attempt))
    elif status is Status.CANCELLED:
        transitions.finish(send.id, lease.token, status, record, CancelReason.DEAD_ADDRESS)
    else:
        transitions.finish(
            send.id, lease.token, status, replace(record, attempts=send.attempts + 1)
        )
    if verdict.action in ("suppress", "fail", "provisional", "retry", "unknown"):
        state.log.info("Send %d is %s: %s", send.id, status or Status.QUEUED, verdict)


def _with_next_try(
    record: AttemptRecord, outcome: Outcome, costs_an_attempt: bool
) -> AttemptRecord:
    send, now = outcome.attempt.send, clock.now()
    if costs_an_attempt and send.attempts + 1 >= MAX_ATTEMPTS:
        # These recipients have failed. Those whom the budget kept waiting start from nothing.
        return replace(record, attempts=0, due_at=now)
    if costs_an_attempt:
        wait = AFTER_GREYLISTING if outcome.greylisted else RETRY_AFTER[send.attempts]
        # The sends of one unanswered request come due together.
        wait *= random.Random(outcome.attempt.unsettled_key).uniform(0.85, 1.15)
        return replace(record, attempts=send.attempts + 1, due_at=now + wait)
    if not _was_turned_away(outcome):
        return record
    # This send may itself be what the relay objects to, so it goes behind the others.
    setbacks = send.setbacks + 1
    if setbacks == 1 and any(each.action == "provisional" for each in outcome.verdicts.values()):
        return replace(record, setbacks=setbacks, due_at=now)  # the next try may settle it
    return replace(record, setbacks=setbacks, due_at=now + circuit_breaker.backoff(setbacks))


def _was_turned_away(outcome: Outcome) -> bool:
    return any(
        verdict.action in ("pause", "provisional") and verdict.stage not in CONNECTION_STAGES
        for verdict in outcome.verdicts.values()
    )
