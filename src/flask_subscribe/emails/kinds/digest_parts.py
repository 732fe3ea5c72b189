"""Putting digests together from parts that are each rendered and encoded once.

Readers who follow different topics get different digests, but of the same few posts. So digests
with as many posts share one *frame*, which has slots where the posts go. A post's *entry* is cut
from a digest that has only that post.

That is right if an entry looks the same wherever it stands, as ours do. A host's template may do
anything with the list, so then each digest is rendered whole.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ... import i18n
from ...store.row_types import ClaimedSend, Version
from .. import mime
from ..memo import Memo
from ..mime import Passage
from ..render.rendering import Content
from .list_mail import IN_FULL, MAX_TITLES, DigestFrame, Writer, titles_of
from .post_texts import ListedPosts
from .redirects import Counting

_SEAM = mime.value_slot("seam")
_ROOM_FOR_TITLES = 13 * MAX_TITLES  # a character has up to four bytes, and each takes three
_ENTRY_SIZE = 1_000  # characters, roughly
_FRAME_SIZE = 20_000


class _Run(NamedTuple):
    """What all parts of one digest have in common."""

    mailing_id: int | None  # that its clicks count for
    reader_language: str | None
    post_language: str | None


class _Entry(NamedTuple):
    text: Passage
    html: Passage


class _Frame(NamedTuple):
    content: Content
    room: int  # for the encoded HTML of its entries, before mail clients would clip it


class Assembled(NamedTuple):
    frame: DigestFrame
    content: Content  # of the frame
    values: dict[str, str]  # for its slots


class DigestParts:
    """It lasts for one tick."""

    def __init__(
        self,
        writer: Writer,
        listed: ListedPosts,
        counting: Callable[[int | None, Sequence[Version]], Counting | None],
    ) -> None:
        self._writer, self._listed, self._counting = writer, listed, counting
        self._entries = Memo(self._cut_out_entry, size=lambda _key: _ENTRY_SIZE)
        self._frames = Memo(self._cut_out_frame, size=lambda _key: _FRAME_SIZE)

    def assemble(self, send: ClaimedSend) -> Assembled | None:
        """None if it must be rendered whole, as must one that has only a line for some posts."""
        if len(send.posts) > IN_FULL or self._writer.is_overridden("digest"):
            return None
        rows = self._listed.texts(send.posts)
        frame = DigestFrame.of(rows, send.cadence or "", send.more)
        run = _Run(send.mailing_id, send.language, frame.language)
        entries = [self._entries[run, post] for post in send.posts]
        text = Passage.of_all([entry.text for entry in entries])
        html = Passage.of_all([entry.html for entry in entries])
        content, room = self._frames[run, frame]
        if len(html.encoded) > room:
            return None
        values = {"titles": titles_of(rows), "text_entries": text, "html_entries": html}
        return Assembled(frame, content, values)

    def _cut_out_entry(self, key: tuple[_Run, Version]) -> _Entry:
        run, post = key
        digest = self._write(run, DigestFrame("", 1, 0, run.post_language), [post])
        text, html = (part.split(_SEAM)[1] for part in (digest.text, digest.html or ""))
        return _Entry(Passage.of(text), Passage.of(html))

    def _cut_out_frame(self, key: tuple[_Run, DigestFrame]) -> _Frame:
        empty = self._write(*key, posts=[])
        text = empty.text.replace(2 * _SEAM, mime.value_slot("text_entries"))
        html = (empty.html or "").replace(2 * _SEAM, mime.value_slot("html_entries"))
        content = replace(empty, text=text, html=html)
        size = self._writer.encoder.html_size(content) + _ROOM_FOR_TITLES
        return _Frame(content, mime.CLIP_LIMIT - size)

    def _write(self, run: _Run, frame: DigestFrame, posts: list[Version]) -> Content:
        rows = self._listed.texts(posts)
        counting = self._counting(run.mailing_id, posts)
        with i18n.speaking(run.reader_language):
            return self._writer.digest_to_cut_up(frame, rows, _SEAM, counting)
