"""Where each image comes from: one absolute address, or a picture that travels with the email."""

import base64
import hashlib
import re
from urllib.parse import unquote, urlsplit

from ...i18n import gettext as _
from ...values import Attachment
from .conversion import Conversion, resolve
from .tree import Element, Replacement, decoration, is_blank

# Which of an image's many addresses to mail: lazy loaders', `srcset`'s and `<picture>`'s.

BEST_WIDTH = 1072  # twice the column, for sharp screens

_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-echo")
_SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_CANDIDATE = re.compile(r"[\s,]*+(\S+?)(?:,(?=\s|$)|\s+([\d.]{1,9})([wx])\s*(?:,|$)|\s*$|\s+,)")
_PLACEHOLDER = re.compile(
    r"^data:.{0,400}$|\b(blank|spacer|placeholder|transparent|lazy|1x1|loading)[^/]{0,20}$"
)
_BACKGROUND = re.compile(r"""background(?:-image)?\s*:[^;(]{0,50}url\(\s*["']?([^"')]+)""", re.I)
_CAN_HAVE_A_BACKGROUND = frozenset({"div", "section", "figure", "header"})
_NOT_EVERYWHERE = {
    "webp": "WebP",
    "avif": "AVIF",
    "svg": "SVG",
    "svgz": "SVG",
    "jxl": "JPEG XL",
    "heic": "HEIC",
    "heif": "HEIC",
    "tif": "TIFF",
    "tiff": "TIFF",
}
# How image services are asked for another format than the file's own.
_CONVERTED_TO = re.compile(r"[?&,/](?:format[=/]|fm=|f_)(webp|avif|jpe?g|png|gif)\b")


def choose_source(element: Element, _post: Conversion) -> Replacement:
    if element.tag == "noscript":  # the page shows none of it, but a script shows its pictures
        return list(element.find_all("img"))
    if element.tag == "picture":
        return _from_picture(element)
    if element.tag == "img":
        _choose(element, [])
    elif element.tag in _CAN_HAVE_A_BACKGROUND:
        styled = _BACKGROUND.search(element.get("style"))
        background = element.get("data-bg") or (styled and styled[1])
        if background and not element.find("img"):
            element.children.insert(0, Element("div", [decoration(background)]))
    _drop_lazy_twins(element)
    return None


def shows_everywhere(url: str) -> bool:
    return unshown_format(url) is None


def unshown_format(url: str) -> str | None:
    """The name of its format, if some mail clients lack it: Outlook shows no WebP, Gmail no SVG."""
    if converted := _CONVERTED_TO.search(url.lower()):
        return _NOT_EVERYWHERE.get(converted[1])
    try:
        return _NOT_EVERYWHERE.get(urlsplit(url).path.lower().rpartition(".")[2])
    except ValueError:
        return None


def _from_picture(picture: Element) -> Replacement:
    for_all_screens = [
        source
        for source in picture.find_all("source")
        if "dark" not in source.get("media")
        and source.get("type")[6:] in ("", "jpeg", "png", "gif")
    ]
    image = picture.find("img")
    if image is None:
        return picture.children
    _choose(image, for_all_screens)
    return [image]


def _choose(image: Element, sources: list[Element]) -> None:
    lazy = [url for url in map(image.get, _LAZY_SOURCES) if url]
    given = image.get("src")
    is_real = bool(given) and not lazy and not _PLACEHOLDER.search(given[:500])
    in_sets = [best for each in (image, *sources) if (best := _best_in_set(each))]
    widths = dict(in_sets)
    urls = [*lazy, *([given] if is_real else []), *widths, given]
    usable = [url for url in urls[:-1] if shows_everywhere(url)]
    chosen = (usable or urls)[0]
    for name in (*_LAZY_SOURCES, *_SOURCE_SETS):
        image.attrs.pop(name, None)
    image.attrs["src"] = chosen
    if lazy and image.get("width") == "1":  # that was the placeholder's size
        image.attrs["width"] = image.attrs["height"] = ""
    if widths.get(chosen):
        image.attrs["data-width"] = str(widths[chosen])


def _best_in_set(element: Element) -> tuple[str, int] | None:
    """The narrowest candidate that is wide enough, or else the widest. With its width, or 0."""
    source_set = next(filter(None, map(element.get, _SOURCE_SETS)), "")[:5000]
    widths = {
        url: int(size) if unit == "w" and size.isdecimal() else 0
        for url, size, unit in _CANDIDATE.findall(source_set)
        if not url.startswith("data:")
    }
    by_width = sorted(widths.items(), key=lambda candidate: candidate[1])
    wide_enough = [candidate for candidate in by_width if candidate[1] >= BEST_WIDTH]
    return next(iter(wide_enough or by_width[-1:]), None)


def _drop_lazy_twins(parent: Element) -> None:
    """A lazy loader writes each image twice: for its script, and beside that in a <noscript>."""
    if not parent.elements("noscript"):
        return
    filled = [child for child in parent.children if not is_blank(child)]
    for index, noscript in enumerate(filled):
        if isinstance(noscript, Element) and noscript.tag == "noscript":
            real = noscript.find("img")
            neighbours = filled[max(index - 1, 0) : index + 2]
            images = (_image_in(each) for each in neighbours if each is not noscript)
            twin = real and next((each for each in images if each and _is_twin(each, real)), None)
            if real and twin:
                twin.attrs, noscript.children = dict(real.attrs), []
                twin.classes = frozenset()


def _image_in(node: Element | str) -> Element | None:
    if isinstance(node, str) or node.tag == "noscript":
        return None
    return node if node.tag == "img" else node.find("img")


def _is_twin(image: Element, real: Element) -> bool:
    addresses = [url for url in map(image.get, _LAZY_SOURCES) if url]
    if real.get("src") in (*addresses, image.get("src")):
        return True
    is_lazy = addresses or not image.get("src") or _PLACEHOLDER.search(image.get("src")[:500])
    return bool(is_lazy or image.get("alt")) and image.get("alt") in ("", real.get("alt"))


# The chosen address is made absolute, and a pasted image is attached.

MAX_PICTURES = 50
MAX_PICTURE_BYTES = 1_000_000  # of all that are pasted into one post

_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}
_SIZE = re.compile(r"-\d+x\d+(?=\.)|/size/w\d+|[?&](?:w|h|q|width|height|resize|fit)=[^&]*")
_DATA = re.compile(r"data:[^,]{0,100};base64,(.*)", re.DOTALL | re.IGNORECASE)


def convert(image: Element, post: Conversion) -> Replacement:
    if image.tag != "img":
        return None
    if image.get("width") in ("0", "1") and image.get("height") in ("0", "1"):
        return []  # a spacer, or somebody's tracking pixel
    given = image.get("src")
    if given[:5].lower() == "data:":
        source = _attach(given, post)
        what = "A pasted image that is too large, or is not a PNG, JPEG or GIF,"
    else:
        source = resolve(post.url, given)
        what = "An image with no web address"
    if source is None:
        return [post.stand_in(what, image.get("alt") or _("See the picture on the site"))]
    image.attrs["src"] = source
    if image.get("role") in ("presentation", "none") or image.get("aria-hidden") == "true":
        post.decorations.add(source)
    return None


def opening_image(root: Element) -> str:
    """The address of the first image, if no more than an introduction comes before it."""
    letters = 0
    for node in root.walk():
        if isinstance(node, str):
            letters += len(node)
        elif node.tag == "img":
            return node.get("src") if letters < 1000 else ""
    return ""


def identity(url: str) -> str:
    """What the sizes of one picture share: its address without the size in the name or query."""
    return _SIZE.sub("", url[:2000]).rstrip("?&")


def _attach(data_url: str, post: Conversion) -> str | None:
    found = _DATA.match(data_url)
    try:
        data = base64.b64decode(unquote(found[1]) + "==") if found else b""
    except ValueError:
        return None
    subtype = next((name for start, name in _SIGNATURES.items() if data.startswith(start)), None)
    name = hashlib.sha256(data).hexdigest()[:20]
    source = f"cid:{name}@post"
    if source in post.pictures:
        return source
    room = MAX_PICTURE_BYTES - sum(len(picture.data) for picture in post.pictures.values())
    if subtype is None or len(data) > room or len(post.pictures) == MAX_PICTURES:
        return None
    post.pictures[source] = Attachment(f"{name}.{subtype}", data, cid=f"{name}@post")
    return source
