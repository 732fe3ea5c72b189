"""Turning a change to one of the host's rows into `on_published` or `on_unpublished`.

We remember what each row last was. That tells a draft going live from an edit, and gives the id of
a post whose row is now a draft, or is gone.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import signals, state
from ..store import session
from ..store.columns import storable
from ..store.tables import watched
from ..values import Post
from . import posts

MAX_NEW_POSTS = 10  # in one transaction
TOO_MANY = f"It is one of more than {MAX_NEW_POSTS} new posts that were saved together."


@dataclass
class Change:
    model: str
    primary_key: tuple[Any, ...]
    inserted: bool
    deleted: bool
    post: Post | None = None  # None for a draft
    problem: str | None = None  # why the row's Post was refused

    @property
    def row_key(self) -> str:
        return posts.reference(" ".join(map(str, (self.model, *self.primary_key))))


class Remembered(NamedTuple):
    row_key: str
    model: str
    post_id: str | None
    reference: str | None
    checksum: str | None
    was_draft: bool
    problem: str | None


def apply(changes: list[Change], new_posts: list[object]) -> None:
    """`new_posts` has the ids that the host's transaction has published so far, and is added to."""
    # Deletions first: SQLite may have given a deleted row's id to a new one.
    for change in sorted(changes, key=lambda change: not change.deleted):
        before = session.first(Remembered, sa.select(watched).filter_by(row_key=change.row_key))
        after = _announce(change, before, new_posts)
        if after != before:
            _remember(change.row_key, after)
    if len(new_posts) > MAX_NEW_POSTS:  # such as a seed script, or an import of another blog
        for post_id in new_posts:
            posts.hold(post_id, TOO_MANY)


def problems() -> list[str]:
    """Why rows were saved without being announced."""
    query = sa.select(watched).where(watched.c.problem.is_not(None)).limit(3)
    return [f"{row.row_key}: {row.problem}" for row in session.rows(Remembered, query)]


def _announce(
    change: Change, before: Remembered | None, new_posts: list[object]
) -> Remembered | None:
    """Send the signal that the change calls for, if any. Returns what to remember of the row."""
    row = Remembered(change.row_key, change.model, None, None, None, False, None)
    if before and change.inserted:
        _withdraw(before, before.reference)  # its row was deleted behind our back
    elif before:
        row = before._replace(problem=None)

    if change.problem:
        state.log.error("The row %s was saved, but not announced. %s", row.row_key, change.problem)
        return row._replace(problem=storable(change.problem))
    if change.post:
        return _publish(change.post, row, new_posts)

    if row.checksum:
        _withdraw(row, row.reference)
    elif before is None and not change.inserted and len(change.primary_key) == 1:
        # The host may have announced it with the signal, before it used `watch`.
        _withdraw(row, posts.reference(change.primary_key[0]))
    if change.deleted:
        return None
    return row._replace(checksum=None, was_draft=row.was_draft or row.reference is None)


def _publish(post: Post, row: Remembered, new_posts: list[object]) -> Remembered:
    checksum = hashlib.sha256(repr(post).encode(errors="replace")).hexdigest()
    if checksum == row.checksum:  # something else has changed, such as a count of views
        return row
    post_id, reference = posts.reference(post.id), _reference_for(post, row)
    if reference != post_id:
        post = replace(post, id=reference)
    goes_live = row.checksum is None
    if goes_live and post.notify:
        new_posts.append(post.id)
    options: dict[str, Any] = {"first": True} if goes_live and row.was_draft else {}
    signals.on_published.send(state.current().app, post=post, **options)
    return row._replace(post_id=post_id, reference=reference, checksum=checksum)


def _reference_for(post: Post, row: Remembered) -> str:
    """The id to mail a post under. That is its own, unless another row's post has it."""
    post_id = posts.reference(post.id)
    if row.reference is None:
        return f"{row.model}:{post_id}"[:200] if _is_another_posts(post, row) else post_id
    if post_id == row.post_id or posts.is_known(post_id):
        return row.reference
    posts.change_id(row.reference, post_id)  # the id is a slug, which has been corrected
    return post_id


def _is_another_posts(post: Post, row: Remembered) -> bool:
    """Two models count their ids apart. But two rows can also make up one post, at one URL."""
    post_id = posts.reference(post.id)
    others = _others_with(post_id, row)
    if all(other.model == row.model and other.post_id == post_id for other in others):
        return False
    stored = posts.latest(post_id)
    return stored is not None and stored.url != post.url


def _others_with(reference: str, row: Remembered) -> list[Remembered]:
    query = sa.select(watched).filter_by(reference=reference)
    return session.rows(Remembered, query.where(watched.c.row_key != row.row_key))


def _withdraw(row: Remembered, reference: str | None) -> None:
    if reference is None or not posts.is_known(reference):
        return
    if not any(other.checksum for other in _others_with(reference, row)):
        signals.on_unpublished.send(state.current().app, post_id=reference)


def _remember(row_key: str, row: Remembered | None) -> None:
    if row is None:
        session.execute(watched.delete().filter_by(row_key=row_key))
        return
    session.execute(session.insert_new(watched).values(row._asdict()))
    session.execute(watched.update().filter_by(row_key=row_key).values(row._asdict()))
