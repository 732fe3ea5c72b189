"""MathML as one line of text, such as (a + b)/2 or x². What could be misread is not attempted."""

import re

from .tree import Element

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
