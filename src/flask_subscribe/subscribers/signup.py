"""Double opt-in. Asking changes nothing about a known subscriber; confirming does.

What a confirmed reader asks for in a form is an offer, which their manage link shows until they save.
"""

from collections.abc import Collection
from dataclasses import asdict, replace
from datetime import timedelta

import sqlalchemy as sa

from .. import addresses, clock, state
from ..outbox import enqueue, transitions
from ..outbox.states import UNSENT, Kind, Lane
from ..store import after_commit, by_key, key_values, session
from ..store.row_types import ConfirmationRow, SubscriberRow
from ..store.tables import confirmations, sends, subscribers
from ..values import topic_keys
from . import former_links, lifecycle, optouts, preferences, rows, sources
from .preferences import MAX_TOPICS, Preferences

EMAILS_A_DAY = 3  # that visitors can cause to one mailbox


def _lock_unless_barred(
    email: str, wanted: Preferences, source: str, barring: Collection[str], limited: bool = False
) -> SubscriberRow | None:
    """The address's row, made if need be. None if it is barred for one of these reasons or, if
    `limited`, has had the day's emails.
    """
    # In this order: once the row is locked, no opt-out can slip in behind the check.
    row, created = rows.lock_or_create(email, wanted.cadence, wanted.topics, source)
    is_barred = optouts.strictest(optouts.reason_of(row), optouts.latest_reason(email)) in barring
    if "moved" in barring and former_links.lock_move_from(email, row):
        is_barred = True
    if not is_barred and (not limited or take_daily_email(email)):
        return row
    if created:
        rows.delete(row)
    return None


def request(
    email: str,
    wanted: Preferences,
    source: str,
    lane: Lane = Lane.FORM,
    *,
    limited: bool = True,
    origin: str | None = None,
    count_for: sources.Source | None = None,
) -> bool:
    """Mail a confirmation or, to a confirmed address, a manage link. False if neither may go.

    `origin` names the network of the visitor who asked, and `count_for` the form that they used.
    """
    row = _lock_unless_barred(email, wanted, source, ["complaint"], limited)
    if row is None:
        return False
    to_them = {"recipient": email, "subscriber_id": row.id, **enqueue.next_turn_of(origin)}
    if row.status == "confirmed":
        # The link opens their manage page with what was asked for, which they can then save.
        adds_something = with_request(row, wanted).topics != row.topics or row.cadence == "none"
        offer = _record(row, wanted, source, "offered") if adds_something else None
        enqueue.queue(Kind.MANAGE, lane, confirmation_id=offer, **to_them)
        return True
    confirmation = _record(row, wanted, source, "open")
    if count_for is not None:
        sources.count_sign_up(row.id, confirmation, count_for)
    enqueue.queue(Kind.CONFIRM, lane, confirmation_id=confirmation, **to_them)
    return True


def _record(row: SubscriberRow, wanted: Preferences, source: str, status: str) -> int:
    asked = {"source": source, "created_at": clock.now(), **asdict(wanted)}
    return session.insert(confirmations, subscriber_id=row.id, status=status, **asked)


def with_request(row: SubscriberRow, wanted: Preferences) -> Preferences:
    """A confirmed reader's preferences, with the topics that a form was filled in for added."""
    present = Preferences.of(row)
    if row.cadence == "none":  # they get no posts, so the form's choices are all that they want
        return replace(present, cadence=wanted.cadence, topics=wanted.topics)
    if not row.topics:  # they follow everything
        return present
    return replace(present, topics=topic_keys([*row.topics, *wanted.topics])[:MAX_TOPICS])


def once_confirmed(row: SubscriberRow, asked: ConfirmationRow) -> Preferences:
    """What a reader gets if they use a confirmation. A second one adds its topics to the first's."""
    wanted = replace(Preferences.of(asked), name=asked.name or row.name)
    if row.status != "confirmed" or not wanted.topics:
        return wanted
    return replace(wanted, topics=with_request(row, wanted).topics)


def confirmation_is_waiting(row: SubscriberRow, lane: Lane) -> bool:
    theirs = sa.select(sends.c.id).filter_by(subscriber_id=row.id, kind=Kind.CONFIRM, lane=lane)
    return session.exists(theirs.where(sends.c.status.in_(UNSENT)))


def ask_all(emails: list[str]) -> None:
    """Mail confirmations to imported addresses, at the pace of bulk mail."""
    if not emails:
        return
    s, now = subscribers.c, sa.literal(clock.now(), confirmations.c.created_at.type)
    asked = sa.select(sa.func.max(confirmations.c.id)).where(confirmations.c.subscriber_id == s.id)
    pending = sa.and_(s.email.in_(emails), s.status == "pending")
    copied = {
        name: s[name] for name in ("cadence", "topics", "timezone", "language", "source", "name")
    }
    columns = {"subscriber_id": s.id, "status": sa.literal("open"), "created_at": now, **copied}
    session.execute(
        confirmations.insert().from_select(
            list(columns), sa.select(*columns.values()).where(pending)
        )
    )
    enqueue.queue_bulk(Kind.CONFIRM, None, pending, confirmation_id=asked.scalar_subquery())
    after_commit.wake_runner()


def request_manage_link(email: str, origin: str | None) -> None:
    row = rows.find(email)
    if row and row.status != "suppressed" and take_daily_email(email):
        turn = enqueue.next_turn_of(origin)
        enqueue.queue(Kind.MANAGE, Lane.FORM, recipient=email, subscriber_id=row.id, **turn)


def confirmation(row: SubscriberRow, confirmation_id: int) -> ConfirmationRow | None:
    return by_key.find(ConfirmationRow, confirmations, id=confirmation_id, subscriber_id=row.id)


def confirm(email: str, confirmation_id: int) -> None:
    row = rows.lock(email)
    if row is None:
        return
    asked = confirmation(row, confirmation_id)
    if asked is None or asked.status != "open" or asked.new_email:
        return
    by_key.update(confirmations, {"id": asked.id}, status="used")
    if row.status == "confirmed":
        preferences.apply(row, once_confirmed(row, asked))
    elif lifecycle.barred(email, row) != "complaint":
        _join_by_own_word(row, once_confirmed(row, asked), asked.source)


def _join_by_own_word(row: SubscriberRow, chosen: Preferences, source: str | None) -> None:
    lifecycle.join(row, chosen, confirmed_at=clock.now(), source=source)
    former_links.lead_to(row)  # this address may once have been moved from
    sources.count_confirmation(row.id)
    if state.config().welcome:
        # In the form's lane, since a stranger who owns many addresses can confirm them all.
        enqueue.queue(Kind.WELCOME, Lane.FORM, recipient=row.email, subscriber_id=row.id)


def latest_request(row: SubscriberRow) -> ConfirmationRow | None:
    """What a reader who is not confirmed last asked for, if that still stands."""
    theirs = sa.select(confirmations).filter_by(subscriber_id=row.id, status="open", new_email=None)
    return session.first(ConfirmationRow, theirs.order_by(confirmations.c.id.desc()).limit(1))


def resubscribe(email: str) -> bool:
    """For a reader who has proved that the address is theirs. False if it is suppressed."""
    row = rows.lock(email)
    if row is None or lifecycle.barred(email, row) not in (None, "moved", "unsubscribed"):
        return False
    if row.status == "confirmed":
        return True
    chosen = Preferences.of(row)
    if asked := latest_request(row):  # it has their language and time zone too
        by_key.update(confirmations, {"id": asked.id}, status="used")
        chosen = once_confirmed(row, asked)
    transitions.cancel_for(row.id, Kind.CONFIRM)
    _join_by_own_word(row, chosen, "manage page")
    return True


def add_confirmed(email: str, wanted: Preferences, source: str) -> bool:
    """Take somebody's word for the consent. It never overrules an opt-out, a bounce or a move."""
    row = _lock_unless_barred(email, wanted, source, ["moved", *optouts.REASONS])
    if row is None:
        return False
    if row.status == "pending":
        transitions.cancel_for(row.id, Kind.CONFIRM)
        lifecycle.join(row, wanted, confirmed_at=clock.now(), source=source)
        sources.stop_waiting_for(row.id)
    return True


def find_offer(row: SubscriberRow, confirmation_id: int) -> Preferences | None:
    """Their preferences with the request added. None if it is closed, or would change nothing."""
    asked = confirmation(row, confirmation_id)
    if asked is None or asked.status != "offered" or row.status != "confirmed":
        return None
    offered = with_request(row, Preferences.of(asked))
    return None if offered == Preferences.of(row) else offered


def close_offer(row: SubscriberRow, confirmation_id: int) -> None:
    """The reader has saved their choices, with what was offered or without it."""
    offer = confirmations.update().filter_by(id=confirmation_id, subscriber_id=row.id)
    session.execute(offer.filter_by(status="offered").values(status="used"))


def take_daily_email(email: str, of: str = "form") -> bool:
    """Call it only for an email that will be queued. False if the day's are used up."""
    until = clock.now() + timedelta(days=1)
    mailbox = addresses.without_tag(email)
    return any(key_values.take_ticket(f"{of}:{n}:{mailbox}", until) for n in range(EMAILS_A_DAY))
