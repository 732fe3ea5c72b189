"""Mending MJML that reads well in a template, but that the compiler would take wrongly."""

import re
from collections.abc import Callable

_TAG = re.compile(r"<!--.*?-->|<(?P<closing>/?)(?P<name>mj-[\w-]+)[^<>]*?(?P<empty>/?)>", re.DOTALL)
_TEXT = re.compile(r"(<mj-text\b[^<>]*(?<!/)>)((?:[^<]++|<(?!/?mj-))*+)(?=</mj-text>)")
_EMPTY_TEXT = re.compile(r"<mj-text\b[^<>]*(?<!/)>\s*</mj-text>")


def lift_components_out_of_text(mjml: str) -> str:
    """Blocks such as `body` stand inside an <mj-text>, where a component would be sent as a tag.

    So the text is closed before the component, and opened again after it.
    """
    pieces: list[str] = []
    open_tags: list[re.Match[str]] = []
    position, lifted = 0, False
    for tag in _TAG.finditer(mjml):
        if not tag["name"]:
            continue
        pieces.append(mjml[position : tag.start()])
        position = tag.end()
        if tag["closing"] and open_tags:
            open_tags.pop()
        text = open_tags[-1] if open_tags and open_tags[-1]["name"] == "mj-text" else None
        if text and not tag["closing"]:
            pieces.append("</mj-text>")
            lifted = True
        pieces.append(tag[0])
        if text and (tag["closing"] or tag["empty"]):
            pieces.append(text[0])
        if not tag["closing"] and not tag["empty"]:
            open_tags.append(tag)
    return _EMPTY_TEXT.sub("", "".join(pieces) + mjml[position:]) if lifted else mjml


def with_texts_replaced(mjml: str, replace: Callable[[str], str]) -> str:
    """The compiler takes an <mj-text>'s content for XML, and so refuses much that is good HTML."""
    return _TEXT.sub(lambda found: found[1] + replace(found[2]), mjml)
