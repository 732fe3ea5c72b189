"""The host's two signals. Each writes one row, however long the list is.

An id has one row for each post that it has named, counted by `generation`. A row is *final* once it
was released or cancelled, and from then on only the same post can change it. An id has at most one
row that is not final, and that may change freely, since nobody has had it.
"""

import hashlib
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from ... import clock, signals, state
from ...errors import InvalidInput
from ...outbox.states import Kind
from ...store import admin_settings, after_commit, by_key, key_values, session
from ...store.row_types import PostRow
from ...store.tables import mailings
from ...values import Post
from .. import transitions
from ..states import STOPPED_BY_ADMIN, State
from . import identity
from .identity import Match
from .snapshots import Snapshot

AGE_LIMIT = timedelta(days=7)
BEFORE_INSTALLATION = timedelta(days=1)
LATE_AUDIENCE = timedelta(hours=1)  # as when an editor saves a post's tags after the post
LOOK_BACK = 100  # how many recent posts a new one may be a repeat of

# Why a post is held.
TOO_OLD = "It was first seen more than 7 days after its date."
ARCHIVED = "It is dated more than a day before flask-subscribe was installed."
REUSED_ID = "Its id belonged to an earlier post, and it is not clear whether this is a new one."
REPEAT = "It has the title and mostly the text of a recent post, whose id is {!r}."

UNREAD = "Its row could not be read after it was last saved."  # why it is paused

m = mailings.c
_RECENT_POSTS = (
    sa.select(m.id, m.title, m.released_at)
    .where(m.kind == Kind.POST, m.notify)
    .where((m.released_at > sa.bindparam("since")) | (m.status == State.SCHEDULED))
    .order_by(m.id.desc())
    .limit(LOOK_BACK)
)
_POSTS = (
    session.select(PostRow, mailings).filter_by(kind="post").order_by(mailings.c.generation.desc())
)


def publish(post: Post, *, first: bool | None = None, doubt: str | None = None) -> bool:
    """Returns whether the post is held. `doubt` is a reason to hold it, if it is new.

    `first` is the host's word on whether this is the post's first publication, if it knows.
    """
    snapshot, notify = Snapshot.of(post), bool(post.notify)
    if first is False:
        row = _row_of_edited(post.id, snapshot)
        if row is None:
            return False
        if row.status == State.WITHDRAWN or (not row.notify and not is_final(row)):
            correct(row, snapshot)  # anything more could start a mailing
            return False
    else:
        row, doubt = _row_of_published(post.id, snapshot, notify, doubt)

    is_unchanged = row.notify == notify and Snapshot.stored_in(row) == snapshot
    if row.status == State.SCHEDULED and is_unchanged and not doubt:
        return False
    _edit(row, snapshot, notify=row.notify if row.released_at else notify)
    if row.released_at:
        _publish_again(row, snapshot.published_at)
        return False

    reason = _why_to_hold(row, snapshot, doubt) if notify else None
    if reason is None:
        transitions.schedule(row, _next_due_at(row, snapshot.published_at))
    elif first and not doubt and reason in (TOO_OLD, ARCHIVED):  # the host's word is as an admin's
        transitions.approve(row, _due_at(snapshot.published_at))
    else:
        _hold(row, post.id, reason)
        return True
    return False


def _row_of_published(
    post_id: object, snapshot: Snapshot, notify: bool, doubt: str | None
) -> tuple[PostRow, str | None]:
    """The locked row for a post, made if need be, and any reason to hold it."""
    key = {"kind": "post", "reference": reference(post_id)}
    text = {**asdict(snapshot), "notify": notify}
    transitions.find_or_create(PostRow, {**key, "generation": 0}, **text)
    rows = session.locked(PostRow, rows_of(post_id))
    final = [row for row in rows if is_final(row)]
    open_row = next((row for row in rows if not is_final(row)), None)
    matches = [compare(row, snapshot) for row in final]

    if Match.SAME in matches:
        if open_row:  # the id has gone back to the earlier post
            transitions.withdraw(open_row)
        return final[matches.index(Match.SAME)], None
    if Match.UNCLEAR in matches or any(row.status != State.WITHDRAWN for row in final):
        doubt = REUSED_ID
    if open_row and compare(open_row, snapshot) is Match.DIFFERENT:
        transitions.start_afresh(open_row)
    elif open_row:
        return open_row, doubt
    generation = open_row.generation if open_row else len(rows)
    return transitions.find_or_create(PostRow, {**key, "generation": generation}, **text), doubt


def _row_of_edited(post_id: object, snapshot: Snapshot) -> PostRow | None:
    """The locked row that an edit belongs to. None if we never saw the post."""
    if not is_known(post_id):
        return None
    rows = session.locked(PostRow, rows_of(post_id))
    same = [row for row in rows if is_final(row) and compare(row, snapshot) is Match.SAME]
    return (same or rows)[0]


def is_known(post_id: object) -> bool:
    return by_key.exists(mailings, kind="post", reference=reference(post_id))


def latest(post_id: object) -> PostRow | None:
    """The row of the post that an id stands for now."""
    rows = session.rows(PostRow, rows_of(post_id))
    published = [row for row in rows if row.status != State.WITHDRAWN]
    return next(iter(published or rows), None)


def hold(post_id: object, reason: str) -> None:
    """Hold a post that was about to be mailed."""
    row = latest(post_id)
    if row and row.status == State.SCHEDULED and row.notify and not is_final(row):
        _hold(row, post_id, reason)


def pause_while_unread(post_id: object) -> None:
    """The save that we could not read may have restricted or withdrawn it."""
    for row in transitions.lock(*_mailings_of(post_id), m.status == State.RELEASED):
        transitions.pause(row, UNREAD)


def resume_once_read(post_id: object) -> None:
    for row in transitions.lock(*_mailings_of(post_id), m.status == State.PAUSED, m.note == UNREAD):
        transitions.resume(row)


def _mailings_of(post_id: object) -> tuple[sa.ColumnElement[bool], ...]:
    return m.kind == Kind.POST, m.reference == reference(post_id)


def hold_if_repeated(mailing_id: int) -> bool:
    """Just before a release. Two saves at the same moment could not see each other."""
    row = session.one(PostRow, _POSTS.where(m.id == mailing_id))
    if row.approved or not row.notify or is_final(row):
        return False
    reason = _why_a_repeat(row.id, Snapshot.stored_in(row), released_only=True)
    if reason:
        _hold(row, row.reference, reason)
    return reason is not None


def _why_a_repeat(mailing_id: int, snapshot: Snapshot, released_only: bool = False) -> str | None:
    """As after a double click on Publish, or when a file whose name is its id is renamed."""
    for other in session.execute(_RECENT_POSTS, {"since": clock.now() - AGE_LIMIT}).all():
        if other.id == mailing_id or (released_only and other.released_at is None):
            continue
        if identity.same_title(other.title, snapshot.title):
            row = session.one(PostRow, _POSTS.where(m.id == other.id))
            if identity.repeats(Snapshot.stored_in(row), snapshot):
                return REPEAT.format(row.reference)
    return None


def _hold(row: PostRow, post_id: object, reason: str) -> None:
    transitions.hold(row, reason)
    if row.status != State.HELD:
        state.log.warning("Post %r is held and will not be mailed. %s", post_id, reason)
        after_commit.send_signal(signals.on_held, post_id=post_id, reason=reason)


def correct(row: PostRow, snapshot: Snapshot) -> None:
    """Bring a snapshot up to date, and change nothing about whether or when it is mailed."""
    _edit(row, replace(snapshot, published_at=row.published_at), row.notify)


def _edit(row: PostRow, snapshot: Snapshot, notify: bool) -> None:
    if snapshot == Snapshot.stored_in(row) and notify == row.notify:
        return
    transitions.edit(row.id, **asdict(snapshot), notify=notify, revision=row.revision + 1)
    is_just_out = row.released_at is not None and clock.now() - row.released_at <= LATE_AUDIENCE
    if is_just_out and notify and snapshot.audience != Snapshot.stored_in(row).audience:
        transitions.fan_out_again(row)


def change_id(old: object, new: object) -> None:
    """Move an id's rows to an id that has none yet."""
    transitions.change_reference(Kind.POST, reference(old), reference(new))


def withdraw(post_id: object) -> None:
    """The tick cancels the unsent mail, and no claim starts any meanwhile."""
    if is_known(post_id):
        for row in session.locked(PostRow, rows_of(post_id)):
            transitions.withdraw(row)
            if not row.released_at:
                _let_its_repeat_go(row)


def _let_its_repeat_go(withdrawn: PostRow) -> None:
    """Nobody has had the first of the two."""
    held = _POSTS.where(m.status == State.HELD, m.note == REPEAT.format(withdrawn.reference))
    for row in session.locked(PostRow, held):
        transitions.start_afresh(row)
        transitions.schedule(row, _due_at(row.published_at))


def reference(post_id: object) -> str:
    if post_id is None:
        raise InvalidInput("A post's id cannot be None.")
    text = str(post_id)
    if len(text) <= 200 and text.isprintable():
        return text
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def rows_of(post_id: object) -> sa.Select[Any]:
    """The query for an id's rows, newest first."""
    return _POSTS.where(mailings.c.reference == reference(post_id))


def is_final(row: PostRow) -> bool:
    return row.released_at is not None or transitions.standing(row) == State.CANCELLED


def compare(row: PostRow, snapshot: Snapshot) -> Match:
    """Whether a post that has a row's id is the post in that row."""
    stored = Snapshot.stored_in(row)
    if stored == snapshot:
        return Match.SAME
    return identity.under_same_id(
        stored,
        snapshot,
        withdrawn=row.status == State.WITHDRAWN,
        stock_text=_has_stock_excerpt(row, snapshot),
    )


def _has_stock_excerpt(row: PostRow, snapshot: Snapshot) -> bool:
    """Such as "Sign in to read this post", on a blog that mails no more than that."""
    if snapshot.html or not row.excerpt or row.excerpt != snapshot.excerpt:
        return False
    return session.exists(
        sa.select(m.id).where(m.excerpt == row.excerpt, m.reference != row.reference)
    )


def archive_ends() -> datetime | None:
    """A post dated before this was on the blog before we were."""
    installed = key_values.time_of("installed")
    return installed - BEFORE_INSTALLATION if installed else None


def _due_at(published_at: datetime) -> datetime:
    delay = timedelta(minutes=admin_settings.load().hold_minutes)
    return max(published_at, clock.now()) + delay


def _next_due_at(row: PostRow, published_at: datetime) -> datetime:
    """A correction starts the delay again, unless that is over or an admin has said when."""
    now = clock.now()
    if row.due_at and row.notify and row.status in (State.SCHEDULED, State.PAUSED):
        is_overdue = max(row.due_at, published_at) <= now
        if is_overdue or (row.approved and row.published_at == published_at):
            return row.due_at
    return _due_at(published_at)


def _why_to_hold(row: PostRow, snapshot: Snapshot, doubt: str | None) -> str | None:
    """A reason stays on its row until an admin answers it, whatever is published meanwhile."""
    if row.approved or transitions.standing(row) in STOPPED_BY_ADMIN:
        return None
    reason = row.note or doubt or _too_old(row, snapshot.published_at)
    is_on_its_way = row.status == State.SCHEDULED and row.notify
    return reason or (None if is_on_its_way else _why_a_repeat(row.id, snapshot))


def _too_old(row: PostRow, published_at: datetime) -> str | None:
    archive_end = archive_ends()
    if archive_end and published_at < archive_end:
        return ARCHIVED
    first_seen = row.created_at
    if row.status == State.WITHDRAWN or not row.notify:
        first_seen = clock.now()  # this is when it would start to be mailed
    if first_seen - published_at > AGE_LIMIT:
        return TOO_OLD
    return None


def _publish_again(row: PostRow, published_at: datetime) -> None:
    """A second release restores a post's unsent mail, and mails nobody twice."""
    now = clock.now()
    if published_at > now:
        transitions.schedule(row, _due_at(published_at))
    elif row.status == State.WITHDRAWN:
        is_too_late = now - published_at > AGE_LIMIT
        transitions.schedule(row, None if is_too_late else _due_at(published_at))
    elif row.due_at:  # its date was put off, and has been brought back
        transitions.schedule(row, now)
