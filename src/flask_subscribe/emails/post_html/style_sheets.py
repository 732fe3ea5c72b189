"""Heeding a post's own <style>, as far as it hides things."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_TOKEN = re.compile(r"/\*.*?(?:\*/|\Z)|[{};]|[^{};/]+|/", re.DOTALL)
_SETS_VISIBILITY = re.compile(r"\s*(?:display|visibility)\s*:\s*([\w-]+)", re.IGNORECASE)
_ALWAYS = re.compile(r"@media\s+(screen|all)", re.IGNORECASE)
_COMBINATOR = re.compile(r"\s*[>+~]\s*|\s+")
_COSTLY = re.compile(r"[~(]")


class _Rule(NamedTuple):
    weight: tuple[int, ...]  # which of two rules wins
    selector: str
    hides: bool


def mark_hidden(document: LexborHTMLParser, most_rules: int) -> None:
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
    for token in _TOKEN.findall(css):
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
