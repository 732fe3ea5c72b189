"""Formulas: KaTeX's, MathJax's, MathML, and TeX that the page's script would typeset."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from math_core import LatexError

from ...i18n import gettext as _
from . import mathml, parsing
from .conversion import Conversion
from .tree import Element, Node, Replacement, is_blank

_TAGS = frozenset({"math", "mjx-container"})
_DISPLAYED = frozenset({"katex-display", "MathJax_Display", "MathJax_SVG_Display", "MJXc-display"})
_CLASSES = _DISPLAYED | {"katex", "ql-formula", "MathJax", "MathJax_SVG", "MathJax_CHTML"}

MAX_FORMULAS = 5_000  # in a post. An email has no room for more
MAX_COMMANDS = 500  # and braces, in one. The parser would overflow its stack on deep nesting

# What MathJax knows and the parser does not, with the same thing in other words.
_SYNONYMS = {
    r"% <!\[CDATA\[|%\]\]>|^latex ": " ",  # kramdown's and WordPress's
    r"(\\(?:begin|end))\{split\}": r"\1{aligned}",
    r"(\\(?:begin|end))\{eqnarray": r"\1{align",
    r"(?<!\\)%": r"\\%",  # a comment would have ended with a line break
    r"\\[mh]box\b": r"\\text",
    r"\\(?:text)?color\{#\w+\}|\\(?:tiny|small|(?:script|footnote|normal)size|[lL]arge)\b": " ",
    r"\s": " ",
}
_TEXT = re.compile(r"(\\text(?:bf|it|rm|tt|sf)?\{)([^{}]*)\}")
_DEFINITION = re.compile(r"\\(?:\w*command|[gex]?def|let|DeclareMath\w+)(?![a-z])\W*(\w*)")
_COMMAND = re.compile(r"\\([A-Za-z]+)")


def convert(element: Element, post: Conversion) -> Replacement:
    if _is_source(element):
        return [_shown(_from_tex(element.text(), post), "display" in element.get("type"), post)]
    if not _is_formula(element):
        _drop_copies_of_sources(element)
        return None
    math = element if element.tag == "math" else element.find("math")
    displayed = element.has_class(_DISPLAYED) or element.get("display") in ("block", "true")
    formula = mathml.convert(math) if math else None
    if formula is None and (tex := _tex_of(element, math)):
        formula = _from_tex(tex, post)
    return [_shown(formula, displayed, post)]


def _shown(formula: Element | None, displayed: bool, post: Conversion) -> Element:
    formula = formula or post.stand_in("A formula", _("[formula on the site]"))
    return Element("div", [formula], look="formula") if displayed else formula


def _from_tex(tex: str, post: Conversion) -> Element | None:
    post.formulas += 1
    # A post's own macro is never expanded, since it could nest without end.
    defined = _DEFINITION.findall(tex)
    post.macros.update(defined)
    if defined or not post.macros.isdisjoint(_COMMAND.findall(tex)):
        return None
    if tex.count("{") + tex.count("\\") > MAX_COMMANDS:
        return None
    tex = re.sub(r"(?<!\\)%.*\n", "", tex)  # a comment ends with its line
    for pattern, synonym in _SYNONYMS.items():
        tex = re.sub(pattern, synonym, tex)
    tex = _TEXT.sub(_as_mathjax_reads_it, tex)
    if r"\begin" not in tex and re.search(r"\\\\|\\tag\b", tex):  # several lines, or a number
        tex = r"\begin{gather*}" + tex + r"\end{gather*}"
    try:
        markup = post.tex_parser.convert_with_global_state(tex, displaystyle=True)
    except LatexError:
        return None
    if "(??)" in markup:  # the number of an equation that comes later
        return None
    root, is_whole = parsing.parse(markup)
    math = root.find("math")
    return mathml.convert(math) if math and is_whole else None


def _as_mathjax_reads_it(text: re.Match[str]) -> str:
    """Within words, `_` is a character, and dollar signs lead back into mathematics."""
    pieces = text[2].split("$")
    pieces[::2] = [text[1] + re.sub(r"(?<!\\)_", r"\\_", words) + "}" for words in pieces[::2]]
    return "{" + " ".join(pieces) + "}"


def _is_formula(element: Element) -> bool:
    return element.tag in _TAGS or element.has_class(_CLASSES)


def _is_source(element: Element) -> bool:
    return element.tag == "script" and element.get("type").startswith("math/tex")


def _drop_copies_of_sources(parent: Element) -> None:
    """MathJax 2 puts what it has typeset just before the script that holds the TeX."""
    if not any(map(_is_source, parent.elements("script"))):
        return
    for child, following in pairwise(each for each in parent.children if not is_blank(each)):
        if isinstance(child, str) or isinstance(following, str):
            continue
        if _is_formula(child) and _is_source(following):
            child.tag, child.children, child.classes = "span", [], frozenset()


def _tex_of(element: Element, math: Element | None) -> str:
    for annotation in element.find_all("annotation"):
        if "tex" in annotation.get("encoding").lower():
            return annotation.text().strip()
    return (
        element.get("data-value") or element.get("data-latex") or (math or element).get("alttext")
    )


# TeX in a post's own text.

_CODE = frozenset({"pre", "code", "kbd", "samp"})
_ENVIRONMENT = r"(?:equation|align|aligned|gather|multline|eqnarray|cases|[pbvB]?matrix)\*?"
# No formula holds its own opening sign, so a search for an end that is not there stops early.
_TEX = re.compile(
    rf"""(?<!\\)\$\$(?P<two_dollars>(?:\\.|[^$\\]|\$(?!\$))++)\$\$
      | \\\[(?P<brackets>(?:\\[^][]|[^\\])++)\\\]
      | \\\((?P<parentheses>(?:\\[^()]|[^\\])++)\\\)
      | (?P<environment>\\begin\{{(?P<name>{_ENVIRONMENT})\}}(?:(?!\\(?:begin|end)\{{(?P=name)\}}).)++\\end\{{(?P=name)\}})
      | (?<![\\$])\$(?P<dollar>(?:\\.|[^$\\])++)\$
    """,
    re.DOTALL | re.VERBOSE,
)
_SURELY_TEX = re.compile(r"\\[A-Za-z$]|[\w)}\]]\^[\w{(+*'-]|_\{")
_UNFINISHED = re.compile(r"^\s*[)=]|^\s+[-+]\s|[-–—+=^(]\s*$")
_OPERATOR = re.compile(r"[=<>+|^]|\b[A-Za-z][_(]")
_WORD_AMONG_OTHERS = re.compile(r"(?:^|\s)[^\W\d_]{2,}[,.;:]?\s|\s\(?[^\W\d_]{2,}$|[\u2e80-\ud7af]")
_TWO_WORDS = re.compile(r"[a-z]{3} [a-z]{3}")
_STARTS_A_NAME = re.compile(r"(?!(?:th|st|nd|rd|s)\b)[A-Za-z0-9_{(]")  # or a price
_LEFT_OVER = re.compile(r"\\begin\{|\\[a-z]{3,}\{[^$]{1,200}\$|\$\\[a-z]{2}|\$\$[a-z\\]|\\\)|\\\]")


def convert_tex(element: Element, post: Conversion) -> None:
    """A formula may run over line breaks, as MathJax lets it."""
    children: list[Node] = []
    for is_text, nodes in groupby(element.children, _is_text_or_break):
        if is_text:
            children += _with_formulas(list(nodes), post)
            continue
        for child in nodes:
            assert isinstance(child, Element)
            if child.tag not in _CODE and child.as_text is None:
                convert_tex(child, post)
            children.append(child)
    element.children = children


def _is_text_or_break(node: Node) -> bool:
    return isinstance(node, str) or node.tag == "br"


def _with_formulas(nodes: list[Node], post: Conversion) -> Iterator[Node]:
    text = "".join(node if isinstance(node, str) else "\0" for node in nodes)  # which HTML lacks
    if "$" not in text and "\\" not in text:
        yield from nodes
        return
    done = position = 0
    while post.formulas < MAX_FORMULAS and (found := _TEX.search(text, position)):
        kind = next(name for name, value in found.groupdict().items() if value)
        tex = found[kind].replace("\0", "\n")
        if "dollar" in kind and not _is_tex(tex, kind, found):
            position = found.start() + 1
            continue
        yield from _as_it_is(text[done : found.start()], post)
        yield _shown(_from_tex(tex, post), kind not in ("dollar", "parentheses"), post)
        done = position = found.end()
    yield from _as_it_is(text[done:], post)


def _is_tex(text: str, kind: str, found: re.Match[str]) -> bool:
    """Or else its dollar signs belong to prices, or to a program's variables."""
    is_sure = bool(_SURELY_TEX.search(text))
    is_a_letter = len(text.strip()) == 1 and text.strip().isalpha()
    before = found.string[found.start() - 1 : found.start()]
    ends_a_word = before.isascii() and before.isalnum()  # as in US$ or 5$
    if ends_a_word or _STARTS_A_NAME.match(found.string, found.end()):
        return (is_sure or (is_a_letter and text.islower())) and text == text.strip()
    if is_sure or is_a_letter:
        return True
    has_an_operator = bool(_OPERATOR.search(text))
    has_a_word = bool(_WORD_AMONG_OTHERS.search(text))
    if kind == "dollar" and text != text.strip():
        is_one_piece = "\n" not in text and not text[0].isdecimal()
        return is_one_piece and has_an_operator and not has_a_word and not _UNFINISHED.search(text)
    if re.match(r"[\d)]", text) or found.string.startswith("$", found.end()):  # as after a price
        return not has_a_word and not _UNFINISHED.search(text)
    return (has_an_operator or not has_a_word) and not _TWO_WORDS.search(text)


def _as_it_is(text: str, post: Conversion) -> Iterator[Node]:
    if _LEFT_OVER.search(text):
        post.warn("A formula is shown as its TeX source, since markup or a lost sign breaks it up.")
    first, *others = text.split("\0")
    yield first
    for line in others:
        yield from (Element("br"), line)
