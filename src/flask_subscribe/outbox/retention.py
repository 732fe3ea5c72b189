"""Forgetting sends, or only their content: when they are old, and when a reader is erased."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import addresses, clock
from ..store import batches, by_key, daily_counts, session
from ..store.tables import mailings, sends
from . import attachments, totals
from .eligibility import Condition
from .lookup import FATE, IS_ITS_RECORD, RECORD, WITH_DIGEST, has_status
from .states import FINISHED, UNSENT, Kind, Lane, Status

s = sends.c
DIGESTS_AT_ONCE = 500  # of a batch of old sends, since each takes its records with it
# The content may have secrets in it, such as a link that resets a password.
_ERASED: dict[str, Any] = {
    "erased": True,
    "erase_from": None,
    **dict.fromkeys(("variables", "html", "text", "headers")),
}
# Not `IN FINISHED`, which would draw a planner to the queue's index and away from the dates'.
_NOT_UNSENT = s.status.not_in(UNSENT)


class _Doomed(NamedTuple):
    id: int
    kind: str
    status: str
    finished_at: datetime | None


class _Addressed(NamedTuple):
    id: int
    recipient: str | None
    cc: str | None
    bcc: str | None
    reply_to: str | None
    attachment_token: str | None


def erase_content(finished_by: datetime, failed_by: datetime) -> int:
    """One batch. A failed send keeps its content longer, so that it can be retried."""
    is_due = (s.status != Status.FAILED) | (s.erase_from <= failed_by)
    erase = sends.update().values(_ERASED)
    return batches.apply(erase, s.erase_from <= finished_by, _NOT_UNSENT, is_due)


def delete_finished(finished_by: datetime) -> int:
    """One batch. None during a fan-out, which needs the old records to refuse a second one."""
    if session.exists(sa.select(mailings.c.id).where(mailings.c.fanned_to >= 0)):
        return 0
    old = sa.select(sends).where(s.finished_at <= finished_by, _NOT_UNSENT).limit(batches.SIZE)
    found = session.locked(_Doomed, old, skip=True)
    digests = [send for send in found if send.kind == Kind.DIGEST]
    others = [send for send in found if send.kind != Kind.DIGEST]
    return _delete(others + digests[:DIGESTS_AT_ONCE])


def delete(*where: Condition, values: dict[str, Any] | None = None) -> None:
    """Delete some sends, and the records that are packed in them. Their totals are kept."""
    _delete(session.locked(_Doomed, sa.select(sends).where(*where), values))


def _delete(locked: list[_Doomed]) -> int:
    lately = clock.now() - timedelta(days=2)  # only today's count is ever shown
    sent_at = (send.finished_at for send in locked if send.status == Status.SENT)
    daily_counts.add("sent", (at for at in sent_at if at and at > lately))

    records = []
    for digests in batches.of([send.id for send in locked if send.kind == Kind.DIGEST]):
        packed = sa.select(RECORD.c.id).where(session.among(s.id, digests), IS_ITS_RECORD)
        records += session.scalars(packed)
    for ids in (*batches.of(records), *batches.of([send.id for send in locked])):
        totals.note_deletion(ids)
        session.execute(sends.delete().where(session.among(s.id, ids)))
    return len(locked)


def keep_notices_of_moves(subscriber_id: int, language: str | None) -> None:
    """Before a reader is erased. Whoever stole their link could hide a move by erasing them."""
    unsent = (s.subscriber_id == subscriber_id, s.kind == Kind.MOVED, has_status(*UNSENT))
    if ids := session.scalars(sa.select(s.id).where(*unsent)):
        kept = sends.update().where(session.among(s.id, ids))
        session.execute(kept.values(subscriber_id=None, language=language))


_KEPT_NOTICE = (s.kind == Kind.MOVED) & s.subscriber_id.is_(None)


def delete_kept_notices_to(email: str) -> None:
    """A tick that has claimed one finds it gone at the last check."""
    prompt = (s.status.in_(UNSENT), s.lane.in_((Lane.HOST, Lane.FORM)), s.mailing_id.is_(None))
    to_it = sa.select(s.id).where(*prompt, _KEPT_NOTICE, s.recipient == sa.bindparam("email"))
    # By id, since on MariaDB a DELETE that searches the queue would lock other mail.
    if ids := session.scalars(to_it, {"email": email}):
        session.execute(sends.delete().where(session.among(s.id, ids), ~s.started))


def delete_finished_notices() -> int:
    """One batch of those that were kept. They have an address of a reader who was erased."""
    finished = sa.select(sends).where(s.erase_from <= clock.now(), _KEPT_NOTICE)
    return _delete(session.locked(_Doomed, finished.limit(batches.SIZE), skip=True))


def forget_origins(queued_by: datetime) -> int:
    """One batch."""
    forget = sends.update().values(origin=None)
    return batches.apply(forget, s.origin > "", s.created_at <= queued_by)


def delete_for(subscriber_ids: list[int]) -> None:
    delete(s.subscriber_id.in_(subscriber_ids))


def delete_all_but_sent(subscriber_id: int) -> None:
    """Requests to change address go too, since they may name a stranger."""
    theirs = sa.select(s.id).select_from(WITH_DIGEST).where(s.subscriber_id == subscriber_id)
    ids = session.scalars(theirs.where((FATE != Status.SENT) | (s.kind == Kind.CHANGE)))
    delete(session.among(s.id, ids))


def delete_sent_to(email: str, subscriber_ids: list[int]) -> None:
    """Delete the sends that went to an address which these readers have since moved from."""
    to_it = s.recipient == sa.bindparam("email")
    delete(s.subscriber_id.in_(subscriber_ids), to_it, values={"email": email})


def delete_change_requests(confirmation_ids: Sequence[tuple[int, int]]) -> None:
    """Delete the emails that asked a new address to confirm. Each pair is a reader and a request."""
    for subscriber_id, confirmation_id in confirmation_ids:
        asking = {"subscriber_id": subscriber_id, "confirmation_id": confirmation_id}
        session.execute(sends.delete().filter_by(**asking, kind=Kind.CHANGE))


def erase_address(email: str) -> None:
    """Take an address out of finished transactional mail, and erase that mail's content.

    The row stays, with its other addresses, since its key must still refuse a repeat.
    """
    columns = (s.recipient, s.cc, s.bcc, s.reply_to)
    # SQL can only narrow the search: plain SQL may have spelled the domain in another way.
    # For that it does not matter if LIKE takes a `_` in the address for any character.
    local_part = {"local_part": email.partition("@")[0] + "@"}
    candidates = sa.select(sends).where(
        s.status.in_(FINISHED),
        s.lane.in_((Lane.NEW, Lane.HOST, Lane.BULK)),
        s.mailing_id.is_(None),
        sa.or_(*(sa.func.lower(c).contains(sa.bindparam("local_part")) for c in columns)),
    )
    may_name_them = dict.fromkeys(("subject", "error", "reply", "outcomes"))
    for send_id, *lists, has_files in session.rows(_Addressed, candidates, local_part):
        if any(addresses.mentions(text or "", email) for text in lists):
            others = {c.name: _without(email, text) for c, text in zip(columns, lists, strict=True)}
            by_key.update(sends, {"id": send_id}, **_ERASED, **may_name_them, **others)
            if has_files:
                attachments.delete(send_id)


def _without(email: str, text: str | None) -> str | None:
    others = [item for item in addresses.split_list(text) if not addresses.mentions(item, email)]
    return ", ".join(others) or None
