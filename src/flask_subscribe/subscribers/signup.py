"""Double opt-in. Asking changes nothing about a subscription; confirming does.

Requests add up, and any of their links confirms them all. What a confirmed reader asks for in a form
is an offer, which their manage link shows until they save.
"""

from collections.abc import Collection
from dataclasses import asdict, replace
from datetime import datetime
from functools import reduce
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import clock, state
from ..outbox import enqueue, transitions
from ..outbox.lookup import has_status
from ..outbox.states import UNSENT, Kind, Lane, Status
from ..store import after_commit, by_key, session
from ..store.row_types import ConfirmationRow, SubscriberRow
from ..store.tables import confirmations, sends, subscribers
from . import daily_limit, former_links, lifecycle, optouts, preferences, reminders, rows, sources
from .daily_limit import Asker
from .preferences import Preferences

MAX_REQUESTS = 20  # that wait for one confirmation
ADDED_BY = {"host": "added by the site", "admin": "added by an admin"}  # in the consent record

c = confirmations.c
_IS_OPEN = (c.subscriber_id == sa.bindparam("reader"), c.status == "open", c.new_email.is_(None))
_OPEN_REQUESTS = session.select(ConfirmationRow, confirmations).where(*_IS_OPEN).order_by(c.id)
_USE_REQUESTS = confirmations.update().where(*_IS_OPEN).values(status="used", remind_at=None)


class _MailedLink(NamedTuple):
    confirmation_id: int | None
    created_at: datetime


def _lock_unless_barred(
    email: str, wanted: Preferences, source: str, barring: Collection[str]
) -> tuple[SubscriberRow | None, bool]:
    """The address's row, or None if one of these reasons bars it; and whether the row is new."""
    # In this order: once the row is locked, no opt-out can slip in behind the check.
    row, created = rows.lock_or_create(email, source, **asdict(wanted))
    is_barred = optouts.strictest(optouts.reason_of(row), optouts.latest_reason(email)) in barring
    if "moved" in barring and former_links.lock_move_from(email, row):
        is_barred = True
    if is_barred and created:
        rows.delete(row)
    return None if is_barred else row, created


def request(
    email: str,
    wanted: Preferences,
    source: str,
    lane: Lane = Lane.FORM,
    *,
    asker: Asker,
    count_for: sources.Source | None = None,
) -> bool:
    """Mail a confirmation or, to a confirmed address, a manage link. False if neither may go.

    `count_for` is the form that was used.
    """
    row, created = _lock_unless_barred(email, wanted, source, ["complaint"])
    if row is None:
        return False
    if row.status == "confirmed":
        offered = _with_request(row, wanted)
        offer = None if offered == Preferences.of(row) else (wanted, source)
        return _mail_manage_link(row, lane, asker, offer)

    earlier = [] if created else _open_requests(row)
    total = _sum_of(row, [*map(Preferences.of, earlier), wanted])
    adds_nothing = bool(earlier) and total == _sum_of(row, list(map(Preferences.of, earlier)))
    if asker.may_have_reloaded and adds_nothing and daily_limit.is_recent(earlier[-1].created_at):
        return True
    may_mail = not asker.is_limited or daily_limit.take(email)
    # Past the limit a request still counts, since the links that were mailed confirm it too.
    if not may_mail and (adds_nothing or not 0 < len(earlier) < MAX_REQUESTS):
        if created:
            rows.delete(row)
        return False
    # What an admin sends to a known address is a reminder itself, and that may be an import.
    may_remind = may_mail and (created or asker.is_limited)
    remind_at = reminders.due_at() if may_remind else None
    source_id = None
    if count_for is not None and (created or not sources.is_counted(row.id)):
        source_id = sources.count_sign_up(count_for)
    confirmation = _record(row, wanted, source, "open", remind_at=remind_at, source_id=source_id)
    if row.status == "pending" and total != Preferences.of(row):
        rows.write(row, **asdict(total))
    if may_mail:
        _queue(Kind.CONFIRM, row, lane, asker, confirmation)
    return may_mail


def _record(
    row: SubscriberRow,
    wanted: Preferences,
    source: str,
    status: str,
    **more: Any,
) -> int:
    asked = {"source": source, "created_at": clock.now(), **asdict(wanted), **more}
    return session.insert(confirmations, subscriber_id=row.id, status=status, **asked)


def _queue(
    kind: Kind, row: SubscriberRow, lane: Lane, asker: Asker, confirmation_id: int | None
) -> None:
    to_them: dict[str, Any] = {
        "recipient": row.email,
        "subscriber_id": row.id,
        "origin": asker.origin,
    }
    enqueue.queue(kind, lane, confirmation_id=confirmation_id, **to_them)


def _open_requests(row: SubscriberRow) -> list[ConfirmationRow]:
    return session.rows(ConfirmationRow, _OPEN_REQUESTS, {"reader": row.id})


def _sum_of(row: SubscriberRow, requests: list[Preferences]) -> Preferences:
    wanted = reduce(Preferences.plus, requests)
    if row.status == "confirmed":
        return _with_request(row, wanted)
    return replace(wanted, name=wanted.name or row.name)


def _with_request(row: SubscriberRow, wanted: Preferences) -> Preferences:
    """A confirmed reader keeps what the form did not ask about. They may only want their link."""
    topics = wanted.topics if wanted.topics or row.cadence == "none" else row.topics
    return Preferences.of(row).plus(replace(wanted, topics=topics, timezone=None, language=None))


def once_confirmed(row: SubscriberRow) -> Preferences:
    """What a reader gets if they confirm now."""
    requests = list(map(Preferences.of, _open_requests(row)))
    return _sum_of(row, requests) if requests else Preferences.of(row)


def choices_so_far(email: str) -> Preferences:
    """What stays, if somebody adds an address and names no choices."""
    row = rows.find(email)
    has_chosen = row and (row.status in ("pending", "confirmed") or _open_requests(row))
    if row and has_chosen and (row.cadence != "none" or row.status == "pending"):
        return once_confirmed(row)
    return Preferences(state.config().first_cadence)


def vouched_name(email: str) -> str | None:
    """The latest name that the host or an admin has given, and not one that a stranger typed."""
    row = rows.find(email)
    requests = _open_requests(row) if row else []
    theirs = [asked for asked in requests if asked.source in ADDED_BY.values()]
    return next((asked.name for asked in reversed(theirs) if asked.name), None)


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


def request_manage_link(email: str, asker: Asker) -> bool:
    """False if none may go."""
    row = rows.lock(email)
    if row is None or row.status == "suppressed":
        return False
    return _mail_manage_link(row, Lane.FORM, asker, offer=None)


def _mail_manage_link(
    row: SubscriberRow,
    lane: Lane,
    asker: Asker,
    offer: tuple[Preferences, str] | None,
) -> bool:
    """`offer` is what a form asked for, and its source. The link opens their page with that."""
    if asker.may_have_reloaded and _was_just_mailed(row, offer and _with_request(row, offer[0])):
        return True
    if asker.is_limited and not daily_limit.take(row.email):
        # A link that was mailed with an earlier offer shows this one too.
        if offer and 0 < len(_open_offers(row, since=0)) < MAX_REQUESTS:
            _record(row, *offer, "offered")
        return False
    _queue(Kind.MANAGE, row, lane, asker, offer and _record(row, *offer, "offered"))
    return True


def _was_just_mailed(row: SubscriberRow, offered: Preferences | None) -> bool:
    theirs = sa.select(sends).filter_by(subscriber_id=row.id, kind=Kind.MANAGE)
    to_them = theirs.where(sends.c.recipient == sa.bindparam("email"))
    latest = to_them.where(has_status(*UNSENT, Status.SENT)).order_by(sends.c.id.desc()).limit(1)
    link = session.first(_MailedLink, latest, {"email": row.email})
    if link is None or not daily_limit.is_recent(link.created_at):
        return False
    return offered is None or offered == find_offer(row, link.confirmation_id or 0)


def confirmation(row: SubscriberRow, confirmation_id: int) -> ConfirmationRow | None:
    return by_key.find(ConfirmationRow, confirmations, id=confirmation_id, subscriber_id=row.id)


def confirm(email: str, confirmation_id: int, link_issued: int) -> None:
    row = rows.lock(email)
    if row is None:
        return
    asked = confirmation(row, confirmation_id)
    if asked is None or asked.status != "open" or asked.new_email:
        return
    chosen = _use_requests(row)
    daily_limit.start_again(email)
    if row.status == "confirmed":
        preferences.apply(row, chosen)
    elif lifecycle.barred(email, row) != "complaint":
        _join_by_own_word(row, chosen, asked.source)
        reminders.count_confirmation(asked, link_issued)


def _use_requests(row: SubscriberRow) -> Preferences:
    chosen = once_confirmed(row)
    session.execute(_USE_REQUESTS, {"reader": row.id})
    return chosen


def _join_by_own_word(row: SubscriberRow, chosen: Preferences, source: str | None) -> None:
    lifecycle.join(row, chosen, confirmed_at=clock.now(), source=source)
    former_links.lead_to(row)  # this address may once have been moved from
    sources.count_confirmation(row.id)
    if state.config().welcome:
        # In the form's lane, since a stranger who owns many addresses can confirm them all.
        enqueue.queue(Kind.WELCOME, Lane.FORM, recipient=row.email, subscriber_id=row.id)


def resubscribe(email: str) -> bool:
    """For a reader who has proved that the address is theirs. False if it is suppressed."""
    row = rows.lock(email)
    if row is None or lifecycle.barred(email, row) not in (None, "moved", "unsubscribed"):
        return False
    if row.status == "confirmed":
        return True
    chosen = _use_requests(row)
    transitions.cancel_for(row.id, Kind.CONFIRM)
    _join_by_own_word(row, chosen, "manage page")
    return True


def add_by_owners_word(email: str, source: str) -> bool:
    """The host says that the address's owner has just asked, which undoes their opt-out.

    One who left gets the choices that they had then. A pending one gets those that were asked for,
    but no name that a stranger may have typed.
    """
    default = Preferences(state.config().first_cadence)
    row, _ = _lock_unless_barred(email, default, source, optouts.SUPPRESSIONS)
    if row is None:
        return False
    if row.status != "confirmed":
        chosen = Preferences.of(row)
        if row.confirmed_at is None:
            chosen = replace(chosen, name=vouched_name(email))
        lifecycle.void_confirmations(row)
        lifecycle.join(row, chosen, confirmed_at=clock.now(), source=source)
        former_links.lead_to(row)  # this address may once have been moved from
        sources.stop_waiting_for(row.id)
    return True


def add_confirmed(email: str, wanted: Preferences, source: str) -> bool:
    """Take somebody's word for the consent. It never overrules an opt-out, a bounce or a move."""
    row, _ = _lock_unless_barred(email, wanted, source, ["moved", *optouts.REASONS])
    if row is None:
        return False
    if row.status == "pending":
        transitions.cancel_for(row.id, Kind.CONFIRM)
        lifecycle.join(row, wanted, confirmed_at=clock.now(), source=source)
        sources.stop_waiting_for(row.id)
    return True


def _is_offered_to(row: SubscriberRow, since: int) -> sa.ColumnElement[bool]:
    return sa.and_(c.subscriber_id == row.id, c.status == "offered", c.id >= since)


def _open_offers(row: SubscriberRow, since: int) -> list[ConfirmationRow]:
    offers = sa.select(confirmations).where(_is_offered_to(row, since)).order_by(c.id)
    return session.rows(ConfirmationRow, offers)


def find_offer(row: SubscriberRow, confirmation_id: int) -> Preferences | None:
    """Their preferences with this request and later ones added.

    None if it is closed, or would change nothing.
    """
    offers = _open_offers(row, since=confirmation_id) if confirmation_id else []
    if not offers or offers[0].id != confirmation_id or row.status != "confirmed":
        return None
    offered = Preferences.of(row)
    for asked in offers:
        wanted = Preferences.of(asked)
        if wanted.cadence == row.cadence:  # so this request left it alone
            wanted = replace(wanted, cadence=offered.cadence)
        offered = _with_request(row._replace(**asdict(offered)), wanted)
    return None if offered == Preferences.of(row) else offered


def close_offer(row: SubscriberRow, confirmation_id: int) -> None:
    """The reader has saved their choices, with what was offered or without it."""
    offers = confirmations.update().where(_is_offered_to(row, since=confirmation_id))
    session.execute(offers.values(status="used"))
