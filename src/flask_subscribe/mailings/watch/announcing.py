"""Turning what a noted row is now into `on_published` or `on_unpublished`.

We remember a little of each row: the id that its post is mailed under, and whether it began as a
draft.
"""

import random
import secrets
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from ... import clock, hooks, signals, state
from ...errors import InvalidInput
from ...store import by_key, key_values, session
from ...store.columns import storable
from ...store.row_types import PostRow
from ...store.tables import watched
from ...values import Post
from ..posts import publishing
from ..posts.snapshots import Snapshot
from . import notes
from .notes import Note
from .reading import Draft, Reader, Reading, Unreadable, fingerprint, table_of

MAX_NEW_POSTS = 10  # in one transaction
TOO_MANY = f"It is one of more than {MAX_NEW_POSTS} new posts that were saved together."
UNSEEN = "It is not clear whether its last save published it, or it was out before."
RETRIES = 10  # how many unreadable rows a tick tries again


class Remembered(NamedTuple):
    row_key: str
    model: str
    primary_key: str | None = None  # as JSON
    post_id: str | None = None  # as the host gives it
    reference: str | None = None  # as it is mailed
    fingerprint: str | None = None  # of its Post or, if it is a draft, of its columns
    live: bool = False
    was_draft: bool = False  # before it was ever live
    problem: str | None = None


@dataclass(frozen=True)
class _Change:
    notes: list[Note]
    old_row_key: str
    before: Reading  # read only where we have no mailing of the row to go by
    after: Reading

    @property
    def is_insert(self) -> bool:
        return any(note.old_key is None for note in self.notes)


class _Overtaken(Exception):
    """Somebody else has taken up a note, and may have read its row later than we did."""


def take_up(transaction: str, saved_on: sa.Engine | None = None) -> None:
    """Announce the rows that one of the host's transactions has changed."""
    while changes := _read_changes(transaction, saved_on):
        try:
            with session.transaction():
                _apply(changes)
        except _Overtaken:
            continue
        return


def take_up_leftovers() -> None:
    """For a tick: the notes that a crash has left, and the rows that could not be read."""
    if not state.current().hooks.watchers:
        return
    for transaction in dict.fromkeys(its_notes[0].transaction for its_notes in notes.by_row()):
        take_up(transaction)
    unreadable = _remembered(watched.c.problem.is_not(None))
    _read_again(random.sample(unreadable, min(len(unreadable), RETRIES)))


def bring_up_to_date(reference: str) -> bool:
    """Read a post's rows once more, if it has any. False if one of them cannot be read."""
    if not state.current().hooks.watchers:
        return True
    its_rows = (watched.c.reference == reference, watched.c.live)
    _read_again(_remembered(*its_rows))
    return not any(row.problem for row in _remembered(*its_rows))


def reference_of(post: object) -> object:
    """The id that a post is mailed under, from a watched row or from the host's own id."""
    if hooks.watcher_of(type(post)):
        row_state: Any = sa.inspect(post)
        row_key = notes.row_key(
            table_of(row_state.mapper), notes.plain_key(row_state.identity or ())
        )
        row = by_key.find(Remembered, watched, row_key=row_key)
        return row.reference if row and row.reference else row_key
    rows = _remembered(watched.c.post_id == publishing.reference(post))
    rows = [row for row in rows if row.live] or rows
    if len({row.reference for row in rows}) > 1:
        models = " and ".join(sorted({row.model for row in rows}))
        raise InvalidInput(f"Posts of {models} have the id {post!r}. Pass the row itself.")
    return rows[0].reference if rows else post


def problems() -> list[str]:
    """Why rows were saved without being announced."""
    return [
        f"{row.row_key}: {row.problem}" for row in _remembered(watched.c.problem.is_not(None))[:3]
    ]


def _remembered(*where: Any) -> list[Remembered]:
    return session.rows(Remembered, sa.select(watched).where(*where))


def _read_again(rows: list[Remembered]) -> None:
    for row in rows:
        if row.primary_key and Reader.of(row.model, None):
            key, transaction = notes.from_json(row.primary_key), secrets.token_hex(16)
            with session.transaction():
                note = Note(clock.instant(), transaction, 0, row.model, key, key, {}, None)
                notes.write(session.connection(), note)
            take_up(transaction)


def _read_changes(transaction: str, saved_on: sa.Engine | None) -> list[_Change]:
    """The notes are read first, so a row is at least as new as its notes."""
    changes = []
    for its_notes in notes.by_row():
        first, last = its_notes[0], its_notes[-1]
        if all(note.transaction != transaction for note in its_notes):
            continue
        old_row_key = notes.row_key(first.model, first.old_key or first.key)
        stored = by_key.find(Remembered, watched, row_key=old_row_key)
        session.stop_reading()  # the host's pool may have just one connection
        if reader := Reader.of(first.model, saved_on):
            old_values = {k: v for note in reversed(its_notes) for k, v in note.old_values.items()}
            before = after = reader.read(last.key)
            if stored and stored.fingerprint and stored.fingerprint == first.old_fingerprint:
                before = Draft()  # as we last saw it, since no bulk SQL has changed it
            elif old_values and not (stored and stored.reference):
                before = reader.read(last.key, old_values)
            changes.append(_Change(its_notes, old_row_key, before, after))
    return changes


def _apply(changes: list[_Change]) -> None:
    for note in sorted(note for change in changes for note in change.notes):
        if not key_values.forget(note.name):
            raise _Overtaken
    new_posts: list[object] = []
    # Deletions first: a new row may have a deleted one's id.
    for change in sorted(changes, key=lambda change: isinstance(change.after, Post)):
        row = _announce(change, _recall(change), new_posts)
        by_key.delete(watched, row_key=change.old_row_key)
        _remember(row, change.notes[-1].key)
    if len(new_posts) > MAX_NEW_POSTS:  # such as a seed script, or an import of another blog
        for post_id in new_posts:
            publishing.hold(post_id, TOO_MANY)


def _recall(change: _Change) -> Remembered:
    """What we know of the row as it was before the change."""
    blank = Remembered(change.old_row_key, change.notes[0].model)
    stored = by_key.find(Remembered, watched, row_key=change.old_row_key)
    if change.is_insert:
        if stored:  # an earlier row had this key
            _withdraw(stored)
        return blank._replace(was_draft=isinstance(change.after, Draft))
    before, row = (
        change.before,
        stored or blank._replace(was_draft=isinstance(change.before, Draft)),
    )
    is_still_to_announce = not row.live and (row.was_draft or row.problem)
    if isinstance(before, Post) and row.reference is None and not is_still_to_announce:
        # It went live unseen, as the archive did. The host may have sent the signal for it.
        return _live(row, before, _first_reference(before, row))
    return row


def _announce(change: _Change, row: Remembered, new_posts: list[object]) -> Remembered:
    """Send the signal that the change calls for, if any. Returns what to remember of the row."""
    after = change.after
    if isinstance(after, Unreadable):
        if storable(after.reason) != row.problem:
            message = "The row %s was saved, but not announced. %s"
            state.log.error(message, row.row_key, after.reason, exc_info=after.error)
        return row._replace(problem=storable(after.reason))
    if isinstance(after, Draft):
        _withdraw(row)
        return row._replace(live=False, problem=None, fingerprint=after.fingerprint)

    now_live = _live(row, after, _reference_for(after, row))
    if row.live and row.fingerprint == now_live.fingerprint:
        return now_live
    post = after
    if now_live.reference != now_live.post_id:
        post = replace(after, id=now_live.reference)
    options = _options(row, publishing.latest(post.id) or change.before)
    signals.on_published.send(state.current().app, post=post, **options)
    if not row.live and post.notify:
        new_posts.append(post.id)
        is_known_to_be_new = change.is_insert or isinstance(change.before, Draft)
        if not (is_known_to_be_new or row.reference or row.problem):
            publishing.hold(post.id, UNSEEN)
    return now_live


def _live(row: Remembered, post: Post, reference: str) -> Remembered:
    post_id = publishing.reference(post.id)
    content = fingerprint((post_id, Snapshot.of(post), bool(post.notify)))
    return row._replace(
        post_id=post_id, reference=reference, fingerprint=content, live=True, problem=None
    )


def _options(row: Remembered, before: PostRow | Reading) -> dict[str, Any]:
    """`first`, where we know it. Without it, the post's age decides."""
    if not row.live:
        return {"first": True} if row.was_draft else {}
    if isinstance(before, Post | PostRow):
        was_out = before.notify and clock.as_utc(before.published_at) <= clock.now()
        return {"first": False} if was_out else {}
    return {"first": False}


def _reference_for(post: Post, row: Remembered) -> str:
    """The id to mail a post under."""
    if row.reference is None:
        return _first_reference(post, row)
    post_id = publishing.reference(post.id)
    if post_id == row.post_id or publishing.is_known(post_id):
        return row.reference
    publishing.change_id(row.reference, post_id)  # the id is a slug, which has been corrected
    return post_id


def _first_reference(post: Post, row: Remembered) -> str:
    """A post's own id, unless another row's post has it.

    Two models count their ids apart. But two rows can also make up one post, at one URL.
    """
    post_id = publishing.reference(post.id)
    others = _others_with(post_id, row)
    if all(other.model == row.model and other.post_id == post_id for other in others):
        return post_id
    stored = publishing.latest(post_id)
    return post_id if stored is None or stored.url == post.url else f"{row.model}:{post_id}"[:200]


def _others_with(reference: str, row: Remembered) -> list[Remembered]:
    return _remembered(watched.c.reference == reference, watched.c.row_key != row.row_key)


def _withdraw(row: Remembered) -> None:
    if not row.live or row.reference is None or not publishing.is_known(row.reference):
        return
    if not any(other.live for other in _others_with(row.reference, row)):
        signals.on_unpublished.send(state.current().app, post_id=row.reference)


def _remember(row: Remembered, key: list[Any]) -> None:
    row = row._replace(row_key=notes.row_key(row.model, key), primary_key=notes.as_json(key))
    if row.reference and not publishing.is_known(row.reference):  # the id is free for another row
        row = row._replace(post_id=None, reference=None)
    by_key.delete(watched, row_key=row.row_key)
    session.execute(watched.insert(), row._asdict())
