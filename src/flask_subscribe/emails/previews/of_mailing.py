"""A stored mailing's email, made as its readers' copies are, but with sample links."""

import sqlalchemy as sa

from ...config import Config
from ...errors import MessageError
from ...outbox import packing
from ...outbox.states import Kind, Lane, Status
from ...store import session
from ...store.row_types import MailingRow
from ...store.tables import mailings, sends
from ..composer import listed
from ..kinds.post_views import PostText
from ..render.rendering import Content
from . import of_text

DIGESTS_COMPARED = 200
_ALL_STOPPED = "All of its posts have been paused, withdrawn or cancelled."


def email_of(mailing: MailingRow, config: Config, language: str | None = None) -> Content:
    """Raises a SubscribeError that says why there is none."""
    if mailing.kind == Kind.POST:
        row = session.one(PostText, sa.select(mailings).filter_by(id=mailing.id))
        return of_text.post(row, of_text.posts_before(mailing.id, config), config, language)
    if mailing.kind == Kind.LETTER:
        markdown = session.scalar(sa.select(mailings.c.markdown).filter_by(id=mailing.id))
        return of_text.letter(mailing.title, markdown or "", config, language)
    return _digest_of(mailing, config, language)


def _digest_of(run: MailingRow, config: Config, language: str | None) -> Content:
    """The fullest of the first few, since a run may have a great many."""
    s = sends.c
    # Every status is named, so that the queue's index serves.
    in_run = (s.status.in_(list(Status)), s.lane == Lane.BULK, s.mailing_id == run.id)
    found = session.execute(sa.select(s.id, s.subscriber_id).where(*in_run).limit(DIGESTS_COMPARED))
    contents = packing.contents_of({packing.Digest(*digest): () for digest in found})
    fullest = max(contents.values(), key=lambda each: len(each.posts), default=None)
    if fullest is None or not fullest.posts:
        stopped = fullest is not None and fullest.stopped
        raise MessageError(_ALL_STOPPED if stopped else "This run has no digest on record.")
    rows, cadence = listed(fullest.posts), run.reference.partition(":")[0]
    return of_text.written(lambda each: each.digest(rows, cadence, fullest.more), config, language)
