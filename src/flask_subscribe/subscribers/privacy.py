"""Handing over, and deleting, all that we have about a subscriber."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import addresses, clock, signals
from ..config import Config
from ..outbox import records, retention
from ..outbox.audience import Profile, editions
from ..outbox.eligibility import Condition
from ..outbox.states import UNSENT, Kind
from ..store import after_commit, by_key, daily_counts, session
from ..store.row_types import SubscriberRow
from ..store.tables import confirmations, inbox, mailings, sends, subscribers
from . import categories, former_links, groups, links, optouts, rows

_PERSONAL_COLUMNS = (
    "email name status cadence topics groups timezone language paused_until"
    " source created_at confirmed_at left_at reason detail"
).split()
_PERSONAL_EMAIL_COLUMNS = ("kind", "title", "status", "error", "created_at", "finished_at")


class PastEmail(NamedTuple):
    id: int
    mailing_id: int | None
    kind: str
    title: str | None
    status: str
    error: str | None
    cancel_reason: str | None
    created_at: datetime | None
    finished_at: datetime | None


class _Request(NamedTuple):
    created_at: datetime
    source: str | None
    cadence: str
    topics: tuple[str, ...]
    name: str | None
    new_email: str | None


class _InboxMail(NamedTuple):
    id: int
    recipients: str


def history(subscriber_id: int, limit: int | None = None) -> list[PastEmail]:
    """A subscriber's sends, newest first."""
    s = sends.c
    query = sa.select(sends, mailings.c.title)
    query = query.outerjoin_from(sends, mailings, mailings.c.id == s.mailing_id)
    theirs = query.where(s.subscriber_id.in_(former_links.with_merged([subscriber_id])))
    return session.rows(PastEmail, theirs.order_by(s.id.desc()).limit(limit))


def personal_data(row: SubscriberRow) -> dict[str, Any]:
    requests = session.rows(_Request, sa.select(confirmations).filter_by(subscriber_id=row.id))
    return {
        **{name: getattr(row, name) for name in _PERSONAL_COLUMNS},
        "stopped_categories": categories.stopped_by(row.email),
        "requests": [request._asdict() for request in requests],
        "emails": [
            {name: getattr(email, name) for name in _PERSONAL_EMAIL_COLUMNS}
            for email in _emails_to_show(row)
        ],
    }


def _emails_to_show(row: SubscriberRow) -> Iterator[PastEmail]:
    emails = history(row.id)
    theirs = editions(session.among(mailings.c.id, {email.mailing_id or 0 for email in emails}))
    reader = Profile(groups=row.groups)
    closed = {mailing.id for mailing in theirs if not mailing.audience.is_known_to(reader)}
    for email in emails:
        if email.mailing_id in closed:
            yield email._replace(title=None)
        elif email.kind != Kind.CHANGE:  # its fate would tell of somebody else's address
            yield email


def _delete(leaving: Sequence[SubscriberRow], opt_outs: dict[str, str]) -> None:
    ids = [row.id for row in leaving]
    optouts.record(opt_outs)
    retention.delete_for(former_links.with_merged(ids))
    former_links.keep(leaving)
    _delete_rows(leaving)


def delete_merged(row: SubscriberRow) -> None:
    """What it was sent stays under its id, since a complaint by email must quote one of those."""
    retention.delete_all_but_sent(row.id)
    _delete_rows([row])


def _delete_rows(deleted: Sequence[SubscriberRow]) -> None:
    ids = [row.id for row in deleted]
    daily_counts.add("joined", (row.confirmed_at for row in deleted))
    daily_counts.add("left", (row.left_at for row in deleted if row.confirmed_at))
    groups.forget(ids)
    session.execute(confirmations.delete().where(confirmations.c.subscriber_id.in_(ids)))
    session.execute(subscribers.delete().where(subscribers.c.id.in_(ids)))


def erase(email: str) -> None:
    """Delete what we have about an address. Erasing is an opt-out too, so a keyed hash stays."""
    records.lock()  # or else a fan-out could write their address again
    row = rows.lock_address(email)
    categories.cancel_waiting(email, row)
    if row:
        retention.keep_notices_of_moves(row.id, row.language)
        _delete(
            [row._replace(left_at=row.left_at or clock.now())],
            {email: optouts.reason_of(row) or "unsubscribed"},
        )
    else:
        optouts.record({email: "unsubscribed"})
    _delete_changes_to(email)
    retention.delete_sent_to(email, former_links.readers_who_had(email))
    retention.delete_kept_notices_to(email)
    retention.erase_address(email)
    in_inbox = session.rows(_InboxMail, sa.select(inbox))
    theirs = [mail.id for mail in in_inbox if addresses.mentions(mail.recipients, email)]
    session.execute(inbox.delete().where(inbox.c.id.in_(theirs)))
    if row and row.status == "confirmed":
        after_commit.send_signal(signals.on_unsubscribed, email=email)


def _delete_changes_to(email: str) -> None:
    """Somebody's requests to move their subscription to this address."""
    c = confirmations.c
    to_it = sa.select(c.subscriber_id, c.id).filter_by(new_email=sa.bindparam("email"))
    asked = session.execute(to_it, {"email": email})
    retention.delete_change_requests([(reader, request) for reader, request in asked])
    by_key.delete(confirmations, new_email=email)


def purge(config: Config, limit: int) -> int:
    """Delete up to `limit` subscribers who never confirmed, or who left long enough ago."""
    now, s = clock.now(), subscribers.c
    pending_since = now - timedelta(days=config.keep_pending_days)
    left_since = now - timedelta(days=config.keep_unsubscribed_days)
    has_left = s.status == "unsubscribed"
    due = sa.or_(
        ~has_left & (s.idle_since <= pending_since) & _not_asked_since(pending_since),
        has_left & (s.idle_since <= left_since) & _not_asked_since(now - links.CONFIRM_LIFETIME),
    )
    for_the_index = s.idle_since <= max(pending_since, left_since)
    query = sa.select(subscribers).where(for_the_index, due).limit(limit)
    found = session.locked(SubscriberRow, query, skip=True)
    if found:
        _delete(found, {row.email: why for row in found if (why := optouts.reason_of(row))})
    return len(found)


def _not_asked_since(moment: datetime) -> Condition:
    """Whether a subscriber has no confirmation that is unsent, or was sent after a moment."""
    s = sends.c
    recent = s.status.in_(UNSENT) | (s.finished_at > moment)
    asked = sa.select(s.id).where(
        s.subscriber_id == subscribers.c.id, s.kind == Kind.CONFIRM, recent
    )
    # Not EXISTS, which under an OR the planner may answer by reading every send.
    return asked.limit(1).scalar_subquery().is_(None)
