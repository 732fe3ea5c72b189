"""The host's two signals. Each writes one row, however long the list is."""

import hashlib
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa

from .. import clock, state
from ..config import parsers
from ..errors import InvalidInput
from ..store import session, settings
from ..store.columns import storable
from ..store.models import Row, mailings
from ..values import Post

AGE_LIMIT = timedelta(days=7)
MAX_BYTES = {"html": 2_000_000, "excerpt": 10_000, "title": 2_000, "author": 1_000}
MAX_BYTES |= {"url": 2_000, "image": 2_000}
MAX_TOPICS = 200

TOO_OLD = "It was first seen more than 7 days after its date."
REUSED_ID = "Its id belonged to a post with another URL and another date."


def publish(post: Post, doubt: str | None = None) -> None:
    """`doubt` is a reason to hold the post, if it is not known already."""
    snapshot, now = _snapshot(post), clock.now()
    key = {"kind": "post", "reference": reference(post.id)}
    fresh = {
        **snapshot,
        "status": "new",
        "notify": bool(post.notify),
        "created_at": now,
        "note": doubt,
    }
    session.lock_or_insert(mailings, {**key, "generation": 0}, **fresh)
    known = session.locked(
        sa.select(mailings).filter_by(**key).order_by(mailings.c.generation.desc())
    )
    row = next((row for row in known if _same_post(row, snapshot)), None)
    if row is None:
        row = session.lock_or_insert(mailings, {**key, "generation": len(known)}, **fresh)
    changes = _standing(row, snapshot["published_at"], bool(post.notify))
    if changes.get("status") == "held":
        state.log.warning("Post %r is held and will not be mailed. %s", post.id, changes["note"])
    updated = mailings.update().filter_by(id=row.id)
    session.execute(updated.values(**snapshot, **changes, revision=row.revision + 1))
    session.wake_after_commit()


def correct(row: Row, post: Post) -> None:
    """Bring a snapshot up to date, and change nothing about whether or when it is mailed."""
    snapshot = {**_snapshot(post), "published_at": row.published_at}
    if any(getattr(row, name) != value for name, value in snapshot.items()):
        corrected = mailings.update().filter_by(id=row.id)
        session.execute(corrected.values(**snapshot, revision=mailings.c.revision + 1))


def withdraw(post_id: object) -> None:
    """The tick cancels the unsent mail, and no claim starts any meanwhile."""
    posts = mailings.update().filter_by(kind="post", reference=reference(post_id))
    session.execute(posts.values(status="withdrawn"))
    session.wake_after_commit()


def reference(post_id: object) -> str:
    if post_id is None:
        raise InvalidInput("A post's id cannot be None.")
    text = str(post_id)
    if len(text) <= 200 and text.isprintable():
        return text
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _same_post(row: Row, snapshot: dict[str, Any]) -> bool:
    """Before its release a post may change freely: nobody can get it twice."""
    unreleased = row.number is None and row.status != "withdrawn"
    return unreleased or any(getattr(row, n) == snapshot[n] for n in ("url", "published_at"))


def _standing(row: Row, published_at: datetime, notify: bool) -> dict[str, Any]:
    """What publishing does to a row's status."""
    now = clock.now()
    hold = timedelta(minutes=settings.load().hold_minutes)
    scheduled = {"status": "scheduled", "due_at": max(published_at, now) + hold}
    if row.number is not None:
        if published_at > now:
            return scheduled
        if row.status != "withdrawn":
            return {"due_at": now} if row.status == "scheduled" else {}
        if now - published_at > AGE_LIMIT:
            return {"status": "released", "lapsed": True}
        return {**scheduled, "lapsed": False}
    # A note outlasts an admin's "send anyway", so that a correction does not hold it again.
    # With notify off, a row is scheduled without any admin having said so.
    if row.note and row.status == "scheduled" and row.notify:
        return {"notify": notify}
    first_seen = now if row.status == "withdrawn" or not row.notify else row.created_at
    note = row.note or (REUSED_ID if row.generation else None)
    note = note or (TOO_OLD if first_seen - published_at > AGE_LIMIT else None)
    if note and notify:
        return {"status": "held", "note": note, "notify": True}
    return {**scheduled, "notify": notify}


def _snapshot(post: Post) -> dict[str, Any]:
    if not isinstance(post, Post):
        raise InvalidInput(f"on_published needs post=Post(...), not a {type(post).__name__}.")
    snapshot: dict[str, Any] = {}
    for name, limit in MAX_BYTES.items():
        value = getattr(post, name)
        text = "" if value is None else storable(str(value))
        if len(text.encode()) > limit:
            raise InvalidInput(f"Post.{name} is larger than the limit of {limit:,} bytes.")
        snapshot[name] = (text.strip() if name == "html" else " ".join(text.split())) or None
    for name in ("title", "url"):
        if not snapshot[name]:
            raise InvalidInput(f"Post.{name} is empty.")
    for name in ("url", "image"):
        _check_link(name, snapshot[name] or "")
    if len(post.topics) > MAX_TOPICS:
        raise InvalidInput(f"A post can have at most {MAX_TOPICS} topics.")
    try:
        accent = parsers.color(post.accent) if post.accent else None
    except ValueError as error:
        raise InvalidInput(f"Post.accent: {error}.") from None
    published_at = clock.as_utc(post.published_at)
    return {**snapshot, "accent": accent, "topics": post.topics, "published_at": published_at}


def _check_link(name: str, url: str) -> None:
    try:
        scheme = urlsplit(url).scheme
    except ValueError:
        scheme = "malformed"
    if scheme not in ("", "http", "https"):
        raise InvalidInput(f"Post.{name} must be a path or an http(s) URL, not {url!r:.80}.")
