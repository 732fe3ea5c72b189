"""A reader's name, in an email that is rendered once for all readers.

Where a name belongs, the email is rendered with the fallback between two marks. So the fallback is
escaped and cut like the text around it. `filled` then takes the marks out of the finished email.
"""

import re
import secrets

from markupsafe import escape

from ...config.wording import NAME

# Unicode keeps U+FDD0 to U+FDEF for a program's own use, and no filter changes their case.
# The opening mark is random, so that a post cannot hold one.
_OPEN = "\ufdd0" + "".join(chr(0xFDD1 + secrets.randbelow(30)) for _ in range(8))
_CLOSE = "\ufdef"
_MARKED = re.compile(f"{_OPEN}([^\ufdd0{_CLOSE}]*){_CLOSE}")
_CUT_MARK = re.compile("[\ufdd0-\ufdef]")  # what is left where a text was shortened
_GAP = _OPEN + _CLOSE  # a name without a fallback

# Mail clients make a link of it, so a name in it would be sent to a server.
BARE_URL = r"(?i:https?://|www\.)[!-~]*"
_NAME_OR_URL = re.compile(f"(?P<url>{BARE_URL})|{NAME.pattern}")

_COMMAS = ",،、，"
_PUNCTUATION = _COMMAS + ".:;!?…؟。：；！？"
_EMPHASIZED_GAP = re.compile(rf"<(?:strong|em|b|i|s|span)\b[^<>]*>{_GAP}</\w+>")
_STARTS_A_LINE = re.compile(r"(?:\A|\n|<\w[^<>]*>)\Z")
_ENDS_A_CLAUSE = re.compile(rf"\Z|[\n{_PUNCTUATION}]|<(?:/|br)")


def mark(fallback: str | None) -> str:
    return f"{_OPEN}{(fallback or '').strip()}{_CLOSE}"


def marked(text: str) -> str:
    """Plain text, with a mark for each `{{name}}` and `{{name|fallback}}`."""
    return _NAME_OR_URL.sub(lambda found: found["url"] or mark(found["fallback"]), text)


class MarkedName:
    """`reader_name`, for a template that only prints it, or calls it with a fallback."""

    def __call__(self, fallback: object = "") -> str:
        return mark(str(fallback))

    def __str__(self) -> str:
        return mark("")


class RealName(str):
    """`reader_name`, for a template that is run for one reader. It is empty if they have none."""

    def __call__(self, fallback: object = "") -> str:
        return str(self) or str(fallback).strip()


def is_in(text: str) -> bool:
    return _OPEN[0] in text


def filled(text: str, name: str | None) -> str:
    """The text for a reader of this name or, with None, for one who has none."""
    if not is_in(text):
        return text
    text = _with_fallbacks(text) if name is None else _MARKED.sub(lambda _: name, text)
    return _CUT_MARK.sub("", text) if is_in(text) or _CLOSE in text else text


def for_nobody(text: str) -> str:
    """Plain text with `{{name|fallback}}` in it, as a public page shows it."""
    return filled(marked(text), None)


def filled_html(html: str, name: str | None) -> str:
    if name is not None:
        return filled(html, str(escape(name)))
    while f">{_GAP}<" in html and _EMPHASIZED_GAP.search(html):  # emphasis may be nested
        html = _EMPHASIZED_GAP.sub(_GAP, html)
    return filled(html, None)


def _with_fallbacks(text: str) -> str:
    first, *others = text.split(_GAP)
    pieces = [first]
    for after in others:
        pieces[-1:] = _without_gap(pieces[-1], after)
    return _MARKED.sub(r"\1", "".join(pieces))


def _without_gap(before: str, after: str) -> tuple[str, str]:
    """The text on both sides of a missing name, less the space and the comma that set it off."""
    words_before = before.rstrip(" ")
    last_tag = max(words_before.rfind("<"), 0)
    if _STARTS_A_LINE.search(words_before, last_tag):  # "{{name}}, look" is "look"
        return before, after.lstrip(_PUNCTUATION).lstrip(" ")
    if _ENDS_A_CLAUSE.match(after):  # "Thanks, {{name}}!" is "Thanks!"
        return words_before.rstrip(_COMMAS), after
    if after.startswith(" "):  # "Hi {{name}} and all" is "Hi and all"
        return words_before, after
    return before, after
