"""MathML as one line of text, such as (a + b)/2 or x². What could be misread is not attempted."""

import re

from .tree import Element

_RAISED = dict(zip("0123456789+-−=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ", strict=True))
_LOWERED = dict(zip("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", strict=True))
_PRIMES = frozenset("′″‴°∘")
_SPACED = frozenset("=≠≈≡<>≤≥+−-±×⋅·÷→←⇒⇔∈∉⊂⊆∝∼")
# Beside these, a fraction needs no brackets.
_LOOSE = frozenset("=≠≈≡<>≤≥+−-±→⇒⇔∈,.;()[]")
_INVISIBLE = {0x2061: " ", 0x2062: "", 0x2063: "", 0x2064: " ", 0x200B: ""}
_ROWS = frozenset({"math", "mrow", "mstyle", "mpadded", "semantics"})
_ONE_TERM = re.compile(r"[\d.]+|\w[₀-₉]*")


class _TooHard(Exception):
    pass


def as_line(math: Element) -> str | None:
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
    pieces = [_line(part) for part in parts]
    written = []
    for index, (part, piece) in enumerate(zip(parts, pieces, strict=True)):
        before = pieces[index - 1] if index else ""
        neighbours = {before, *pieces[index + 1 : index + 2]} - {""}
        if part.tag == "mo" and piece in _SPACED and before and before not in _LOOSE:
            piece = f" {piece} "
        elif piece == ",":
            piece = ", " if index and parts[index - 1].tag != "mn" else ","
        elif _is_fraction(part) and not neighbours <= _LOOSE:
            piece = f"({piece})"
        written.append(piece)
    return "".join(written)


def _is_fraction(element: Element) -> bool:
    if element.tag in _ROWS:
        return any(map(_is_fraction, element.elements()))
    return element.tag == "mfrac"


def _term(text: str) -> str:
    text = text.strip()
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _base(base: Element) -> str:
    text = _line(base).strip()
    return text if base.tag in ("mi", "mn", "mo", "mtext") or not text else _term(text)


def _script(script: Element, sign: str, small: dict[str, str]) -> str:
    text = "".join(_line(script).split())
    if set(text) <= _PRIMES:
        return text.replace("∘", "°")
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return f"{sign}({text})"  # always in brackets, since x_ij could be read as x_i times j
