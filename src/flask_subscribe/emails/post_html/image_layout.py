"""How images stand in the email's column: galleries as rows of thumbnails, and a width for each."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from urllib.parse import unquote

from werkzeug.security import safe_join

from ... import state, urls
from .conversion import Conversion
from .tree import Element, Node, Replacement, is_blank

_GALLERIES = frozenset({"wp-block-gallery", "gallery", "kg-gallery-card", "tiled-gallery"})
PER_ROW = 3


def convert_gallery(element: Element, _post: Conversion) -> Replacement:
    if not element.has_class(_GALLERIES) or _count_images(element) < 2:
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


# Outlook for Windows knows no max-width, and heeds only the `width` attribute. We fetch no image,
# so its size comes from the markup, from its bytes if we have them, or from its name.

COLUMN = 536  # pixels
FONT_SIZE = 18
LINE_HEIGHT = 32
_INDENTS = {"ul": 26, "ol": 26, "dd": 40, "blockquote": 23, "callout": 36}
_LENGTH = re.compile(r"(\d{1,5}(?:\.\d{1,20})?)\s*(px|%|r?em|ex|pt|)")
_IN_THE_NAME = re.compile(r"[-_/](\d{2,4})x\d{2,4}[./]|[?&](?:w|width)=(\d{2,4})\b|/w(\d{3,4})/")
_SMALL = re.compile(r"badge|shields\.io|emoji|smiley|smilies|\bicons?\b|favicon|latex|codecogs")


def fit(parent: Element, post: Conversion, column: int = COLUMN) -> None:
    filled = [child for child in parent.children if not is_blank(child)]
    for index, child in enumerate(filled):
        if isinstance(child, str):
            continue
        if child.tag == "img":
            following = filled[index + 1 : index + 2]
            mid_sentence = index > 0 and any(isinstance(node, str) for node in following)
            _fit_image(child, post, column, mid_sentence)
        elif child.tag in ("td", "th"):
            fit(child, post, max(column // len(filled) - 8, 40))
        else:
            indent = _INDENTS.get(child.look) or _INDENTS.get(child.tag, 0)
            fit(child, post, max(column - indent, 40))


def _fit_image(image: Element, post: Conversion, column: int, mid_sentence: bool) -> None:
    styles, source = image.styles(), image.get("src")
    width = _pixels(styles.get("width", ""), column) or _pixels(image.get("width"), column)
    height = _pixels(styles.get("height", ""), 0) or _pixels(image.get("height"), 0)
    if image.has_class({"emoji", "wp-smiley"}):  # its attributes may give the size of its file
        is_meant = "height" in styles or height <= LINE_HEIGHT
        width, height = 0, height if height and is_meant else FONT_SIZE
    if not height and (highest := _pixels(styles.get("max-height", ""), 0)) <= LINE_HEIGHT:
        height = highest  # hardly any picture is lower still
    most = min(_pixels(styles.get("max-width", ""), column) or column, column)
    natural = 0 if width else _natural_width(image, post)
    is_small = mid_sentence or _SMALL.search(" ".join([source[:500], *image.classes]))
    given = styles.get("width") or image.get("width")

    image.attrs = {"src": source, "alt": image.get("alt")}
    if given.endswith("%"):  # of a column that is narrower on a phone
        image.attrs["share"] = given
    is_low = 0 < height <= max(column // 4, LINE_HEIGHT)  # so it will hardly be too wide
    if is_low and not width:
        image.attrs["height"] = str(height)
    elif width or natural:
        image.attrs["width"] = str(min(width or natural, most))
    elif not is_small:
        # Most likely a photograph. Other clients heed the class, and show it at its own size.
        image.attrs["width"], image.look = str(most), "natural"


def _pixels(length: str, column: int) -> int:
    found = _LENGTH.fullmatch(length)
    if not found:
        return 0
    units = {"%": column / 100, "em": FONT_SIZE, "rem": FONT_SIZE, "ex": FONT_SIZE / 2, "pt": 4 / 3}
    return round(float(found[1]) * units.get(found[2], 1))


def _natural_width(image: Element, post: Conversion) -> int:
    source = image.get("src")
    picture = post.pictures.get(source)
    file = io.BytesIO(picture.data) if picture else _static_file(source)
    if file:
        import imagesize

        with suppress(OSError, ValueError):
            if (width := imagesize.get(file)[0]) > 0:
                return int(width)
    named = _IN_THE_NAME.search(source[:500])
    in_the_name = next(filter(None, named.groups())) if named else ""
    return _pixels(image.get("data-width") or in_the_name, 0)


def _static_file(url: str) -> str | None:
    """The file in the host's static folder that a URL names."""
    app = state.current().app
    if not app.static_folder:
        return None
    prefix = urls.absolute(f"{app.static_url_path}/")
    name = unquote(url.removeprefix(prefix).partition("?")[0].partition("#")[0])
    is_bitmap = name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp"))
    return safe_join(app.static_folder, name) if url.startswith(prefix) and is_bitmap else None
