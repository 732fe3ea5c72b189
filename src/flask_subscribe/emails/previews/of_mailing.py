"""A stored mailing's email, made as its readers' copies are, but with sample links."""

import sqlalchemy as sa

from ...config import Config
from ...errors import MessageError
from ...mailings.letters import Letter, LetterRow
from ...mailings.posts.snapshots import Snapshot
from ...outbox import packing
from ...outbox.audience import Profile
from ...outbox.states import Kind, Lane, Status
from ...store import session
from ...store.row_types import MailingRow, PostRow
from ...store.tables import mailings, sends, subscribers
from ..kinds import post_texts
from ..render.rendering import Content
from . import of_text

DIGESTS_COMPARED = 200
_ALL_STOPPED = "All of its posts have been paused, withdrawn or cancelled."


def email_of(
    mailing: MailingRow, config: Config, language: str | None = None, teaser: bool = False
) -> Content:
    """Raises a SubscribeError that says why there is none."""
    its_row = sa.select(mailings).filter_by(id=mailing.id)
    if mailing.kind == Kind.POST:
        snapshot = Snapshot.stored_in(session.one(PostRow, its_row))
        return of_text.post(snapshot, mailing.id, config, language, teaser)
    if mailing.kind == Kind.LETTER:
        return of_text.letter(Letter(session.one(LetterRow, its_row)).text, config, language)
    return _digest_of(mailing, config, language)


def _digest_of(run: MailingRow, config: Config, language: str | None) -> Content:
    """The fullest of the first few, since a run may have a great many."""
    s = sends.c
    # Every status is named, so that the queue's index serves.
    in_run = (s.status.in_(list(Status)), s.lane == Lane.BULK, s.mailing_id == run.id)
    query = sa.select(s.id, s.subscriber_id, subscribers.c.groups, subscribers.c.language)
    found = query.where(*in_run, subscribers.c.id == s.subscriber_id).limit(DIGESTS_COMPARED)
    contents = packing.contents_of(
        {
            packing.Digest(digest_id, reader): Profile((), groups, its_language)
            for digest_id, reader, groups, its_language in session.execute(found)
        }
    )
    fullest = max(contents.values(), key=lambda each: len(each.posts), default=None)
    if fullest is None or not fullest.posts:
        stopped = fullest is not None and fullest.stopped
        raise MessageError(_ALL_STOPPED if stopped else "This run has no digest on record.")
    rows = list(post_texts.for_a_list(fullest.posts).values())
    cadence = run.reference.partition(":")[0]
    return of_text.written(lambda each: each.digest(rows, cadence, fullest.more), config, language)
