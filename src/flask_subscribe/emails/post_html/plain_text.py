"""A tree as plain text: an email's text part, and a post's excerpt.

It is meant to be read as it is, so nothing is escaped.
"""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest
from operator import call

from .tree import HEADINGS, Element, Node, collapse_white_space, is_block, number_in

# Calls a function on some texts. A caller whose texts are only stand-ins puts that off.
Derive = Callable[..., str]

_ONLY_LOOKS = frozenset({"b", "code", "em", "i", "strong"})  # which text cannot show
_END_OF_A_WORD = re.compile(r"^['’]?[^\W\u2e80-\ud7af]+")  # not in scripts that have no spaces


def as_text(root: Element, derive: Derive = call) -> str:
    return "\n\n".join(_blocks(root, derive))


def _blocks(element: Element, derive: Derive) -> list[str]:
    """An element's content, as paragraphs."""
    blocks: list[str] = []
    line: list[str] = []
    for child in _with_whole_words(element.children):
        if isinstance(child, Element) and is_block(child):
            blocks += _paragraph(line) + _block(child, derive)
            line = []
        else:
            line.append(_inline(child, derive))
    return blocks + _paragraph(line)


def _with_whole_words(nodes: list[Node]) -> Iterator[Node]:
    """Each link takes what follows it without a space, so that its address splits no word."""
    taken = 0
    for node, following in zip_longest(nodes, nodes[1:]):
        if isinstance(node, str):
            yield node[taken:]
            taken = 0
        elif isinstance(following, str) and _ends_with_a_link(node):
            taken = len(re.split(r"\s", following, maxsplit=1)[0])
            yield _followed_by(node, following[:taken])
        else:
            yield node


def _ends_with_a_link(node: Node) -> bool:
    if isinstance(node, str):
        return False
    is_a_wrapper = node.tag in _ONLY_LOOKS and bool(node.children)
    return node.tag == "a" or (is_a_wrapper and _ends_with_a_link(node.children[-1]))


def _followed_by(node: Element, text: str) -> Element:
    if node.tag == "a":
        return replace(node, attrs={**node.attrs, "followed-by": text})
    return replace(node, children=[*node.children, text])


def _paragraph(pieces: list[str]) -> list[str]:
    lines = (re.sub("  +", " ", line).strip() for line in "".join(pieces).split("\n"))
    text = "\n".join(lines).strip("\n")
    return [text] if text else []


def _block(element: Element, derive: Derive) -> list[str]:
    match element.tag:
        case "pre":
            return [_preformatted(element)]
        case "hr":
            return ["* * *"]
        case "ul" | "ol":
            return _list(element, derive)
        case "table" if element.get("role") != "presentation" and element.look != "gallery":
            return _table(element, derive)
    blocks = _blocks(element, derive)
    if not blocks:
        return []
    text = "\n\n".join(blocks)
    match element.tag:
        case "h1" | "h2":
            return [f"{text}\n{derive(_underline, text)}"]
        case "blockquote":
            return ["\n".join(f"> {line}".rstrip() for line in text.split("\n"))]
        case "dd":
            return [textwrap.indent(text, "  ")]
    return blocks


def _underline(heading: str) -> str:
    return "-" * min(len(heading), 72)


def _preformatted(element: Element) -> str:
    pieces = (
        node if isinstance(node, str) else "\n" * (node.tag == "br") for node in element.walk()
    )
    return "".join(pieces).strip("\n")


def _list(element: Element, derive: Derive) -> list[str]:
    items, number = [], number_in(element.get("start"), 1)
    for child in element.children:
        if isinstance(child, str) or not is_block(child):
            items += _paragraph([_inline(child, derive)])
        elif child.tag != "li":  # such as a list that an editor has put beside its item
            items += [textwrap.indent(block, "  ") for block in _block(child, derive)]
        else:
            number = number_in(child.get("value"), number)
            marker = f"{_counter(number, element.get('type'))}. " if element.tag == "ol" else "- "
            text = textwrap.indent("\n".join(_blocks(child, derive)), " " * len(marker))
            items.append(marker + text.lstrip(" "))
            number += 1
    return ["\n".join(items)] if items else []


def _counter(number: int, kind: str) -> str:
    if kind in ("a", "A") and 1 <= number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 1 <= number < 40:
        tens, ones = divmod(number, 10)
        numeral = "x" * tens + ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"][ones]
        return numeral.upper() if kind == "I" else numeral
    return str(number)


def _table(table: Element, derive: Derive) -> list[str]:
    lines = []
    for section in table.elements():
        if section.tag == "caption":
            lines += _blocks(section, derive)
            continue
        for row in section.elements():
            cells = [_blocks(cell, derive) for cell in row.elements()]
            if len(cells) == 1:  # a box, and not a table of data
                lines.append("\n\n".join(cells[0]))
            elif any(cells):
                lines.append(" | ".join(" ".join(cell).replace("\n", " ") for cell in cells))
    text = "\n".join(lines).strip("\n")
    return [text] if text else []


def _inline(node: Node, derive: Derive) -> str:
    if isinstance(node, str):
        return collapse_white_space(node)
    if node.as_text is not None:
        return node.as_text
    if node.tag == "br":
        return "\n"
    if node.tag == "img":
        return f"[{node.get('alt')}]" if node.get("alt") else ""
    text = _inline_content(node, derive)
    bare = text.strip()
    match node.tag:
        case "a":
            return _link(text, node.get("href"), node.get("followed-by"), derive)
        case "sup" if bare and not re.match(r"\[|(st|nd|rd|th|[®™*†])$", bare):  # not [3] or 3rd
            return "^" + _grouped(bare)
        case "sub" if bare:
            return "_" + _grouped(bare)
        case "s" | "del" | "strike" if bare:
            return f"~{text}~"
        case "q":
            return f"“{text}”"
    return text


def _inline_content(element: Element, derive: Derive) -> str:
    pieces = []
    for child in _with_whole_words(element.children):
        if isinstance(child, Element) and is_block(child):  # as in a link around a whole card
            pieces.append("\n" + "\n".join(_block(child, derive)) + "\n")
        else:
            pieces.append(_inline(child, derive))
    return "".join(pieces)


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[-+−]?\w+", text) else f"({text})"


def _link(text: str, url: str, following: str, derive: Derive) -> str:
    if not url or url.startswith("#"):
        return text + following
    if not text.strip():
        return url + following
    words = text.rstrip()
    url, space = collapse_white_space(url), text.removeprefix(words)
    if space:
        return words + derive(_address, words.lstrip(), url, "") + space + following
    return words + derive(_address, words.lstrip(), url, following)


def _address(shown: str, url: str, following: str) -> str:
    """What comes after a link's words: the end of the last one, and its address unless they say it."""
    if url in (shown, f"mailto:{shown}", f"tel:{shown}"):
        return following
    rest = _END_OF_A_WORD.sub("", following)
    return f"{following.removesuffix(rest)} ({url}){rest}"


# A post's first words, for digests and the inbox's preview, and how long it takes to read.

WORDS_A_MINUTE = 230
_NOT_PROSE_TAGS = HEADINGS | {"pre", "table", "figcaption"}
_NOT_PROSE_LOOKS = frozenset("contents notes marker embed button prompt callout-title".split())
# Two Chinese or Japanese characters count as a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


def first_words(root: Element, length: int = 280) -> str:
    text = ""
    for piece in words_of(root, only_prose=True):
        text += piece
        if len(text) > 8 * length:
            break
    return shorten(text[: 8 * length], length)


def words_of(element: Element, only_prose: bool = False) -> Iterator[str]:
    for child in element.children:
        if isinstance(child, str):
            yield child
            continue
        gap = " " if is_block(child) or child.tag == "br" else ""
        yield gap
        if only_prose and (child.tag in _NOT_PROSE_TAGS or child.look in _NOT_PROSE_LOOKS):
            continue
        is_marked = child.tag in ("sup", "sub", "s", "del") or (child.as_text and child.children)
        if is_marked:  # or 10³ would be 103
            yield as_text(Element("p", [child]))
        else:
            yield from words_of(child, only_prose)
        yield gap


def shorten(text: str, length: int) -> str:
    short = textwrap.shorten(text, length, placeholder="…")
    return text.strip()[: length - 1] + "…" if short == "…" else short


def minutes_to_read(root: Element) -> int:
    words = sum(len(_WORD.findall(node)) for node in root.walk() if isinstance(node, str))
    return max(1, round(words / WORDS_A_MINUTE))
