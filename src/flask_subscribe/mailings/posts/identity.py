"""Is it the same post? The one rule, for the host's signals and for feeds.

Ids get reused, slugs and titles get corrected, and some hosts move the date at every save, so no
single field decides. Callers hold a post whose answer is UNCLEAR: it must be neither dropped in
silence nor mailed twice.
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
_SOURCE = re.compile(r"""\bsrc=["']?([^"'\s>]+)""", re.IGNORECASE)


class Match(Enum):
    SAME = auto()
    UNCLEAR = auto()
    DIFFERENT = auto()


def under_same_id(old: Snapshot, new: Snapshot, *, withdrawn: bool, stock_text: bool) -> Match:
    """`stock_text` says that other posts have the same text, which then shows nothing."""
    text = compare_texts(old, new)
    if stock_text and _compare_titles(_words(old.title), _words(new.title)) is not Match.SAME:
        text = Match.UNCLEAR
    if text is Match.SAME:
        return Match.SAME
    titles_match = same_title(old.title, new.title)
    if old.published_at == new.published_at:
        # A date with no time is shared by all that was written that day, such as a test that
        # was deleted and the real post that got its id.
        bare_date = new.published_at.time() == time()
        if withdrawn and bare_date and not titles_match:
            return Match.UNCLEAR
        return Match.SAME
    if text is Match.UNCLEAR and titles_match and old.url == new.url:
        return Match.SAME
    if text is Match.DIFFERENT and not titles_match:
        return Match.DIFFERENT
    return Match.UNCLEAR


def repeats(old: Snapshot, new: Snapshot) -> bool:
    """Whether a post under a new id has another's title and mostly its text."""
    if old.language and new.language and old.language != new.language:
        return False  # a translation, which may be mostly the same code or pictures
    return same_title(old.title, new.title) and compare_texts(old, new) is Match.SAME


def same_title(old: str, new: str) -> bool:
    return _words(old) == _words(new)


def under_another_id(
    old: Snapshot, new: Snapshot, *, same_link: bool, left: bool, recent: bool
) -> Match:
    """For feeds, whose ids often change with the slug.

    `left` says that the old entry is no longer in the feed: two that stand in it together are
    seldom one post. `recent` says that it is too young to have been pushed out by newer ones.
    """
    text = compare_texts(old, new)
    titles_match = same_title(old.title, new.title)
    same_date = old.published_at == new.published_at
    if same_link:
        if same_date or (titles_match and text is not Match.DIFFERENT):
            return Match.SAME
        return Match.UNCLEAR
    if same_date and (repeats(old, new) or (left and text is Match.SAME)):
        return Match.SAME
    if same_date and titles_match:
        return Match.UNCLEAR
    if left and _has_traces_of(old, new, text, recent):
        return Match.UNCLEAR
    return Match.DIFFERENT


def _has_traces_of(old: Snapshot, new: Snapshot, text: Match, recent: bool) -> bool:
    """Whether a new entry could be an edit of one that has left the feed."""
    old_title, new_title = _words(old.title), _words(new.title)
    if text is not Match.DIFFERENT and len(_body(new)) >= DISTINCTIVE_CHARACTERS:
        return True
    if recent and old_title == new_title:
        return True
    if old.published_at != new.published_at:
        return False
    same_numbers = re.findall(r"\d+", old_title) == re.findall(r"\d+", new_title)
    retitled = same_numbers and _compare_titles(old_title, new_title) is not Match.DIFFERENT
    return retitled or text is Match.UNCLEAR or not _body(new)


def compare_texts(old: Snapshot, new: Snapshot) -> Match:
    """By the body if both have one, or else by the excerpt, or else by the title."""
    old_text, new_text = _body(old), _body(new)
    if old.excerpt and new.excerpt and not (old.html and new.html):
        old_text, new_text = _words(old.excerpt), _words(new.excerpt)
    title = _compare_titles(_words(old.title), _words(new.title))
    if not old_text or not new_text:
        return title
    text = _compare_words(old_text, new_text)
    if text is not Match.SAME or title is Match.SAME:
        return text
    # Under another title, the shared text may be only a footer, or a picture's credit.
    opens_in_another_way = _share_in(new_text[:DISTINCTIVE_CHARACTERS], old_text) < 0.3
    is_a_caption = len(new_text) < DISTINCTIVE_CHARACTERS and _pictures(old) != _pictures(new)
    if opens_in_another_way or is_a_caption:
        return Match.UNCLEAR
    return Match.SAME


def _compare_words(old: str, new: str) -> Match:
    if old == new:
        return Match.SAME
    shorter, longer = sorted((old, new), key=len)
    length = _run_length(longer)
    few, many = _runs(shorter, length), _runs(longer, length)
    shared = len(few & many)
    overlap = 2 * shared / (len(few) + len(many))
    if overlap >= 0.6:
        return Match.SAME
    is_part_of_it = len(shorter) >= DISTINCTIVE_CHARACTERS and shared / len(few) >= 0.5
    if overlap >= 0.3 or is_part_of_it:
        return Match.UNCLEAR
    return Match.DIFFERENT


def _share_in(part: str, text: str) -> float:
    """How much of a short text is found in another."""
    runs = _runs(part, _run_length(part))
    return sum(run in text for run in runs) / len(runs)


def _compare_titles(old: str, new: str) -> Match:
    old_words, new_words = old.split(), new.split()
    if len(old_words) == len(new_words) and all(map(_is_same_word, old_words, new_words)):
        return Match.SAME
    if SequenceMatcher(None, old, new).ratio() >= 0.6:
        return Match.UNCLEAR
    return Match.DIFFERENT


def _is_same_word(old: str, new: str) -> bool:
    """Apart from a typo. "Part II" is not "Part I", and "Week 105" is not "Week 104"."""
    if old == new:
        return True
    if min(len(old), len(new)) < 3 or re.search(r"\d", old + new):
        return False
    return SequenceMatcher(None, old, new).ratio() >= 0.65


def _pictures(post: Snapshot) -> list[str]:
    return [post.image or "", *_SOURCE.findall(post.html or "")]


def _body(post: Snapshot) -> str:
    visible = _MARKUP.sub(" ", post.html or "")[: COMPARED_CHARACTERS * 2]
    return _words(html.unescape(visible))[:COMPARED_CHARACTERS] or _words(post.excerpt or "")


def _words(text: str) -> str:
    """Without case and punctuation, unless the text is nothing else."""
    return " ".join(re.findall(r"\w+", text.casefold())) or text.strip()


def _run_length(text: str) -> int:
    """Longer texts share more runs by chance, so their runs are longer."""
    return max(3, len(text).bit_length() - 1)


def _runs(text: str, length: int) -> set[str]:
    """Texts are compared by runs of characters, which need no spaces and so suit any script."""
    return {text[start : start + length] for start in range(max(1, len(text) - length + 1))}
