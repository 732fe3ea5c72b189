"""KaTeX, MathJax and MathML. A formula becomes a line of text, or else its TeX, or else a link."""

import re
from itertools import pairwise

from ...i18n import gettext as _
from . import mathml
from .conversion import Conversion
from .tree import Element, Replacement, is_blank

_TAGS = frozenset({"math", "mjx-container"})
_DISPLAYED = frozenset({"katex-display", "MathJax_Display", "MathJax_SVG_Display", "MJXc-display"})
_CLASSES = _DISPLAYED | {"katex", "ql-formula", "MathJax", "MathJax_SVG", "MathJax_CHTML"}
_RAW_TEX = re.compile(r"\\\)|\\\]|\$\$|\\begin\{|\$[^$\s]{0,20}[\\^_][^$]{1,200}\$")
_CODE = frozenset({"pre", "code", "script", "textarea"})

SHOWN_AS_TEX = "A formula is shown as its TeX source, since mail cannot typeset it."


def convert(element: Element, post: Conversion) -> Replacement:
    if _is_source(element):
        return [_as_tex(element.text(), "display" in element.get("type"), post)]
    if not _is_formula(element):
        _drop_copies_of_sources(element)
        return None
    math = element if element.tag == "math" else element.find("math")
    displayed = element.has_class(_DISPLAYED) or element.get("display") in ("block", "true")
    if math and (line := mathml.as_line(math)):
        return [Element("div" if displayed else "span", [line], look="formula")]
    if tex := _tex_of(element, math):
        return [_as_tex(tex, displayed, post)]
    return [post.stand_in("A formula", _("[formula on the site]"))]


def warn_of_raw_tex(element: Element, post: Conversion) -> None:
    """The page's script typesets it, while mail shows it as it was typed."""
    for child in element.children:
        if isinstance(child, str):
            if _RAW_TEX.search(child):
                post.warn(SHOWN_AS_TEX)
        elif child.tag not in _CODE:
            warn_of_raw_tex(child, post)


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


def _as_tex(tex: str, displayed: bool, post: Conversion) -> Element:
    post.warn(SHOWN_AS_TEX)
    tex = re.sub(r"% <!\[CDATA\[|%\]\]>", "", tex)  # kramdown wraps it so
    code = Element("code", [" ".join(tex.split())])
    return Element("div", [code], look="formula") if displayed else code
