"""Whose fault an outcome is: the relay's, the message's or the reader's.

The relay's faults open its circuit breaker, and cost the send no attempt. A broken relay can also
blame the readers. So a final refusal is *provisional*, and its send is tried again, until the relay
is seen to deliver to the outside. Nobody is suppressed meanwhile.
"""

from .. import clock, signals, state
from ..outbox import transitions
from ..outbox.states import Kind, Lane
from ..store import after_commit
from ..store.columns import storable
from ..store.row_types import ClaimedSend
from ..store.tables import sends
from ..transports.attempt import CONNECTION_STAGES, RECIPIENT_STAGES, Failure, Outcome, Verdict
from ..transports.smtp import replies
from .circuit_breaker import MAX_REFUSALS, SHORTEST_REST, CircuitBreaker
from .witnesses import REFUSALS_LAST, Witnesses

MAX_SETBACKS = 100  # some four days of being turned away while other mail goes
_AFTER_THE_ENVELOPE = ("data", "end")


def assign(breaker: CircuitBreaker, outcome: Outcome) -> None:
    """Tell the breaker of an outcome, and overrule the outcome's verdicts where they are unfair."""
    if outcome.attempt.probe:
        breaker.try_now(clock.now())  # unless this one proves the fault, the next may go at once
    for address, verdict in outcome.verdicts.items():
        if verdict.action in ("suppress", "fail") and verdict.code:
            outcome.verdicts[address] = _judge(breaker, outcome, verdict)

    if _shows_that_the_relay_works(outcome):
        _note_success(breaker, outcome)
    elif _shows_that_the_relay_is_broken(outcome):
        _blame_relay(breaker, outcome)
    elif outcome.verdict.action in ("provisional", "retry") and outcome.verdict.code:
        _note_refusal(breaker, outcome)


def _judge(breaker: CircuitBreaker, outcome: Outcome, refusal: Verdict) -> Verdict:
    send = outcome.attempt.send
    if send.lane == Lane.FORM and send.reader_status == "confirmed":
        return refusal._replace(action="fail")  # a stranger must not change a reader's status
    if refusal.stage in _AFTER_THE_ENVELOPE and len(outcome.attempt.addresses) > 1:
        return refusal._replace(action="fail")  # it is about the message, or does not say whom
    if refusal.vouched or _is_vouched_for_by_other_mail(breaker, outcome, refusal):
        return refusal
    if _has_waited_long_enough(breaker, send):
        return refusal._replace(action="fail")
    return refusal._replace(action="provisional")


def _is_vouched_for_by_other_mail(
    breaker: CircuitBreaker, outcome: Outcome, refusal: Verdict
) -> bool:
    """Witnesses can only be named in an envelope. For a later refusal, their own mail must do."""
    attempt, send = outcome.attempt, outcome.attempt.send
    if refusal.stage not in _AFTER_THE_ENVELOPE or attempt.witnesses is None or breaker.tripped:
        return False
    if send.id in breaker.refused.values() and len(breaker.refused) > 1:
        return False  # the relay has refused everybody since
    in_this_mailing = Witnesses(breaker.relay, send, sends.c.mailing_id == send.mailing_id)
    return in_this_mailing.of(attempt) is not None


def _has_waited_long_enough(breaker: CircuitBreaker, send: ClaimedSend) -> bool:
    if not send.setbacks:
        return False
    if send.lane == Lane.FORM:  # or strangers could use up the budget with made-up addresses
        return True
    if breaker.opened_at and clock.now() - breaker.opened_at > REFUSALS_LAST:
        return True
    return send.setbacks >= MAX_SETBACKS


def _shows_that_the_relay_works(outcome: Outcome) -> bool:
    verdict = outcome.verdict
    took_witnesses = verdict.vouched and bool(outcome.attempt.witnesses)
    return verdict.action == "sent" or (took_witnesses and verdict.action != "pause")


def _shows_that_the_relay_is_broken(outcome: Outcome) -> bool:
    action = outcome.verdict.action
    return action == "pause" or (action == "unknown" and outcome.first_on_connection)


def _relay_has_worked_since(breaker: CircuitBreaker, send: ClaimedSend) -> bool:
    """Whether the breaker has closed since this send was doubted."""
    return send.doubted is not None and send.doubted < breaker.recoveries


def _note_success(breaker: CircuitBreaker, outcome: Outcome) -> None:
    if not breaker.tripped:
        breaker.forget_refusals()
    elif outcome.attempt.probe:  # any other mail may have been under way before the trouble began
        if breaker.suspects_greylisting and outcome.attempt.send.setbacks:
            breaker.note_greylisting(clock.now())
        breaker.close()
        state.log.info("The relay %r works again.", breaker.relay)


def _blame_relay(breaker: CircuitBreaker, outcome: Outcome) -> None:
    """The verdict blames the relay. That is believed unless the message is the likelier cause."""
    attempt, verdict = outcome.attempt, outcome.verdict
    send = attempt.send
    saw_the_recipient = verdict.stage in RECIPIENT_STAGES
    only_this_is_refused = (
        saw_the_recipient and send.setbacks >= 2 and _relay_has_worked_since(breaker, send)
    )
    chosen_by_a_stranger = saw_the_recipient and send.lane == Lane.FORM
    if only_this_is_refused and send.setbacks >= MAX_SETBACKS:
        outcome.overrule("fail", only="pause")
    if only_this_is_refused or chosen_by_a_stranger:
        if attempt.probe:
            breaker.pass_over_probe()
    elif attempt.probe or not breaker.tripped or _asks_for_a_longer_rest(breaker, verdict):
        # A send that was turned away before may itself be the cause, and proves nothing new.
        proves_something = not send.setbacks or verdict.stage in CONNECTION_STAGES
        reason = str(verdict) if verdict.provider else f"{verdict} (at {verdict.stage})"
        _open(breaker, reason, verdict, rest_longer=proves_something)


def _asks_for_a_longer_rest(breaker: CircuitBreaker, verdict: Verdict) -> bool:
    rest = (breaker.probe_at or clock.now()) - clock.now()
    return verdict.wait > max(rest.total_seconds(), 0) + 1


def _open(
    breaker: CircuitBreaker, reason: str, cause: Verdict, *, rest_longer: bool = True
) -> None:
    reason = storable(reason)
    is_routine = 0 < cause.wait < SHORTEST_REST.total_seconds()  # a provider is setting the pace
    if not breaker.tripped and not is_routine:
        after_commit.send_signal(signals.on_paused, relay=breaker.relay, reason=reason)
    breaker.open(reason, clock.now(), cause, rest_longer=rest_longer)
    until = f"{breaker.probe_at:%H:%M:%S UTC}"
    state.log.warning("The relay %r rests until %s: %s", breaker.relay, until, reason)


def _note_refusal(breaker: CircuitBreaker, outcome: Outcome) -> None:
    """A relay that refuses everybody is rested, so that it is not offered the whole list."""
    attempt, verdict = outcome.attempt, outcome.verdict
    send, signature = attempt.send, replies.signature(str(verdict))
    is_first_try = not send.attempts and not send.setbacks
    if is_first_try and not breaker.tripped and breaker.is_greylisting(signature, clock.now()):
        outcome.greylisted = True
        return
    if not _may_rest_the_relay(breaker, outcome):
        return

    was_refusing_everybody = breaker.refuses_everybody
    breaker.note_refusal(attempt.addresses[0], send.id, signature)
    if not breaker.refuses_everybody:
        return
    outcome.overrule("pause", only="retry")
    if attempt.probe or not was_refusing_everybody:
        reason = f"{MAX_REFUSALS} readers in a row were refused alike: {verdict}"
        _open(breaker, reason, Failure.REFUSES_EVERYBODY.at(verdict.stage))
    if not was_refusing_everybody:
        transitions.refund_attempts(breaker.refused.values(), breaker.recoveries)
        if verdict.action == "provisional":
            breaker.try_now(clock.now())  # dead addresses do come in runs, so find out at once


def _may_rest_the_relay(breaker: CircuitBreaker, outcome: Outcome) -> bool:
    send = outcome.attempt.send
    if send.lane == Lane.FORM:  # a stranger may have typed the address
        return False
    if send.kind != Kind.TRANSACTIONAL and send.reader_status != "confirmed":
        return False
    if outcome.verdict.action == "provisional" or breaker.refuses_everybody:
        return True
    return send.kind != Kind.TRANSACTIONAL and not _relay_has_worked_since(breaker, send)
