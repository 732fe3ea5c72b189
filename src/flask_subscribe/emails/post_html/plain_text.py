"""HTML as an email's text part. It is meant to be read as it is, so nothing is escaped."""

import re
import textwrap

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_DEPTH = 100  # below this, only the words are kept
_UNSEEN = {"head", "style", "script", "title", "template", "-comment"}
_INLINE = set(
    "a abbr b bdi bdo big cite code del dfn em font i img ins kbd label mark q s samp small span"
    " strike strong sub sup time tt u var wbr br -text".split()
)
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def as_text(html: str) -> str:
    body = LexborHTMLParser(html).body
    return "\n\n".join(_blocks(body, 0) if body else []) + "\n"


def _children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter(include_text=True) if not _is_unseen(child)]


def _is_unseen(node: LexborNode) -> bool:
    if node.tag in _UNSEEN:
        return True
    return node.tag != "-text" and bool(_NOT_DISPLAYED.search(node.attributes.get("style") or ""))


def _blocks(node: LexborNode, depth: int) -> list[str]:
    """An element's content, as paragraphs."""
    if depth > MAX_DEPTH:
        return _paragraph([_WHITE_SPACE.sub(" ", node.text(separator=" "))])
    blocks: list[str] = []
    line: list[str] = []
    for child in _children(node):
        if child.tag in _INLINE:
            line.append(_inline(child, depth + 1))
        else:
            blocks += _paragraph(line) + _block(child, depth + 1)
            line = []
    return blocks + _paragraph(line)


def _paragraph(pieces: list[str]) -> list[str]:
    lines = (re.sub(" +", " ", line).strip() for line in "".join(pieces).split("\n"))
    text = "\n".join(lines).strip("\n")
    return [text] if text else []


def _block(node: LexborNode, depth: int) -> list[str]:
    match node.tag:
        case "pre":
            return [_preformatted(node)]
        case "hr":
            return ["* * *"]
        case "ul" | "ol":
            return _list(node, depth)
        case "table" if node.attributes.get("role") != "presentation":
            return _table(node, depth)
    blocks = _blocks(node, depth)
    if not blocks:
        return []
    text = "\n\n".join(blocks)
    match node.tag:
        case "h1" | "h2":
            return [f"{text}\n{'-' * min(len(text), 72)}"]
        case "blockquote":
            return ["\n".join(f"> {line}".rstrip() for line in text.split("\n"))]
        case "dd":
            return [textwrap.indent(text, "  ")]
    return blocks


def _preformatted(node: LexborNode) -> str:
    pieces = []
    for part in node.traverse(include_text=True):
        if part.tag == "-text":
            pieces.append(part.text())
        elif part.tag == "br":
            pieces.append("\n")
    return "".join(pieces).strip("\n")


def _list(node: LexborNode, depth: int) -> list[str]:
    items, number = [], _number(node.attributes.get("start"), 1)
    for child in _children(node):
        if child.tag in _INLINE:
            items += _paragraph([_inline(child, depth + 1)])
        elif child.tag != "li":  # such as a list that an editor has put beside its item
            items += [textwrap.indent(block, "  ") for block in _block(child, depth + 1)]
        else:
            number = _number(child.attributes.get("value"), number)
            marker = (
                f"{_counter(number, node.attributes.get('type'))}. " if node.tag == "ol" else "- "
            )
            text = textwrap.indent("\n".join(_blocks(child, depth + 1)), " " * len(marker))
            items.append(marker + text.lstrip(" "))
            number += 1
    return ["\n".join(items)] if items else []


def _number(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,9}", text) else default


def _counter(number: int, kind: str | None) -> str:
    if kind in ("a", "A") and 1 <= number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 1 <= number < 40:
        tens, ones = divmod(number, 10)
        numeral = "x" * tens + ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"][ones]
        return numeral.upper() if kind == "I" else numeral
    return str(number)


def _table(node: LexborNode, depth: int) -> list[str]:
    lines = []
    for section in node.iter():
        if section.tag == "caption":
            lines += _blocks(section, depth + 1)
            continue
        for row in section.iter():
            cells = [_blocks(cell, depth + 3) for cell in row.iter()]
            if len(cells) == 1:  # a box, and not a table of data
                lines.append("\n\n".join(cells[0]))
            elif any(cells):
                lines.append(" | ".join(" ".join(cell).replace("\n", " ") for cell in cells))
    text = "\n".join(lines).strip("\n")
    return [text] if text else []


def _inline(node: LexborNode, depth: int) -> str:
    if node.tag == "-text":
        return _WHITE_SPACE.sub(" ", node.text())
    if node.tag == "br":
        return "\n"
    if node.tag == "img":
        alt = (node.attributes.get("alt") or "").strip()
        return f"[{alt}]" if alt else ""
    text = _inline_content(node, depth)
    bare = text.strip()
    match node.tag:
        case "a":
            return _link(text, node.attributes.get("href") or "")
        case "sup" if bare and not bare.startswith("["):  # 10^3, but not a footnote's [3]
            return "^" + _grouped(bare)
        case "sub" if bare:
            return "_" + _grouped(bare)
        case "s" | "del" | "strike" if bare:
            return f"~{text}~"
        case "q":
            return f"“{text}”"
    return text


def _inline_content(node: LexborNode, depth: int) -> str:
    if depth > MAX_DEPTH:
        return _WHITE_SPACE.sub(" ", node.text(separator=" "))
    pieces = []
    for child in _children(node):
        if child.tag in _INLINE:
            pieces.append(_inline(child, depth + 1))
        else:  # such as a link around a whole card
            pieces.append("\n" + "\n".join(_block(child, depth + 1)) + "\n")
    return "".join(pieces)


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[-+−]?\w+", text) else f"({text})"


def _link(text: str, url: str) -> str:
    shown = text.strip()
    if not url or url.startswith("#") or shown == url or url in (f"mailto:{shown}", f"tel:{shown}"):
        return text
    if not shown:
        return url
    return f"{text.rstrip()} ({url}){' ' if text[-1].isspace() else ''}"
