"""KaTeX, MathJax and MathML. A formula becomes a line of text, or else its TeX, or else a link."""

import re
from itertools import pairwise

from ...i18n import gettext as _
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
    if math and (line := _as_line(math)):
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


# MathML as one line of text, such as (a + b)/2 or x². What could be misread is not attempted.

_RAISED = dict(zip("0123456789+-−=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ", strict=True))
_LOWERED = dict(zip("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", strict=True))
_PRIMES = frozenset("′″‴°∘")
_SPACED = frozenset("=≠≈≡<>≤≥+−-±×⋅·÷→←⇒⇔∈∉⊂⊆∝∼")
# Beside these, a fraction needs no brackets.
_LOOSE = frozenset("=≠≈≡<>≤≥+−-±→⇒⇔∈,.;")
_LOOSE_BEFORE, _LOOSE_AFTER = _LOOSE | {"", "(", "["}, _LOOSE | {"", ")", "]"}
_INVISIBLE = dict.fromkeys((0x2061, 0x2062, 0x2063, 0x2064, 0x200B), "")
_ROWS = frozenset({"math", "mrow", "mstyle", "mpadded", "semantics"})
_ONE_TERM = re.compile(r"[\d.]+|\w[₀-₉]*")


class _TooHard(Exception):
    pass


def _as_line(math: Element) -> str | None:
    try:
        return " ".join(_line(math).split())
    except _TooHard:
        return None


def _line(element: Element) -> str:
    if element.get("mathvariant") not in ("", "normal", "italic"):
        raise _TooHard  # a bold x is another thing than x
    match element.tag, element.elements():
        case "mi" | "mn" | "mo" | "mtext", []:
            return element.text().translate(_INVISIBLE)
        case "mspace", _:
            return " "
        case "annotation" | "annotation-xml", _:
            return ""
        case tag, parts if tag in _ROWS:
            return _row(parts)
        case "mfrac", [top, bottom] if not element.get("linethickness").startswith("0"):
            return f"{_term(_line(top))}/{_term(_line(bottom))}"
        case "msqrt", parts:
            return f"√({_row(parts)})"
        case "msup", [base, raised]:
            return _base(base) + _script(raised, "^", _RAISED)
        case "msub", [base, lowered]:
            return _base(base) + _script(lowered, "_", _LOWERED)
        case "msubsup", [base, lowered, raised]:
            return _base(base) + _script(lowered, "_", _LOWERED) + _script(raised, "^", _RAISED)
    raise _TooHard


def _row(parts: list[Element]) -> str:
    shown = [(part, piece) for part in parts if (piece := _line(part))]
    pieces = ["", *(piece for _part, piece in shown), ""]
    written = []
    for index, (part, piece) in enumerate(shown):
        before, after = pieces[index], pieces[index + 2]
        if before[-1:].isdecimal() and piece[0].isdecimal():
            raise _TooHard  # two numbers side by side would run into one
        if part.tag == "mo" and piece in _SPACED and before not in _LOOSE_BEFORE:
            piece = f" {piece} "
        elif piece == ",":
            piece = "," if before.isdecimal() and after.isdecimal() else ", "
        elif _is_fraction(part) and not (before in _LOOSE_BEFORE and after in _LOOSE_AFTER):
            piece = f"({piece})"
        elif _is_a_name(part):
            piece = (
                (" " if before[-1:].isalnum() else "")
                + piece
                + (" " if after[:1].isalnum() else "")
            )
        written.append(piece)
    return "".join(written)


def _is_a_name(element: Element) -> bool:
    """Such as sin or log₂, which must stand apart from the letters around it."""
    parts = element.elements()
    if not parts:
        return len(element.words()) > 1 and element.words().isalpha()
    is_one_thing = element.tag.startswith("msu") or not any(map(_is_visible, parts[1:]))
    return is_one_thing and _is_a_name(parts[0])


def _is_visible(element: Element) -> bool:
    return bool(element.words().translate(_INVISIBLE))


def _is_fraction(element: Element) -> bool:
    if element.tag in _ROWS:
        return any(map(_is_fraction, element.elements()))
    return element.tag == "mfrac"


def _term(text: str) -> str:
    text = text.strip()
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _base(base: Element) -> str:
    text = _line(base).strip()
    is_one_sign = base.tag in ("mi", "mn", "mo", "mtext") or (text.isalpha() and _is_a_name(base))
    return text if is_one_sign or not text else _term(text)


def _script(script: Element, sign: str, small: dict[str, str]) -> str:
    text = re.sub(r" (?=\W)|(?<=\W) ", "", " ".join(_line(script).split()))
    if set(text) <= _PRIMES:
        return text.replace("∘", "°")
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return f"{sign}({text})"  # always in brackets, since x_ij could be read as x_i times j
