"""Is it the same post? The one rule, for the host's signals and for feeds.

Ids get reused, slugs and titles get corrected, and some hosts move the date at every save, so no
single field decides. Callers hold a post whose answer is UNCLEAR: it must be neither dropped in
silence nor mailed twice. docs/getting-started.md has the rule as a table.
"""

import html
import re
from datetime import time
from difflib import SequenceMatcher
from enum import Enum, auto

from .snapshots import Snapshot

COMPARED_CHARACTERS = 50_000
DISTINCTIVE_CHARACTERS = 100  # two posts can share a shorter text by chance
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


class Match(Enum):
    SAME = auto()
    UNCLEAR = auto()
    DIFFERENT = auto()


def under_same_id(old: Snapshot, new: Snapshot, *, withdrawn: bool) -> Match:
    text = compare_texts(old, new)
    if text is Match.SAME:
        return Match.SAME
    same_title = _words(old.title) == _words(new.title)
    if old.published_at == new.published_at:
        # A date with no time is shared by all that was written that day, such as a test that
        # was deleted and the real post that got its id.
        bare_date = new.published_at.time() == time()
        if withdrawn and bare_date and not same_title:
            return Match.UNCLEAR
        return Match.SAME
    if text is Match.UNCLEAR and same_title and old.url == new.url:
        return Match.SAME
    if text is Match.DIFFERENT and not same_title:
        return Match.DIFFERENT
    return Match.UNCLEAR


def under_another_id(old: Snapshot, new: Snapshot, *, same_link: bool, replaced: bool) -> Match:
    """For feeds, whose ids often change with the slug. `replaced` says that the old entry has
    left the feed: two that stand in it together are seldom one post.
    """
    text = compare_texts(old, new)
    same_title = _words(old.title) == _words(new.title)
    same_date = old.published_at == new.published_at
    if same_link:
        if same_date or (same_title and text is not Match.DIFFERENT):
            return Match.SAME
        return Match.UNCLEAR
    if same_date and (same_title or replaced):
        if text is Match.DIFFERENT and same_title:
            return Match.UNCLEAR
        return text
    if replaced and text is Match.SAME and len(_body(new)) >= DISTINCTIVE_CHARACTERS:
        return Match.UNCLEAR
    return Match.DIFFERENT


def compare_texts(old: Snapshot, new: Snapshot) -> Match:
    """By the body if both have one, or else by the excerpt, or else by the title."""
    old_text, new_text = _body(old), _body(new)
    if old.excerpt and new.excerpt and not (old.html and new.html):
        old_text, new_text = _words(old.excerpt), _words(new.excerpt)
    if not old_text or not new_text:
        return _compare_titles(_words(old.title), _words(new.title))
    if old_text == new_text:
        return Match.SAME
    shorter, longer = sorted((old_text, new_text), key=len)
    # Runs of characters need no spaces, so they work in any script. Longer texts share more
    # runs by chance, so their runs are longer.
    run_length = max(3, len(longer).bit_length() - 1)
    few, many = _runs(shorter, run_length), _runs(longer, run_length)
    shared = len(few & many)
    overlap = 2 * shared / (len(few) + len(many))
    if overlap >= 0.6:
        return Match.SAME
    is_part_of_it = len(shorter) >= DISTINCTIVE_CHARACTERS and shared / len(few) >= 0.5
    if overlap >= 0.3 or is_part_of_it:
        return Match.UNCLEAR
    return Match.DIFFERENT


def _compare_titles(old: str, new: str) -> Match:
    likeness = SequenceMatcher(None, old, new).ratio()
    same_numbers = re.findall(r"\d+", old) == re.findall(r"\d+", new)  # "Part 2" is not "Part 1"
    if likeness >= 0.8 and same_numbers:
        return Match.SAME
    if likeness >= 0.6:
        return Match.UNCLEAR
    return Match.DIFFERENT


def _body(post: Snapshot) -> str:
    visible = _MARKUP.sub(" ", post.html or "")[: COMPARED_CHARACTERS * 2]
    return _words(html.unescape(visible))[:COMPARED_CHARACTERS] or _words(post.excerpt or "")


def _words(text: str) -> str:
    """Without case and punctuation, unless the text is nothing else."""
    return " ".join(re.findall(r"\w+", text.casefold())) or text.strip()


def _runs(text: str, length: int) -> set[str]:
    return {text[start : start + length] for start in range(max(1, len(text) - length + 1))}
