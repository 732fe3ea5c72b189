"""Moving a subscription to another address, with its choices and all that it is owed."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..outbox import enqueue, records, transitions
from ..outbox.states import Kind, Lane
from ..store import by_key, session
from ..store.row_types import ConfirmationRow, SubscriberRow
from ..store.tables import confirmations
from ..values import topic_keys
from . import (
    categories,
    daily_limit,
    former_links,
    groups,
    lifecycle,
    links,
    optouts,
    pauses,
    preferences,
    privacy,
    rows,
    signup,
)
from .daily_limit import Asker
from .preferences import Preferences


def request(email: str, new_email: str, asker: Asker) -> bool:
    """Ask the new address to confirm. False if the reader has asked too often today.

    The caller learns nothing about the new address.
    """
    row = rows.lock(email)
    if row is None or row.status != "confirmed" or new_email == email:
        return True
    earlier = waiting(row)
    is_same = earlier is not None and earlier.new_email == new_email
    if (
        earlier
        and is_same
        and asker.may_have_reloaded
        and daily_limit.is_recent(earlier.created_at)
    ):
        return True
    # Counted first, since whether it is used up must not tell anything about the new address.
    is_allowed = daily_limit.take(email, of="change")
    if is_allowed or not is_same:
        call_off(row)
    if not is_allowed:
        return False
    asked = {"new_email": new_email, "created_at": clock.now(), **asdict(Preferences.of(row))}
    request_id = session.insert(confirmations, subscriber_id=row.id, status="open", **asked)
    # The request is stored either way, since the reader can see their requests.
    has_complained = lifecycle.barred(new_email, rows.find(new_email)) == "complaint"
    if not has_complained and daily_limit.take(new_email, of="change to"):
        to_them: dict[str, Any] = {
            "recipient": new_email,
            "subscriber_id": row.id,
            "origin": asker.origin,
        }
        enqueue.queue(Kind.CHANGE, Lane.FORM, confirmation_id=request_id, **to_them)
    return True


def _asked_by(row: SubscriberRow) -> sa.ColumnElement[bool]:
    c = confirmations.c
    return sa.and_(c.subscriber_id == row.id, c.status == "open", c.new_email.is_not(None))


def waiting(row: SubscriberRow) -> ConfirmationRow | None:
    """The change that the reader has asked for, while its link works."""
    still_works = confirmations.c.created_at > clock.now() - links.CONFIRM_LIFETIME
    query = sa.select(confirmations).where(_asked_by(row), still_works)
    return session.first(ConfirmationRow, query)


def call_off(row: SubscriberRow) -> None:
    session.execute(confirmations.update().where(_asked_by(row)).values(status="void"))


def can_move(row: SubscriberRow) -> bool:
    """A dying address is a common reason to move, so a bounce does not end a request."""
    return row.status == "confirmed" or lifecycle.has_only_bounced(row)


def confirm(email: str, confirmation_id: int) -> SubscriberRow | None:
    """The new address's owner agrees, which also undoes any earlier opt-out of theirs.

    Returns the subscriber at that address, or None if the request no longer stands.
    """
    records.lock()
    row = rows.lock(email)
    asked = signup.confirmation(row, confirmation_id) if row else None
    if row is None or not can_move(row) or asked is None or not asked.new_email:
        return None
    occupant = rows.lock_address(asked.new_email)
    # Read again, now that no opt-out of the new address can be under way.
    if signup.confirmation(row, confirmation_id) != asked or asked.status != "open":
        return None
    if lifecycle.barred(asked.new_email, occupant) == "complaint":
        return None
    # It goes with the subscription that remains, so that a second tap is told that it worked.
    remains = occupant if occupant and occupant.status == "confirmed" else row
    by_key.update(confirmations, {"id": asked.id}, status="used", subscriber_id=remains.id)
    if occupant and occupant.status == "pending":  # whose sign-up this confirms too
        rows.write(row, topics=topics_of_both(row, occupant))
    return _move(row, asked.new_email, occupant, Lane.FORM)


def change(email: str, new_email: str) -> SubscriberRow | None:
    """On the word of the host or an admin. None if `email` is unknown, or `new_email` is barred."""
    records.lock()
    row = rows.lock(email)
    if row is None or new_email == email:
        return row
    occupant = rows.lock_address(new_email)
    if (occupant and optouts.reason_of(occupant)) or optouts.latest_reason(new_email):
        return None
    return _move(row, new_email, occupant, Lane.HOST)


def _move(
    row: SubscriberRow, new_email: str, occupant: SubscriberRow | None, lane: Lane
) -> SubscriberRow:
    """`occupant` is the subscriber who has the new address already, if any."""
    if reason := optouts.reason_of(row):
        optouts.record({row.email: reason})  # which the row no longer says of the old address
    categories.follow_a_move(row.email, new_email)
    if occupant and occupant.status == "confirmed":
        moved = _merge_into(occupant, row)
    else:
        moved = _rename(row, new_email, occupant)
    if row.status == "confirmed":
        enqueue.queue(Kind.MOVED, lane, recipient=row.email, subscriber_id=moved.id)
    return moved


def _merge_into(occupant: SubscriberRow, row: SubscriberRow) -> SubscriberRow:
    """Both were subscribed. The new address gets what either was owed, once."""
    if row.status == "confirmed":
        records.move(row.id, occupant.id)
        transitions.readdress(occupant.id, occupant.email)
        preferences.apply(occupant, merged_choices(row, occupant))
        if row.paused_until:
            pauses.pause(occupant.email, row.paused_until)
        # What was set aside for one reader may be due for the other.
        records.queue_owed(occupant.id)
        earliest = row.joined_at and occupant.joined_at and min(row.joined_at, occupant.joined_at)
        rows.write(occupant, joined_at=earliest)
    groups.hand_over(row.id, occupant.id)
    former_links.follow_a_move(row, occupant.id, occupant.email)
    privacy.delete_merged(row)
    return _locked(occupant.email)


def merged_choices(row: SubscriberRow, occupant: SubscriberRow) -> Preferences:
    """The mover's cadence and the topics of both. For the rest, the new address's word is first."""
    return Preferences(
        row.cadence,
        topics_of_both(row, occupant),
        occupant.timezone or row.timezone,
        occupant.language or row.language,
        occupant.name or row.name,
    )


def topics_of_both(row: SubscriberRow, occupant: SubscriberRow) -> tuple[str, ...]:
    if occupant.cadence == "none":
        return row.topics
    one_follows_everything = not row.topics or not occupant.topics
    return () if one_follows_everything else topic_keys([*row.topics, *occupant.topics])


def _rename(row: SubscriberRow, new_email: str, occupant: SubscriberRow | None) -> SubscriberRow:
    if occupant:
        groups.hand_over(occupant.id, row.id)
        former_links.follow_a_move(occupant, row.id, new_email)
        privacy.delete_merged(occupant)
    # Links that were mailed to the old address, or are about to be, lose their power.
    lifecycle.void_confirmations(row)
    transitions.cancel_for(row.id, Kind.MANAGE)
    former_links.follow_a_move(row, row.id, new_email)
    rows.write(row, email=new_email, secret=rows.new_secret())
    transitions.readdress(row.id, new_email)
    moved = _locked(new_email)
    if optouts.forget(new_email):
        former_links.lead_to(moved)
    lifecycle.end_bounce(moved)  # it was the old address that was dead
    return _locked(new_email)


def _locked(email: str) -> SubscriberRow:
    row = rows.lock(email)
    assert row
    return row
