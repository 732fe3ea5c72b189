"""Turning what a noted row is now into `on_published` or `on_unpublished`, for each of its posts."""

import random
import secrets
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any

import sqlalchemy as sa

from ... import clock, signals, state
from ...store import key_values, session
from ...store.columns import storable
from ...store.row_types import PostRow
from ...values import Post
from ..posts import publishing
from ..posts.snapshots import Snapshot
from . import memory, notes
from .memory import Remembered
from .notes import Note
from .reading import Draft, Reader, Reading, Unreadable, fingerprint

MAX_NEW_POSTS = 10  # in one transaction and one language
TOO_MANY = f"It is one of more than {MAX_NEW_POSTS} new posts that were saved together."
UNSEEN = "It is not clear whether its last save published it, or it was out before."
RETRIES = 10  # how many unreadable rows a tick tries again


Traits = tuple[str | None, str | None]  # a post's id and its language


@dataclass(frozen=True)
class _Change:
    notes: list[Note]
    old_row_key: str
    before: Reading  # read only where we have no mailing of the row to go by
    after: Reading

    @property
    def is_insert(self) -> bool:
        return any(note.old_key is None for note in self.notes)


@dataclass
class _Part:
    """One of a row's posts: what we remember of it, and what it was before and after a change."""

    entry: Remembered
    before: Post | Draft | Unreadable
    after: Post | Draft | Unreadable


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
    unreadable = memory.unreadable()
    _read_again(random.sample(unreadable, min(len(unreadable), RETRIES)))


def bring_up_to_date(reference: str) -> bool:
    """Read a post's rows once more, if it has any. False if one of them cannot be read."""
    if not state.current().hooks.watchers:
        return True
    _read_again([entry for entry in memory.with_reference(reference) if entry.live])
    return not any(entry.live and entry.problem for entry in memory.with_reference(reference))


def problems() -> list[str]:
    """Why rows were saved without being announced."""
    return [f"{entry.row_key}: {entry.problem}" for entry in memory.unreadable()[:3]]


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
        stored = memory.of_row(old_row_key) if first.old_key else []
        session.stop_reading()  # the host's pool may have just one connection
        if reader := Reader.of(first.model, saved_on):
            old_values = {k: v for note in reversed(its_notes) for k, v in note.old_values.items()}
            before = after = reader.read(last.key)
            if stored and stored[0].fingerprint and stored[0].fingerprint == first.old_fingerprint:
                before = Draft()  # as we last saw it, since no bulk SQL has changed it
            elif stored and all(entry.reference for entry in stored):
                before = Draft()  # we have a mailing of each post that it had, so any other is new
            elif old_values:
                before = reader.read(last.key, old_values)
            changes.append(_Change(its_notes, old_row_key, before, after))
    return changes


def _apply(changes: list[_Change]) -> None:
    for note in sorted(note for change in changes for note in change.notes):
        if not key_values.forget(note.name):
            raise _Overtaken
    new_posts: dict[str | None, list[object]] = defaultdict(list)  # by language
    # Deletions first: a new row may have a deleted one's id.
    for change in sorted(changes, key=lambda change: isinstance(change.after, list)):
        entries = [_announce(part, change, new_posts) for part in _parts(change)]
        memory.replace(change.old_row_key, entries, change.notes[-1].key)
    # Such as a seed script, or an import of another blog.
    if any(len(ids) > MAX_NEW_POSTS for ids in new_posts.values()):
        for post_id in chain(*new_posts.values()):
            publishing.hold(post_id, TOO_MANY)


def _parts(change: _Change) -> list[_Part]:
    stored = memory.of_row(change.old_row_key)
    if change.is_insert:
        for entry in stored:  # an earlier row had this key
            _withdraw(entry)
        stored = []
    blank = _blank_entry(change, stored)
    known = [(entry.post_id, entry.language) for entry in stored]
    before, known = _lined_up(Draft() if change.is_insert else change.before, known)
    after, known = _lined_up(change.after, known)

    parts = []
    for entry, was, now in zip_longest(stored, before, after):
        entry = entry or blank
        is_still_to_announce = not entry.live and (entry.was_draft or entry.problem)
        if isinstance(was, Post) and entry.reference is None and not is_still_to_announce:
            # It went live unseen, as the archive did. The host may have sent the signal for it.
            entry = _live(entry, was, _first_reference(was, entry))
        parts.append(_Part(entry, was or _absent(change.before), now or _absent(change.after)))
    return parts or [_Part(blank, _absent(change.before), _absent(change.after))]


def _blank_entry(change: _Change, stored: list[Remembered]) -> Remembered:
    """For a post that the row has not had. One that a live row gains was never a draft."""
    blank = Remembered(change.old_row_key, change.notes[0].model)
    if not stored:
        first_seen = change.after if change.is_insert else change.before
        return blank._replace(was_draft=isinstance(first_seen, Draft))
    if any(entry.live or entry.reference for entry in stored):
        return blank
    return blank._replace(was_draft=stored[0].was_draft, problem=stored[0].problem)


def _lined_up(reading: Reading, known: list[Traits]) -> tuple[list[Post | None], list[Traits]]:
    """A reading's post for each known one, and then its others. Also what each is known by from here.

    A post is known by its id. Since a slug can be corrected, it is also known as the row's only post
    in its language.
    """
    posts = {_traits(post): post for post in reading} if isinstance(reading, list) else {}
    by_id = {traits[0]: traits for traits in posts}
    known_ids = {post_id for post_id, _ in known}
    lined_up, names = [], []
    for post_id, language in known:
        alike = [traits for traits in by_id.values() if traits[1] == language]
        is_alone = len(alike) == 1 == sum(other == language for _, other in known)
        found = by_id.get(post_id)
        if found is None and is_alone and alike[0][0] not in known_ids:
            found = alike[0]
        lined_up.append(posts.pop(found, None) if found else None)
        names.append(found or (post_id, language))
    return [*lined_up, *posts.values()], [*names, *posts]


def _traits(post: Post) -> Traits:
    return publishing.reference(post.id), state.config().post_language(post.language)


def _absent(reading: Reading) -> Draft | Unreadable:
    """What a post is, if a reading of its row does not have it."""
    return Draft() if isinstance(reading, list) else reading


def _announce(
    part: _Part, change: _Change, new_posts: dict[str | None, list[object]]
) -> Remembered:
    """Send the signal that the change calls for, if any. Returns what to remember of the post."""
    row, after = part.entry, part.after
    if isinstance(after, Unreadable):
        if storable(after.reason) != row.problem:
            message = "The row %s was saved, but not announced. %s"
            state.log.error(message, row.row_key, after.reason, exc_info=after.error)
        if row.live and row.reference and not row.problem:
            publishing.pause_while_unread(row.reference)
        return row._replace(problem=storable(after.reason))
    if row.reference and row.problem:
        publishing.resume_once_read(row.reference)
    if isinstance(after, Draft):
        _withdraw(row)
        return row._replace(live=False, problem=None, fingerprint=after.fingerprint)

    now_live = _live(row, after, _reference_for(after, row))
    if row.live and row.fingerprint == now_live.fingerprint:
        return now_live
    post = after
    if now_live.reference != now_live.post_id:
        post = replace(after, id=now_live.reference)
    signals.on_published.send(state.current().app, post=post, **_options(part, post.id))
    if not row.live and post.notify:
        new_posts[now_live.language].append(post.id)
        is_known_to_be_new = change.is_insert or isinstance(part.before, Draft)
        if not (is_known_to_be_new or row.reference or row.problem):
            publishing.hold(post.id, UNSEEN)
    return now_live


def _live(row: Remembered, post: Post, reference: str) -> Remembered:
    post_id, language = _traits(post)
    content = fingerprint((post_id, Snapshot.of(post), bool(post.notify)))
    row = row._replace(post_id=post_id, reference=reference, language=language)
    return row._replace(fingerprint=content, live=True, problem=None)


def _options(part: _Part, reference: object) -> dict[str, Any]:
    """`first`, where we know it. Without it, the post's age decides."""
    if not part.entry.live:
        return {"first": True} if part.entry.was_draft else {}
    before = publishing.latest(reference) or part.before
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
    return [other for other in memory.with_reference(reference) if other.row_key != row.row_key]


def _withdraw(row: Remembered) -> None:
    if not row.live or row.reference is None or not publishing.is_known(row.reference):
        return
    if not any(other.live for other in _others_with(row.reference, row)):
        signals.on_unpublished.send(state.current().app, post_id=row.reference)
