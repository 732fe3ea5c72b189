"""Between a feed's HTML and plain text."""

import html
import re
from html.entities import html5

from ..posts.snapshots import MAX_BYTES

# Of a longer text, this much is enough to find that it is too long for a post.
_LONGEST = MAX_BYTES["html"] + 1

_INLINE = "a|abbr|b|cite|code|del|em|i|ins|kbd|mark|q|s|small|span|strong|sub|sup|tt|u|var"
_BLOCKS = "blockquote|br|dd|div|dt|figcaption|figure|h[1-6]|hr|img|li|ol|p|pre|td|th|tr|ul"
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)", re.DOTALL | re.I)
_ANY_TAG = re.compile(r"</?[a-z][^<>]*>", re.I)
_INLINE_TAG = re.compile(rf"</?(?:{_INLINE})(?:\s[^<>]*)?>", re.I)
_BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS})(?:[\s/][^<>]*)?>", re.I)
_FORMATTED_WORDS = re.compile(rf"<({_INLINE})(?:\s[^<>]*)?>(?!\s)([^<>]+)(?<!\s)</\1>")
_ENTITY = re.compile(r"&#?\w{1,32};")
_MORE_THAN_WORDS = re.compile(
    r"<(?:a|audio|blockquote|embed|iframe|img|math|object|ol|pre|svg|table|ul|video)[\s/>]", re.I
)
_ALT_TEXT = re.compile(r"""<img\s[^<>]*?\balt=(?:"([^"<>]+)"|'([^'<>]+)')""", re.I)


def as_html(text: str) -> str:
    """Plain text, with its paragraphs and lines."""
    lines = "\n".join(line.strip() for line in html.escape(text[:_LONGEST]).strip().splitlines())
    paragraphs = [each.replace("\n", "<br>") for each in re.split(r"\n{2,}", lines) if each]
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)


def as_line(markup: str) -> str:
    """The words of some HTML."""
    spaced = _BLOCK_TAG.sub(" ", _UNSEEN.sub("", markup[:_LONGEST]))
    return " ".join(unescape(_ANY_TAG.sub("", spaced)).split())


def html_title(markup: str) -> str:
    """A title that says it is HTML. What is no tag of a title, such as `<dialog>`, is text."""
    return unescape(_INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", markup)))


def rss_title(text: str) -> str:
    """RSS does not say whether a title is text or HTML, and blogs write both.

    It is read as text, apart from entities and from formatting that closely wraps some words.
    """
    return unescape(_FORMATTED_WORDS.sub(r"\2", text))


def has_more_than_words(markup: str) -> bool:
    """Whether plain text would lose something, such as a link, a picture or a list."""
    return bool(_MORE_THAN_WORDS.search(markup))


def first_alt_text(markup: str) -> str:
    found = _ALT_TEXT.search(markup)
    return unescape(found[1] or found[2]).strip() if found else ""


def unescape(text: str) -> str:
    """Only whole entities, or `cut&copy` and `cut&copying;` would get a copyright sign."""
    return _ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    if entity[0].startswith("&#"):
        return html.unescape(entity[0])
    return html5.get(entity[0][1:], entity[0])
