"""What the page does not show: hidden elements, and the controls of engines' widgets."""

import re

from .conversion import Conversion
from .tree import Element, Replacement

_TAGS = frozenset(
    "base datalist head link meta noembed noframes param rp style template track".split()
)
_CLASSES = frozenset(
    "hidden hide d-none sm:hidden md:hidden lg:hidden d-md-none d-lg-none"
    " is-hidden invisible sr-only visually-hidden visuallyhidden screen-reader-text"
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
_OFF_SCREEN = re.compile(r"-\d{4}")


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
    if styles.get("position") == "absolute" and _OFF_SCREEN.match(styles.get("left", "")):
        return True
    if styles.get("overflow") == "hidden" and styles.get("height") in ("0", "0px"):
        return not any(name.startswith("padding") for name in styles)  # as a video's frame has
    if element.tag == "input":
        return element.get("type").lower() == "hidden"
    return element.tag == "img" and element.get("src").endswith(_FOR_DARK_PAGES)
