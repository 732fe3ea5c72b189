"""A `width` for each image. Outlook for Windows knows no max-width, and heeds only that attribute.

We fetch no image. Its size comes from the markup, from its bytes if we have them, or from its name.
"""

import io
import re
from contextlib import suppress
from urllib.parse import unquote

from werkzeug.security import safe_join

from ... import state, urls
from .conversion import Conversion
from .tree import Element, is_blank

COLUMN = 536  # pixels
FONT_SIZE = 18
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
    if image.has_class({"emoji", "wp-smiley"}) and not width:
        height = height or FONT_SIZE
    most = min(_pixels(styles.get("max-width", ""), column) or column, column)
    natural = 0 if width else _natural_width(image, post)
    is_small = mid_sentence or _SMALL.search(" ".join([source[:500], *image.classes]))
    given = styles.get("width") or image.get("width")

    image.attrs = {"src": source, "alt": image.get("alt")}
    if given.endswith("%"):  # of a column that is narrower on a phone
        image.attrs["share"] = given
    if not width and 0 < height <= column // 4:  # so low that it will hardly be too wide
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
