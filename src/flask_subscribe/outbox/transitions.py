"""How a send's state changes, but for `handover.py` and `late_reports.py`. `states.py` has the diagram.

A `lease` is the token of the tick that has claimed a send. The functions that take one leave alone
a send that the tick has lost meanwhile.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..store import after_commit, dialects, session
from ..store.tables import sends, subscribers
from . import totals
from .eligibility import READER_IS_WILLING, Condition
from .lookup import QUEUED, has_status
from .states import UNSENT, CancelReason, Kind, Lane, Status

s = sends.c
# A retry is the same bytes for as long as retries last. After that its links get their full time.
DATE_LASTS = timedelta(hours=30)
_NO_LEASE = {"lease": None, "lease_until": None, "started": False}


def _update(*where: Condition, **values: Any) -> int:
    return session.execute(sends.update().where(*where).values(**values)).rowcount


def _requeue(*where: Condition, **values: Any) -> int:
    unfinished = dict.fromkeys(("finished_at", "erase_from", "cancel_reason"))
    return _update(*where, status=Status.QUEUED, **unfinished, **_NO_LEASE, **values)


def _revive(*where: Condition, **values: Any) -> int:
    """Queue finished sends again."""
    totals.note_change_to(*where)
    return _requeue(*where, **values)


def erase_from(now: sa.ColumnElement[datetime]) -> sa.ColumnElement[datetime]:
    """Only mail that is not a subscriber's has content of its own to erase."""
    return sa.case((s.subscriber_id.is_(None), now))


def _end(status: Status, *where: Condition, **values: Any) -> int:
    now = sa.literal(clock.now(), s.finished_at.type)
    ended = {"finished_at": now, "erase_from": erase_from(now)}
    return _update(*where, status=status, **ended, **_NO_LEASE, **values)


def _claimed_with(lease: str) -> Condition:
    return sa.and_(s.status == Status.SENDING, s.lease == lease)


# Before a claim


def admit(ids: list[int], sender_names: Collection[str]) -> None:
    """Give rows that plain SQL wrote what a claim needs, and fail those that are malformed."""
    these = (s.id.in_(ids), QUEUED)
    due_at = dialects.canonical_time(session.connection(), s.due_at)
    problems = {
        "sender is not a name in SUBSCRIBE_SENDERS.": sa.func.lower(s.sender).not_in(
            ["", *sender_names]
        ),
        "due_at is not a time.": s.due_at.is_not(None) & due_at.is_(None),
    }
    for error, malformed in problems.items():
        _end(Status.FAILED, *these, malformed, error=error, due_at=None)
    now = sa.literal(clock.now(), s.due_at.type)
    _update(
        *these,
        lane=sa.case((s.category_id.is_(None), Lane.HOST.value), else_=Lane.BULK.value),
        sender=sa.func.nullif(sa.func.lower(s.sender), ""),
        due_at=sa.func.coalesce(due_at, now),
        created_at=sa.func.coalesce(s.created_at, now),
    )


def start_afresh(send_id: int) -> None:
    """Make a new message of a finished send that plain SQL has queued again."""
    forgotten = dict.fromkeys(("message_id", "request_key", "outcomes", "error"))
    _requeue(s.id == send_id, **forgotten, attempts=0, setbacks=0, maybe_sent=False)


def set_weight(send_id: int, recipients: int) -> None:
    """Say how many of a send's recipients its next attempt takes."""
    _update(s.id == send_id, weight=recipients)


def return_to_place(ids: list[int]) -> None:
    """Let sends that are due count as having waited since they were first queued."""
    _update(QUEUED, s.id.in_(ids), s.due_at <= clock.now(), due_at=s.created_at)


def queue_alone(*where: Condition) -> None:
    """Queue sends that are owed or packed, each as an email of its own."""
    now, waiting = clock.now(), has_status(Status.OWED, Status.PACKED)
    _revive(*where, waiting, digest_id=None, added_later=None, created_at=now, due_at=now)
    after_commit.wake_runner()


# While a tick has it


def claim(ids: list[int], relay: str, lease: str, until: datetime, domain: str) -> None:
    """The caller has locked these sends. `domain` is for the Message-ID, which is made once."""
    # The send's id finds the row when a bounce quotes this, and the rest cannot be guessed.
    random = dialects.random_hex(session.connection(), s.id)
    message_id = "<" + sa.cast(s.id, sa.String) + "." + random + f"@{domain}>"
    revision = sa.select(subscribers.c.revision).where(subscribers.c.id == s.subscriber_id)
    now = clock.now()
    was_tried_lately = s.error.is_not(None) & s.dated_at.between(now - DATE_LASTS, now)
    _update(
        session.among(s.id, ids),
        dated_at=sa.case((was_tried_lately, s.dated_at), else_=sa.literal(now, s.dated_at.type)),
        status=Status.SENDING,
        reader_revision=revision.scalar_subquery(),
        relay=relay,
        lease=lease,
        lease_until=until,
        message_id=sa.func.coalesce(s.message_id, message_id),
    )


def set_aside(ids: list[int]) -> None:
    """Take sends that were just claimed out of the queue, until their readers want them."""
    if ids:
        _update(session.among(s.id, ids), status=Status.OWED, **_NO_LEASE)


def switch_version(ids: list[int]) -> None:
    """These records were marked as a teaser and go whole, or the other way round."""
    if ids:
        totals.note_teasers(session.among(s.id, ids))
        _update(session.among(s.id, ids), as_teaser=sa.case((s.as_teaser.is_(None), sa.true())))


def store_request_key(ids: list[int], key: str) -> None:
    """For sends that have just been started together."""
    _update(session.among(s.id, ids), request_key=key)


def renew(lease: str, until: datetime) -> None:
    _update(_claimed_with(lease), lease_until=until)


def give_back(lease: str, ids: list[int] | None = None) -> None:
    """Return sends to the queue untried: these, or else all that have not been started."""
    which = ~s.started if ids is None else s.id.in_(ids)
    _requeue(_claimed_with(lease), which)


# After an attempt


@dataclass(frozen=True)
class AttemptRecord:
    """What an attempt leaves on its send. Of the fields with defaults, None changes nothing."""

    error: str | None
    request_key: str | None  # kept while it is not known whether that request went
    attempts: int
    reply: str | None = None  # set if the relay took the message, for any of its recipients
    outcomes: str | None = None
    maybe_sent: bool | None = None
    doubted: int | None = None
    setbacks: int | None = None
    due_at: datetime | None = None

    def values(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return {**given, "error": self.error, "request_key": self.request_key}

    def applies(self, lease: str) -> Condition:
        """Mail that went is recorded even if its lease was lost, which may stop a repeat."""
        if self.reply is not None:
            return s.status != Status.SENT
        return s.lease == lease


def defer(send_id: int, lease: str, record: AttemptRecord) -> None:
    """Queue a send again, for those of its recipients who have not had it."""
    _requeue(s.id == send_id, record.applies(lease), **record.values())


def finish(
    send_id: int,
    lease: str,
    status: Status,
    record: AttemptRecord,
    reason: CancelReason | None = None,
) -> None:
    """End a send. `reason` is for one that ends as cancelled."""
    _end(status, s.id == send_id, record.applies(lease), cancel_reason=reason, **record.values())


def recover(untried: list[int], to_retry: list[int], out_of_attempts: list[int]) -> None:
    """Take back the claims of a tick that has died. Those that it had started lose an attempt."""
    lost_attempt: dict[str, Any] = {
        "attempts": s.attempts + 1,
        "maybe_sent": True,
        "error": "The worker stopped while handing this over, so it may have arrived.",
    }
    _requeue(s.id.in_(untried))
    _requeue(s.id.in_(to_retry), **lost_attempt)
    _end(Status.FAILED, s.id.in_(out_of_attempts), **lost_attempt)


# Cancelling


def _cancel(reason: CancelReason, *where: Condition) -> None:
    _end(Status.CANCELLED, *where, cancel_reason=reason, error=reason.explanation, digest_id=None)


def cancel(reason: CancelReason, *where: Condition) -> None:
    """Cancel queued sends. A claimed one is left to its tick, which checks before it finishes."""
    _cancel(reason, QUEUED, *where)


def cancel_locked(reason: CancelReason, ids: Collection[int], *where: Condition) -> None:
    """Cancel sends that no other tick can be sending: the caller has just claimed or locked them."""
    if ids:
        totals.note_change_to(session.among(s.id, ids))
        _cancel(reason, session.among(s.id, ids), *where)


def take_back(reason: CancelReason, ids: Collection[int], *where: Condition) -> None:
    """Cancel sends that have not started. A tick that has claimed one fails its last check."""
    cancel_locked(reason, ids, has_status(*UNSENT), ~s.started, *where)


# Sends that wait, or that would come back if their post did.
_STILL_OWED = has_status(Status.QUEUED, Status.OWED) | (s.cancel_reason == CancelReason.WITHDRAWN)


def cancel_owed(reason: CancelReason, ids: Collection[int]) -> None:
    """Cancel sends that are still owed, so that only this reason can bring them back."""
    cancel_locked(reason, ids, _STILL_OWED)


@cache
def _owed_to_a_reader(kinds: tuple[Kind, ...]) -> "session.Query":
    theirs = s.subscriber_id == sa.bindparam("reader")
    return sa.select(s.id).where(theirs, s.kind.in_(kinds), _STILL_OWED)


def cancel_for(
    subscriber_id: int, *kinds: Kind, reason: CancelReason = CancelReason.UNWANTED
) -> None:
    """Cancel what a reader has not been sent."""
    # By id, since a planner may otherwise walk the whole queue for its status.
    cancel_owed(reason, session.scalars(_owed_to_a_reader(kinds), {"reader": subscriber_id}))


# Second chances


def restore(reason: CancelReason, *where: Condition) -> None:
    """Queue again the sends that were cancelled for a reason that no longer holds."""
    _revive(s.cancel_reason == reason, *where, error=None)


def restore_in(mailing_id: int, reason: CancelReason) -> None:
    restore(reason, s.status == Status.CANCELLED, s.lane == Lane.BULK, s.mailing_id == mailing_id)


def retry_failed(*where: Condition) -> int:
    """Give failed sends five new attempts, under the Message-ID that they have."""
    after_commit.wake_runner()
    # A send's list of outcomes is kept only if somebody in it has had the mail.
    outcomes = sa.case((s.outcomes.contains('["sent"'), s.outcomes))
    afresh = {"attempts": 0, "setbacks": 0, "error": None, "due_at": clock.now()}
    return _revive(s.status == Status.FAILED, ~s.erased, *where, outcomes=outcomes, **afresh)


def resend(send_id: int) -> bool:
    """Make a new message of a bounced or suppressed send, whose reader may be mailed again."""
    after_commit.wake_runner()
    forgotten = ("error", "message_id", "request_key", "reply")
    afresh = {"attempts": 0, "setbacks": 0, **dict.fromkeys(forgotten)}
    address = sa.select(subscribers.c.email).where(subscribers.c.id == s.subscriber_id)
    was_stopped = (s.status == Status.BOUNCED) | (s.cancel_reason == CancelReason.SUPPRESSED)
    this = (s.id == send_id, was_stopped, READER_IS_WILLING)
    # One that bounced after it was accepted counts as sent, and is about to be counted again.
    for mailing_id in totals.mailings_of(*this, s.reply.is_not(None)):
        totals.note_event(mailing_id, totals.Event.BOUNCE_AFTER_ALL, -1)
    return bool(_revive(*this, recipient=address.scalar_subquery(), due_at=clock.now(), **afresh))


def refund_attempts(ids: Collection[int], recoveries: int) -> None:
    """Give back the attempt that each of these sends has just lost to a relay's own trouble."""
    _revive(
        s.id.in_(list(ids)),
        s.status.in_((Status.QUEUED, Status.FAILED)),
        ~s.erased,
        s.attempts > 0,
        s.error.startswith("4"),  # other refusals are provisional, and have cost none
        attempts=s.attempts - 1,
        setbacks=s.setbacks + 1,
        doubted=recoveries,
        due_at=s.created_at,
    )


def end_setbacks(relay: str) -> None:
    """Make due the sends that only a relay's own trouble has put off."""
    now = clock.now()
    _update(QUEUED, s.relay == relay, s.attempts == 0, s.setbacks > 0, s.due_at > now, due_at=now)


def take_out_of_run(digest_ids: Collection[int]) -> None:
    """The run's totals keep them as they stand, and count an unsent one as cancelled."""
    totals.note_deletion(digest_ids)
    _update(session.among(s.id, digest_ids), mailing_id=None)


def give_to(ids: Collection[int], subscriber_id: int) -> None:
    _update(session.among(s.id, ids), subscriber_id=subscriber_id)


def readdress(subscriber_id: int, email: str) -> None:
    """Readdress what a reader may yet be sent. A tick loses those that it has not started."""
    theirs = session.scalars(sa.select(s.id).filter_by(subscriber_id=subscriber_id))
    these = (session.among(s.id, theirs), s.kind.not_in((Kind.CHANGE, Kind.MOVED)))
    _requeue(*these, s.status == Status.SENDING, ~s.started)
    _update(*these, s.status != Status.SENT, ~s.started, recipient=email)


def undo_future_times(longest_lease: datetime) -> None:
    """Bring back to the present the times that a tick wrote while its clock was ahead."""
    now = clock.now()
    # The host's `send_at` is the only time that is meant to be later, apart from retries.
    was_tried = (s.attempts > 0) | (s.setbacks > 0)
    due_when_queued = (s.kind != Kind.TRANSACTIONAL) | (s.due_at <= s.created_at)
    _update(QUEUED, s.due_at > now, was_tried | due_when_queued, due_at=now)
    _update(s.status.in_(UNSENT), s.created_at > now, created_at=now)
    _update(s.finished_at > now, finished_at=now)
    _update(s.erase_from > now, erase_from=now)
    _update(s.status == Status.SENDING, s.lease_until > longest_lease, lease_until=longest_lease)
