"""What the page does not show: hidden elements, and the controls of engines' widgets."""

import re
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from .conversion import Conversion
from .tree import Element, Replacement

MAX_RULES = 100

_TAGS = frozenset(
    "base datalist head link meta noembed noframes param rp style template track".split()
)
_CLASSES = frozenset(
    "hidden d-none is-hidden invisible sr-only visually-hidden visuallyhidden screen-reader-text"
    " only-dark dark-only".split()
)
_CONTROLS = frozenset(
    "ql-ui copybtn copy-button copy-code md-clipboard kg-toggle-card-icon kg-file-card-icon"
    " kg-audio-thumbnail kg-video-overlay kg-video-player-container lightbox-trigger"
    " MathJax_Preview".split()
)
# Tailwind's and Bootstrap's classes that show a hidden element on wider screens.
_SHOWN_WHEN_WIDER = re.compile(
    r"(sm|md|lg|xl):(block|flex|grid|inline|table)|d-(sm|md|lg|xl)-(?!none)"
)
_FOR_DARK_PAGES = ("#only-dark", "#gh-dark-mode-only")
_CSS_TOKEN = re.compile(r"/\*.*?(?:\*/|\Z)|[{}]|[^{}/]+|/", re.DOTALL)
_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*([\w-]+)", re.IGNORECASE)


def convert(element: Element, _post: Conversion) -> Replacement:
    return [] if is_hidden(element) or element.has_class(_CONTROLS) else None


def is_hidden(element: Element) -> bool:
    if element.tag in _TAGS or _is_hidden_by_attribute(element):
        return True
    if element.has_class(_CLASSES):
        return not any(map(_SHOWN_WHEN_WIDER.match, element.classes))
    return False


def _is_hidden_by_attribute(element: Element) -> bool:
    attrs = element.attrs
    if element.tag == "dialog":
        return "open" not in attrs
    if not attrs:
        return False
    styles = element.styles()
    if "hidden" in attrs or styles.get("display") == "none":
        return True
    if styles.get("visibility") in ("hidden", "collapse"):
        return element.tag not in ("img", "iframe")  # which lazy loaders hide until they load
    if element.tag == "input":
        return element.get("type").lower() == "hidden"
    return element.tag == "img" and element.get("src").endswith(_FOR_DARK_PAGES)


def mark_hidden_by_style_sheets(document: LexborHTMLParser) -> None:
    """Heed a post's own <style>. In doubt, a rule that shows an element beats one that hides it."""
    css = "".join(sheet.text() for sheet in document.css("style"))
    hiding, showing = _display_rules(css)
    if not hiding:
        return
    hidden = {}
    for selector in hiding[:MAX_RULES]:
        with suppress(SelectolaxError):
            hidden.update({node.mem_id: node for node in document.css(selector)})
    for selector in showing[:MAX_RULES]:
        with suppress(SelectolaxError):
            for node in document.css(selector):
                hidden.pop(node.mem_id, None)
    for node in hidden.values():
        if not _DISPLAY.search(node.attributes.get("style") or ""):
            node.attrs["hidden"] = ""


def _display_rules(css: str) -> tuple[list[str], list[str]]:
    """The selectors that always hide, and those that ever show."""
    hiding: list[str] = []
    showing: list[str] = []
    headers: list[str] = []  # of the open blocks: a selector, perhaps within an @media
    text: list[str] = []
    for token in _CSS_TOKEN.findall(css):
        if token == "{":
            headers.append("".join(text).strip()[:500])
            text = []
        elif token == "}" and headers:
            selector, display = headers.pop(), _DISPLAY.search("".join(text))
            if display and display[1].lower() != "none":
                showing.append(selector)
            elif display and not headers:
                hiding.append(selector)
            text = []
        elif not token.startswith("/*"):
            text.append(token)
    return hiding, showing
