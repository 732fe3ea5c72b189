"""What the page does not show: hidden elements, and the controls of engines' widgets."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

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


# Heeding a post's own <style>, as far as it hides things.

_CSS_TOKEN = re.compile(r"/\*.*?(?:\*/|\Z)|[{};]|[^{};/]+|/", re.DOTALL)
_SETS_VISIBILITY = re.compile(r"\s*(?:display|visibility)\s*:\s*([\w-]+)", re.IGNORECASE)
_ALWAYS = re.compile(r"@media\s+(screen|all)", re.IGNORECASE)
_COMBINATOR = re.compile(r"\s*[>+~]\s*|\s+")
_COSTLY = re.compile(r"[~(]")


class _Rule(NamedTuple):
    weight: tuple[int, ...]  # which of two rules wins
    selector: str
    hides: bool


def mark_by_style_sheets(document: LexborHTMLParser, most_rules: int) -> None:
    css = "".join(sheet.text() for sheet in document.css("style"))
    rules = list(_rules(css))
    # Without all the rules that show, one that hides could hide too much.
    if not any(rule.hides for rule in rules) or len(rules) > most_rules:
        return
    hidden: dict[int, LexborNode] = {}
    for rule in sorted(rules, key=lambda rule: rule.weight):
        with suppress(SelectolaxError):
            for node in document.css(rule.selector):
                if rule.hides:
                    hidden[node.mem_id] = node
                else:
                    hidden.pop(node.mem_id, None)
    for node in hidden.values():
        if "display" not in (node.attributes.get("style") or ""):
            node.attrs["hidden"] = ""


def _rules(css: str) -> Iterator[_Rule]:
    """In doubt, an element is shown: so a rule that hides counts only if it always applies."""
    for headers, declaration in _declarations(css):
        found = _SETS_VISIBILITY.match(declaration)
        if not found:
            continue
        hides = found[1].lower() in ("none", "hidden")
        if hides and not all(map(_ALWAYS.fullmatch, headers[:-1])):
            continue
        for selector in map(str.strip, headers[-1].split(",")):
            parts = _COMBINATOR.split(selector)
            weight = ("!important" in declaration, selector.count("#"), selector.count("."))
            if len(parts) <= 2 and not _COSTLY.search(selector):
                yield _Rule(weight, selector, hides)
            elif not hides:  # matching it could take for ever, so take all that it might match
                yield _Rule(weight, parts[-1].partition(":")[0], hides)


def _declarations(css: str) -> Iterator[tuple[list[str], str]]:
    """Each with the headers of its blocks: a selector, perhaps within an @media."""
    headers: list[str] = []
    pieces: list[str] = []
    for token in _CSS_TOKEN.findall(css):
        if token not in ("{", "}", ";"):
            pieces += [] if token.startswith("/*") else [token]
            continue
        text, pieces = "".join(pieces).strip()[:500], []
        if token == "{":
            headers.append(text)
        elif 0 < len(headers) < 5:
            yield headers, text
        if token == "}" and headers:
            headers.pop()
