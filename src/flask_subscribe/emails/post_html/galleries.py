"""Galleries, as rows of thumbnails."""

from collections.abc import Iterator
from itertools import groupby, islice

from .conversion import Conversion
from .tree import Element, Node, Replacement, is_blank

_CLASSES = frozenset({"wp-block-gallery", "gallery", "kg-gallery-card", "tiled-gallery"})
PER_ROW = 3


def convert(element: Element, _post: Conversion) -> Replacement:
    if not element.has_class(_CLASSES) or _count_images(element) < 2:
        return None
    parts: list[Node] = []
    for are_thumbnails, group in groupby(_parts(element), lambda part: _count_images(part) == 1):
        run = list(group)
        parts += [_grid(run)] if are_thumbnails else run
    return [Element("figure", parts)]


def _count_images(node: Node) -> int:
    """Up to two."""
    if isinstance(node, str):
        return 0
    return 1 if node.tag == "img" else len(list(islice(node.find_all("img"), 2)))


def _parts(holder: Element) -> Iterator[Node]:
    """Each picture with its caption, and what else the gallery has."""
    for child in holder.children:
        if isinstance(child, str):
            if not is_blank(child):
                yield child
        elif _count_images(child) > 1:
            yield from _parts(child)
        elif child.tag != "br":
            yield child


def _grid(thumbnails: list[Node]) -> Element:
    per_row = 2 if len(thumbnails) in (2, 4) else PER_ROW
    cells: list[Node] = []
    for thumbnail in thumbnails:
        assert isinstance(thumbnail, Element)
        for part in [thumbnail, *thumbnail.find_all()]:
            if part.tag in ("li", "figure", "dl", "dt", "dd"):
                part.tag = "figcaption" if part.tag == "dd" else "div"
        cells.append(Element("td", [thumbnail]))
    cells += [Element("td") for _ in range(-len(cells) % per_row)]
    rows: list[Node] = [
        Element("tr", cells[n : n + per_row]) for n in range(0, len(cells), per_row)
    ]
    return Element("table", [Element("tbody", rows)], look="gallery")
