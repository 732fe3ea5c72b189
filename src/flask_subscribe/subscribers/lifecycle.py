"""The moves between pending, confirmed, unsubscribed and suppressed.

An opt-out or a complaint is a person's word, so one that names a former address also stops the
reader who moved from it. A bounce is only about the address.
"""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from .. import clock, signals
from ..outbox import records, retention, totals, transitions
from ..outbox.states import SUBSCRIBED_MAIL, CancelReason, Kind
from ..store import after_commit, by_key, session
from ..store.columns import storable
from ..store.row_types import SubscriberRow
from ..store.tables import confirmations, sends, subscribers
from . import categories, former_links, optouts, rows
from .preferences import Preferences, next_digest

UNDO_WITHIN = timedelta(minutes=10)
# In place of the report's own words, which may name the former address.
_FOR_A_FORMER_ADDRESS = "Reported for an address that this reader had before."
_NOT_LEFT = dict.fromkeys(
    ("left_at", "left_from", "reason", "detail", "prior_status", "idle_since")
)
_VOID_UNUSED_CONFIRMATIONS = (
    confirmations.update()
    .where(
        confirmations.c.subscriber_id == sa.bindparam("reader"), confirmations.c.status != "used"
    )
    .values(status="void")
)


def join(row: SubscriberRow, chosen: Preferences, **values: Any) -> None:
    """Start mailing a reader, who is owed nothing from before."""
    reason = CancelReason.SUPPRESSED if row.status == "suppressed" else CancelReason.UNWANTED
    transitions.cancel_for(row.id, *SUBSCRIBED_MAIL, reason=reason)
    afresh = {"paused_until": None, "joined_at": clock.now(), "revision": row.revision + 1}
    _become_confirmed(row, **afresh, **asdict(chosen), **next_digest(chosen), **values)


def _become_confirmed(row: SubscriberRow, **values: Any) -> None:
    if optouts.forget(row.email):  # so they may have had a row before, and links from it
        former_links.lead_to(row)
    rows.write(row, status="confirmed", **_NOT_LEFT, **values)
    after_commit.send_signal(signals.on_confirmed, email=row.email)


def void_confirmations(row: SubscriberRow) -> None:
    session.execute(_VOID_UNUSED_CONFIRMATIONS, {"reader": row.id})
    transitions.cancel_for(row.id, Kind.CONFIRM, Kind.REMINDER, Kind.CHANGE)


def _stop_mail_about_moves(email: str) -> None:
    """Void any request to move to an address, and cancel any notice of a move from it."""
    by_key.update(confirmations, {"new_email": email}, status="void")
    if readers := former_links.readers_who_had(email):
        notices = sa.select(sends.c.id).filter_by(kind=Kind.MOVED, recipient=sa.bindparam("email"))
        ids = session.scalars(notices.where(sends.c.subscriber_id.in_(readers)), {"email": email})
        transitions.cancel_owed(CancelReason.UNWANTED, ids)
        retention.delete_kept_notices_to(email)


def _follow(email: str, row: SubscriberRow | None, reason: str) -> SubscriberRow | None:
    """The reader who moved from this address, if the reason is one to stop them too.

    If they are deleted, the hash of their last address takes the reason instead.
    """
    move = None if reason == "bounce" else former_links.lock_move_from(email, row)
    if move and move.successor_id:
        return rows.lock_by_id(move.successor_id)
    if move and move.address_hash:
        optouts.tighten([move.address_hash], reason)
    return None


def unsubscribe(email: str, by: str, mailing_id: int | None = None) -> None:
    """`by` is reader, host, admin, provider or import. Only a reader's own opt-out can be undone.

    `mailing_id` is that of the email whose link was used.
    """
    row = rows.lock_address(email)
    if successor := _follow(email, row, "unsubscribed"):
        unsubscribe(successor.email, by, mailing_id)
    _stop_mail_about_moves(email)
    now = clock.now()
    categories.cancel_waiting(email, row)
    if row is None:
        optouts.record({email: "unsubscribed"})
        return
    void_confirmations(row)
    transitions.cancel_for(row.id, Kind.MOVED, *SUBSCRIBED_MAIL)
    if row.status == "suppressed":
        rows.write(row, prior_status="unsubscribed")
    elif row.status != "unsubscribed":
        # A last turn at packing ends any record that a fan-out is writing right now.
        left = {"left_at": now, "idle_since": now, "digest_at": now, "left_from": mailing_id}
        rows.write(
            row,
            status="unsubscribed",
            reason=by,
            prior_status=row.status,
            **left,
        )
        if mailing_id:
            totals.note_event(mailing_id, totals.Event.UNSUBSCRIBE)
        after_commit.send_signal(signals.on_unsubscribed, email=email)
    elif by != "reader":
        rows.write(row, reason=by)


def can_undo(row: SubscriberRow) -> bool:
    left_by_choice = row.status == "unsubscribed" and row.reason == "reader"
    if not left_by_choice or row.prior_status != "confirmed" or row.left_at is None:
        return False
    return clock.now() - row.left_at <= UNDO_WITHIN


def undo(email: str) -> bool:
    """As if they had never left."""
    records.lock()
    row = rows.lock(email)
    if row and row.left_at and can_undo(row):
        _become_confirmed(row, **next_digest(Preferences.of(row), after=row.left_at))
        records.reopen(row.id, row.left_at)
        categories.reopen(row, row.left_at)
        if row.left_from:
            totals.note_event(row.left_from, totals.Event.UNSUBSCRIBE, -1)
        return True
    return row is not None and row.status == "confirmed"


def suppress(email: str, reason: str, detail: str) -> bool:
    """`reason` is bounce, complaint, or blocked: another platform stopped for a reason unknown.

    Returns False if the subscriber was suppressed already, for as strict a reason.
    """
    row = rows.lock_address(email)
    if successor := _follow(email, row, reason):
        suppress(successor.email, reason, _FOR_A_FORMER_ADDRESS)
    _stop_mail_about_moves(email)
    if reason == "complaint":
        categories.cancel_waiting(email, row)
    if row is None:
        optouts.record({email: reason})
    elif optouts.stricter(reason, optouts.reason_of(row)):
        if reason == "complaint":
            void_confirmations(row)
        rows.write(
            row,
            status="suppressed",
            reason=reason,
            detail=storable(detail)[:1000],
            prior_status=row.prior_status if row.status == "suppressed" else row.status,
            left_at=row.left_at or clock.now(),
            digest_at=clock.now(),  # a last turn at packing ends what they were owed
        )
    else:
        return False
    after_commit.send_signal(signals.on_suppressed, email=email, reason=reason)
    return True


def has_only_bounced(row: SubscriberRow) -> bool:
    return (row.status, row.reason, row.prior_status) == ("suppressed", "bounce", "confirmed")


def end_bounce(row: SubscriberRow) -> None:
    """If a bounce is all that suppresses a subscriber, they become what they were before it."""
    if has_only_bounced(row):
        join(row, Preferences.of(row))
    elif optouts.reason_of(row) == "bounce" and row.prior_status == "unsubscribed":
        _lift_to_unsubscribed(row)
    elif optouts.reason_of(row) == "bounce":
        rows.write(row, status="pending", **{**_NOT_LEFT, "idle_since": clock.now()})


def _lift_to_unsubscribed(row: SubscriberRow) -> None:
    lifted = {"reason": "admin", "detail": None, "prior_status": None}
    rows.write(row, status="unsubscribed", idle_since=clock.now(), **lifted)


def _soften(email: str, *reasons: str) -> None:
    """Turn a hash's reason into an opt-out. It keeps only its strictest, so it may hide one."""
    if optouts.reason(email) in reasons:
        optouts.forget(email)
        optouts.record({email: "unsubscribed"})


def lift(email: str) -> None:
    """An admin's word. A reader who only bounced is back; any other must confirm again."""
    row = rows.lock(email)
    _soften(email, "blocked", "bounce", "complaint")
    if row and optouts.reason_of(row) == "bounce":
        end_bounce(row)
    elif row and row.status == "suppressed":
        _lift_to_unsubscribed(row)


def barred(email: str, row: SubscriberRow | None) -> str | None:
    """The strictest reason that we have not to mail an address. The mildest is `moved`."""
    in_row = optouts.reason_of(row) if row else None
    if reason := optouts.strictest(in_row, optouts.reason(email)):
        return reason
    is_taken = row is not None and row.confirmed_at is not None
    return "moved" if not is_taken and former_links.moved_from([email]) else None


def suppressed_for(reason: str, emails: list[str]) -> set[str]:
    query = sa.select(subscribers.c.email).filter_by(status="suppressed", reason=reason)
    among_them = subscribers.c.email.in_(sa.bindparam("emails", expanding=True))
    found = set(session.scalars(query.where(among_them), {"emails": emails}))
    return found | {email for email, why in optouts.reasons(emails).items() if why == reason}
