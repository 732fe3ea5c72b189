"""What needs the page's style sheets or scripts. Each becomes a plain box, or a link."""

import re
from collections.abc import Iterator
from itertools import islice

from ...i18n import gettext as _
from .conversion import Conversion, resolve
from .tree import Element, Node, Replacement, decoration, is_blank, is_block, link

# WordPress's and Ghost's cards, whose markup means little without their style sheets.

_BUTTONS = frozenset({"wp-block-button__link", "wp-block-file__button", "kg-btn", "kg-cta-button"})
_FILE_PARTS = ("title", "caption", "filename", "filesize")
THUMBNAIL_WIDTH = 160


def convert_card(element: Element, post: Conversion) -> Replacement:
    classes = element.classes
    if not classes:
        return None
    if element.tag == "a" and element.has_class(_BUTTONS):
        element.classes = frozenset()
        return [Element("div", [element], look="button")]
    if "kg-bookmark-container" in classes:
        return [_bookmark(element)]
    if "kg-audio-card" in classes and (audio := element.find("audio")):
        audio.attrs["title"] = _words_in(element, "kg-audio-title")
        return [audio]
    if "kg-video-card" in classes and (video := element.find("video")):
        # Its own poster is a blank spacer.
        thumbnail = element.get("data-kg-custom-thumbnail") or element.get("data-kg-thumbnail")
        video.attrs["poster"] = thumbnail
    if "wp-block-embed__wrapper" in classes and not element.elements():
        url = element.words()
        if url.startswith(("http://", "https://")):
            return _stand_in_for_page(url, "", post, elsewhere=url)
    if "kg-file-card-container" in classes:
        parts = [_words_in(element, f"kg-file-card-{name}") for name in _FILE_PARTS]
        label = " · ".join(filter(None, parts)) or _("Download")
        return [Element("div", [link(element.get("href"), label)], look="embed")]
    return None


def _words_in(card: Element, name: str) -> str:
    part = card.find_class(name)
    return part.words() if part else ""


def _bookmark(card: Element) -> Element:
    url = card.get("href")
    title = link(url, _words_in(card, "kg-bookmark-title") or url)
    names = [_words_in(card, f"kg-bookmark-{name}") for name in ("author", "publisher")]
    parts: list[Node] = [
        Element("p", [title], look="callout-title"),
        Element("p", [_words_in(card, "kg-bookmark-description")]),
        Element("p", [" · ".join(filter(None, names))], look="aside"),
    ]
    thumbnail = card.find_class("kg-bookmark-thumbnail")
    if thumbnail and (image := thumbnail.find("img")):
        image.attrs |= {"width": str(THUMBNAIL_WIDTH), "role": "presentation"}
        parts.append(Element("div", [image]))
    return Element("div", parts, look="callout")


# Tabs, which mail cannot switch. Each is shown, under its label.


def convert_tabs(element: Element, _post: Conversion) -> Replacement:
    if "tabbed-set" not in element.classes:  # PyMdown's
        return None
    labels = (element.find_class("tabbed-labels") or element).elements("label")
    contents = [each for each in element.elements() if "tabbed-content" in each.classes]
    panels = (
        contents[0].elements() if "tabbed-alternate" in element.classes and contents else contents
    )
    if not labels or len(labels) != len(panels):
        return None
    boxes: list[Node] = []
    for label, panel in zip(labels, panels, strict=True):
        title = Element("p", label.children, look="callout-title")
        boxes.append(Element("div", [title, panel], look="callout"))
    return boxes


# Admonitions, asides and folded details. Each becomes a tinted box, with a bold title.

_CALLOUT_TAGS = frozenset({"aside", "details"})
_CALLOUT_CLASSES = frozenset(
    "admonition alert callout custom-block kg-callout-card kg-toggle-card markdown-alert notice"
    " sidebar topic note tip warning danger".split()
)
_CALLOUT_TITLES = frozenset(
    "admonition-title callout-title custom-block-title markdown-alert-title sidebar-title"
    " topic-title kg-toggle-heading-text".split()
)
_ON_ONE_LINE = frozenset({"kg-callout-emoji", "kg-callout-text"})
_CONTENTS = frozenset({"toc", "table-of-contents", "contents", "toctree-wrapper"})


def convert_callout(element: Element, _post: Conversion) -> Replacement:
    if element.tag == "nav" or element.has_class(_CONTENTS):
        element.look = "contents"
    elif element.tag == "summary" or element.has_class(_CALLOUT_TITLES):
        element.tag, element.look = "p", "callout-title"
    elif element.has_class(_ON_ONE_LINE):
        return [*element.children, " "]
    elif element.tag in _CALLOUT_TAGS or (
        element.tag in ("div", "section") and element.has_class(_CALLOUT_CLASSES)
    ):
        element.tag, element.look = "div", "callout"
    return None


# What mail cannot play, draw or run: video, frames, drawings, forms and scripts.

_YOUTUBE = re.compile(
    r"//(?:www\.|m\.)?(?:youtube(?:-nocookie)?\.com/(?:embed/|v/|shorts/|watch\?v=)|youtu\.be/)"
    r"(?!videoseries)([\w-]{11})(?![\w-])(?:.*?[?&](?:start|t)=(\d+))?"
)
_VIMEO = re.compile(r"//(?:player\.)?vimeo\.com/(?:video/)?(\d+)(?:.*?[?&]h=(\w+))?")
_STOCK_TITLES = frozenset({"youtube video player", "youtube video", "vimeo-player"})
_GIST = re.compile(r"(https://gist\.github\.com/[\w/-]+)\.js")
_DRAWS = re.compile(
    r"document\.write|Plotly\.|Bokeh\.|vegaEmbed|\bd3\.|asciinema|speakerdeck|new Animation\("
)
_TYPESETS = re.compile(r"mathjax|katex|renderMathIn|hljs\.", re.IGNORECASE)
_HELPERS = re.compile(r"polyfill|highlight|prism", re.IGNORECASE)  # by their address
_CONTROLS = frozenset({"button", "input", "select", "form"})
_PLAYER_PARTS = _CONTROLS | set("br canvas div i img label option path span svg".split())
_ICONS = re.compile(r"icon|^fa-|^bi-|feather|lucide")
_ICON_SIZES = frozenset(map(str, range(12, 33)))


def convert_embed(element: Element, post: Conversion) -> Replacement:
    if _is_a_player(element):
        return _interactive(post)
    if element.get("role") == "img" and element.get("aria-label") and _has_only_icons(element):
        return [element.get("aria-label")]
    if is_block(element):
        _find_icons_that_say_something(element)
    match element.tag:
        case "video" | "audio":
            return _media(element, post)
        case "iframe" | "embed" | "object" | "oembed":
            return _frame(element, post)
        case "svg":
            return _drawing(element, post)
        case "script":
            return _script(element, post)
        case "form":
            return [post.boxed_stand_in("A form", _("Open the form on the site"))]
        case "progress" | "meter" if element.get("value"):
            return [f"{element.get('value')}/{element.get('max') or 1}"]
        case "input" | "select" | "progress" | "meter":
            return [post.stand_in("A control", _("[on the site]"))]
        case "title":
            return []
        case "a":
            _label_an_icons_link(element, post)
        case "canvas":
            return _interactive(post)
        case "lite-youtube":
            url = f"https://youtu.be/{element.get('videoid')}"
            return _stand_in_for_page(url, element.get("title"), post)
    if "mermaid" in element.classes:
        return [post.boxed_stand_in("A diagram", _("See the picture on the site"))]
    is_custom = "-" in element.tag
    if is_custom and not element.words() and not element.find("img"):  # its script fills it
        return _interactive(post)
    return None


def _is_a_player(element: Element) -> bool:
    """A box of several controls and no words or picture beside them, such as a notebook's animation."""
    if element.tag != "div":
        return False
    nodes = list(islice(element.walk(), 200))
    parts = [node for node in nodes if isinstance(node, Element)]
    if len(nodes) == 200 or any(part.tag not in _PLAYER_PARTS for part in parts):
        return False
    controls = sum(part.tag in _CONTROLS for part in parts)
    is_only_a_form = controls > 0 and parts[0].tag == "form"
    return controls >= 3 and not is_only_a_form and not _has_content(element)


def _has_content(box: Element) -> bool:
    """Outside its controls and their labels."""
    if box.tag == "img":
        return bool(box.get("src")) and not box.get("src").startswith("data:")
    parts = (part for part in box.elements() if part.tag not in {*_CONTROLS, "label"})
    has_words = any(isinstance(child, str) and child.strip() for child in box.children)
    return has_words or any(map(_has_content, parts))


def _has_only_icons(element: Element) -> bool:
    return element.tag != "svg" and not element.words() and element.find("svg") is not None


def _find_icons_that_say_something(block: Element) -> None:
    """One in a sentence, alone in a cell, or in a row such as a rating's stars."""
    line = list(_words_and_icons(block))
    icons = [node for node in line if isinstance(node, Element)]
    has_words = len(icons) < len(line)
    fills_a_cell = block.tag == "td" and not block.words()
    for icon in icons:
        is_in_a_sentence = has_words and icon is not line[0]  # where it is only a bullet
        is_hidden = icon.get("aria-hidden") == "true"
        if len(icons) >= 2 or fills_a_cell or (is_in_a_sentence and not is_hidden):
            icon.look = "telling"


def _words_and_icons(element: Element) -> Iterator[Node]:
    """A link's or a button's icon has words or a label of its own."""
    for child in element.children:
        if isinstance(child, str):
            if child.strip():
                yield child
        elif child.tag == "svg":
            yield child
        elif not is_block(child) and child.tag not in ("a", "button"):
            yield from _words_and_icons(child)


def drop_repeated_stand_ins(parent: Element) -> None:
    """One chart may be several scripts, and one rating five drawings."""
    kept: list[Node] = []
    last = None
    for child in parent.children:
        if isinstance(child, Element):
            drop_repeated_stand_ins(child)
        if is_blank(child):
            kept.append(child)
            continue
        link_to = _stand_ins_link(child)
        if link_to is None or link_to != last:
            kept.append(child)
        last = link_to
    parent.children = kept


def _stand_ins_link(node: Node) -> tuple[str, str] | None:
    """Its address and its words."""
    if isinstance(node, Element) and node.look == "embed" and node.children:
        node = node.children[0]
    if isinstance(node, Element) and node.look == "stand-in":
        return node.get("href"), node.words()
    return None


def _label_an_icons_link(anchor: Element, post: Conversion) -> None:
    """Its icon will not be there to click."""
    url = resolve(post.url, anchor.get("href"))
    parts = anchor.elements()
    is_an_icon = len(parts) == 1 and (parts[0].tag == "i" or _is_an_icon(parts[0]))
    if url and is_an_icon and not anchor.words() and not anchor.find("img"):
        anchor.children = [anchor.get("aria-label") or anchor.get("title") or url.split("/")[2]]


def _interactive(post: Conversion, url: str | None = None) -> list[Node]:
    return [post.boxed_stand_in("Embedded content", _("Open the embedded content"), url)]


def _titled(label: str, title: str) -> str:
    return label if not title or title.lower() in _STOCK_TITLES else f"{label}: {title}"


def _video(url: str, title: str, poster: str, post: Conversion) -> list[Node]:
    box = post.boxed_stand_in("A video", "▶ " + _titled(_("Watch the video"), title), url)
    if not poster:
        return [box]
    return [Element("div", [link(url, decoration(poster))], look="poster"), box]


def _media(element: Element, post: Conversion) -> list[Node]:
    sources = (each.get("src") or each.get("data-src") for each in [element, *element.elements()])
    url = resolve(post.url, next(filter(None, sources), "")) or post.url
    if element.tag == "video":
        return _video(url, element.get("title"), element.get("poster"), post)
    label = _titled(_("Listen to the audio"), element.get("title"))
    return [post.boxed_stand_in("Audio", f"▶ {label}", url)]


def _frame(element: Element, post: Conversion) -> list[Node]:
    sources = map(element.get, ("data-src", "data-lazy-src", "src", "data", "url"))
    url = resolve(post.url, next(filter(None, sources), "")) or ""
    return _stand_in_for_page(
        url, element.get("title"), post, url if element.tag == "oembed" else ""
    )


def _stand_in_for_page(url: str, title: str, post: Conversion, elsewhere: str = "") -> list[Node]:
    """A frame's own address seldom works alone, so an unknown one leads `elsewhere`, or to the post."""
    if found := _YOUTUBE.search(url[:500]):
        start = f"&t={found[2]}" if found[2] else ""
        page = f"https://www.youtube.com/watch?v={found[1]}{start}"
        return _video(page, title, f"https://i.ytimg.com/vi/{found[1]}/hqdefault.jpg", post)
    if found := _VIMEO.search(url[:500]):
        return _video(
            "https://vimeo.com/" + "/".join(filter(None, found.groups())), title, "", post
        )
    label = _titled(_("Open the embedded content"), title)
    return [post.boxed_stand_in("Embedded content", label, elsewhere)]


def _drawing(svg: Element, post: Conversion) -> list[Node]:
    title = next(iter(svg.elements("title")), None)
    label = svg.get("aria-label") or (title.words() if title else "")
    if _is_an_icon(svg) and svg.look == "telling" and not label:
        return [post.stand_in("A drawing", _("[on the site]"))]
    if _is_an_icon(svg):
        return [label]
    if not label and all(part.tag in ("defs", "symbol") for part in svg.elements()):
        return []  # shapes for other drawings to use
    return [post.boxed_stand_in("A drawing", label or _("See the picture on the site"))]


def _is_an_icon(drawing: Element) -> bool:
    if any(map(_ICONS.search, drawing.classes)) or drawing.get("width") == "1em":
        return True
    sides = [drawing.get("width").removesuffix("px")] if drawing.get("width") else []
    sides = sides or drawing.get("viewBox").split()[2:]
    return bool(sides) and set(sides) <= _ICON_SIZES and not drawing.find("text")


def _script(script: Element, post: Conversion) -> list[Node]:
    if gist := _GIST.match(resolve(post.url, script.get("src")) or ""):
        return _interactive(post, gist[1])
    source = f"{script.get('src')} {script.get('type')} {script.text()}"
    if _DRAWS.search(source) or "widget-view" in script.get("type"):
        return _interactive(post)
    adds_nothing = _TYPESETS.search(source) or _HELPERS.search(script.get("src"))
    if "json" not in script.get("type") and not adds_nothing:
        post.warn("A script is left out. If it adds something to the page, the email lacks that.")
    return []
