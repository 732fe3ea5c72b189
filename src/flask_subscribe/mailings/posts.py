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

from .. import clock, signals, state
from ..errors import InvalidInput
from ..store import admin_settings, after_commit, by_key, key_values, session
from ..store.row_types import PostRow
from ..store.tables import mailings
from ..values import Post
from . import identity
from .identity import Match
from .snapshots import Snapshot

AGE_LIMIT = timedelta(days=7)
BEFORE_INSTALLATION = timedelta(days=1)
LOOK_BACK = 100  # how many recent posts a new one may be a repeat of

# Why a post is held.
TOO_OLD = "It was first seen more than 7 days after its date."
ARCHIVED = "It is dated more than a day before flask-subscribe was installed."
REUSED_ID = "Its id belonged to an earlier post, and it is not clear whether this is a new one."
REPEAT = "It has the title and mostly the text of a recent post, whose id is {!r}."

m = mailings.c
_RECENT_POSTS = (
    sa.select(m.id, m.title, m.number)
    .where(m.kind == "post", m.notify, m.due_at > sa.bindparam("since"))
    .where(m.number.is_not(None) | ((m.status == "scheduled") & ~m.cancelled))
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
        if row.status == "withdrawn" or (not row.notify and not is_final(row)):
            correct(row, snapshot)  # anything more could start a mailing
            return False
    else:
        row, doubt = _row_of_published(post.id, snapshot, notify, doubt)

    is_unchanged = row.notify == notify and Snapshot.stored_in(row) == snapshot
    if row.status == "scheduled" and is_unchanged and not doubt:
        return False
    if row.number is None:
        if notify and (row.status != "scheduled" or not row.notify):
            doubt = doubt or _why_a_repeat(row.id, snapshot)
        changes = _changes_before_release(row, snapshot.published_at, notify, doubt, bool(first))
    else:
        changes = _changes_after_release(row, snapshot.published_at)
    _write(row, **asdict(snapshot), **changes, revision=row.revision + 1)
    after_commit.wake_runner()
    held = changes.get("status") == "held"
    if held and row.status != "held":
        _announce_hold(post.id, changes["note"])
    return held


def _row_of_published(
    post_id: object, snapshot: Snapshot, notify: bool, doubt: str | None
) -> tuple[PostRow, str | None]:
    """The locked row for a post, made if need be, and any reason to hold it."""
    key = {"kind": "post", "reference": reference(post_id)}
    unseen = {**asdict(snapshot), **_unseen(notify)}
    by_key.lock_or_insert(PostRow, mailings, {**key, "generation": 0}, **unseen)
    rows = session.locked(PostRow, rows_of(post_id))
    final = [row for row in rows if is_final(row)]
    open_row = next((row for row in rows if not is_final(row)), None)
    matches = [compare(row, snapshot) for row in final]

    if Match.SAME in matches:
        if open_row:  # the id has gone back to the earlier post
            _write(open_row, status="withdrawn")
        return final[matches.index(Match.SAME)], None
    if Match.UNCLEAR in matches or any(row.status != "withdrawn" for row in final):
        doubt = REUSED_ID
    if open_row and compare(open_row, snapshot) is Match.DIFFERENT:
        _write(open_row, **unseen)  # the earlier post's hold or pause is not this one's
    generation = open_row.generation if open_row else len(rows)
    row = by_key.lock_or_insert(PostRow, mailings, {**key, "generation": generation}, **unseen)
    return row, doubt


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
    published = [row for row in rows if row.status != "withdrawn"]
    return next(iter(published or rows), None)


def hold(post_id: object, reason: str) -> None:
    """Hold a post that was about to be mailed."""
    row = latest(post_id)
    if row and row.status == "scheduled" and row.notify and not is_final(row):
        _write(row, status="held", note=reason)
        _announce_hold(post_id, reason)


def hold_if_repeated(mailing_id: int) -> bool:
    """Just before a release. Two saves at the same moment could not see each other."""
    row = session.one(PostRow, _POSTS.where(m.id == mailing_id))
    if row.note or not row.notify or is_final(row):  # a note shows that an admin has let it go
        return False
    reason = _why_a_repeat(row.id, Snapshot.stored_in(row), released_only=True)
    if reason:
        hold(row.reference, reason)
    return reason is not None


def _why_a_repeat(mailing_id: int, snapshot: Snapshot, released_only: bool = False) -> str | None:
    """As after a double click on Publish, or when a file whose name is its id is renamed."""
    for other in session.execute(_RECENT_POSTS, {"since": clock.now() - AGE_LIMIT}).all():
        if other.id == mailing_id or (released_only and other.number is None):
            continue
        if identity.same_title(other.title, snapshot.title):
            row = session.one(PostRow, _POSTS.where(m.id == other.id))
            if identity.repeats(Snapshot.stored_in(row), snapshot):
                return REPEAT.format(row.reference)
    return None


def _announce_hold(post_id: object, reason: str) -> None:
    state.log.warning("Post %r is held and will not be mailed. %s", post_id, reason)
    after_commit.send_signal(signals.on_held, post_id=post_id, reason=reason)


def correct(row: PostRow, snapshot: Snapshot) -> None:
    """Bring a snapshot up to date, and change nothing about whether or when it is mailed."""
    snapshot = replace(snapshot, published_at=row.published_at)
    if snapshot != Snapshot.stored_in(row):
        corrected = mailings.update().filter_by(id=row.id)
        session.execute(corrected.values(**asdict(snapshot), revision=mailings.c.revision + 1))


def change_id(old: object, new: object) -> None:
    """Move an id's rows to an id that has none yet."""
    moved = mailings.update().filter_by(kind="post", reference=reference(old))
    session.execute(moved.values(reference=reference(new)))


def withdraw(post_id: object) -> None:
    """The tick cancels the unsent mail, and no claim starts any meanwhile."""
    posts = mailings.update().filter_by(kind="post", reference=reference(post_id))
    session.execute(posts.values(status="withdrawn"))
    after_commit.wake_runner()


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
    return row.number is not None or row.cancelled


def compare(row: PostRow, snapshot: Snapshot) -> Match:
    """Whether a post that has a row's id is the post in that row."""
    stored = Snapshot.stored_in(row)
    if stored == snapshot:
        return Match.SAME
    return identity.under_same_id(
        stored,
        snapshot,
        withdrawn=row.status == "withdrawn",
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


def _unseen(notify: bool) -> dict[str, Any]:
    """The state of a post that comes for the first time. `publish` then gives it its status."""
    now = clock.now()
    return {"status": "new", "notify": notify, "note": None, "paused": False, "created_at": now}


def _write(row: PostRow, **values: Any) -> None:
    by_key.update(mailings, {"id": row.id}, **values)


def _scheduled(published_at: datetime) -> dict[str, Any]:
    delay = timedelta(minutes=admin_settings.load().hold_minutes)
    return {"status": "scheduled", "due_at": max(published_at, clock.now()) + delay}


def _changes_before_release(
    row: PostRow, published_at: datetime, notify: bool, doubt: str | None, first: bool
) -> dict[str, Any]:
    # A held post keeps its note when an admin says to send it, so that a correction does not
    # hold it again. With notify off, a row is scheduled without any admin having said so.
    approved = row.note and row.status == "scheduled" and row.notify
    if approved:
        moved = _scheduled(published_at) if published_at != row.published_at else {}
        return {**moved, "notify": notify}
    if not notify:
        return {**_scheduled(published_at), "notify": False}
    note = row.note or doubt or _too_old(row, published_at)
    if first and not doubt and note in (TOO_OLD, ARCHIVED):  # the host's word is as an admin's
        return {**_scheduled(published_at), "note": note, "notify": True}
    if note:
        return {"status": "held", "note": note, "notify": True}
    return {**_scheduled(published_at), "notify": True}


def _too_old(row: PostRow, published_at: datetime) -> str | None:
    archive_end = archive_ends()
    if archive_end and published_at < archive_end:
        return ARCHIVED
    first_seen = row.created_at
    if row.status == "withdrawn" or not row.notify:
        first_seen = clock.now()  # this is when it would start to be mailed
    if first_seen - published_at > AGE_LIMIT:
        return TOO_OLD
    return None


def _changes_after_release(row: PostRow, published_at: datetime) -> dict[str, Any]:
    """Being scheduled again restores a post's unsent mail, and mails nobody twice."""
    now = clock.now()
    if published_at > now:
        return _scheduled(published_at)
    if row.status == "scheduled":
        return {"due_at": now}
    if row.status != "withdrawn":
        return {}
    if now - published_at > AGE_LIMIT:
        return {"status": "released", "lapsed": True}
    return {**_scheduled(published_at), "lapsed": False}
