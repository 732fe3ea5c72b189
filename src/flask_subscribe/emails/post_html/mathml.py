"""MathML as running text, such as (a + b)/2 or x². What could be misread is not attempted.

A formula is first written as one string, with marks around its superscripts and subscripts, and
with its variables in Unicode's italic letters. Its HTML and its plain text are both made from that.
"""

import re
import string
import unicodedata
from collections.abc import Iterator

from .tree import Element, Node

_UP, _DOWN, _END = "\x01", "\x02", "\x03"
_GAP = "\u2003"  # a wide space

_ITALIC_LETTERS = "𝑎𝑏𝑐𝑑𝑒𝑓𝑔ℎ𝑖𝑗𝑘𝑙𝑚𝑛𝑜𝑝𝑞𝑟𝑠𝑡𝑢𝑣𝑤𝑥𝑦𝑧𝐴𝐵𝐶𝐷𝐸𝐹𝐺𝐻𝐼𝐽𝐾𝐿𝑀𝑁𝑂𝑃𝑄𝑅𝑆𝑇𝑈𝑉𝑊𝑋𝑌𝑍"
_ITALIC = str.maketrans(string.ascii_letters, _ITALIC_LETTERS)
_UPRIGHT = str.maketrans(_ITALIC_LETTERS, string.ascii_letters)
_INVISIBLE = dict.fromkeys((1, 2, 3, 0x2061, 0x2062, 0x2063, 0x2064, 0x200B, 0xFE00, 0xFE01), "")

_PRIMES = frozenset("′″‴°∘")
_RELATIONS = frozenset("=≠≈≡≃≅<>≤≥≪≫→←↔↦⇒⇐⇔⟹⟺⟶∈∉⊂⊆⊃⊇∝∼≔≜∣")
_SIGNS = frozenset("+−-±∓")
_SPACED = _RELATIONS | _SIGNS | set("×⋅·÷∗∘⊗⊕⊙∪∩∧∨∖")
# Beside these, a fraction needs no brackets.
_LOOSE = _RELATIONS | _SIGNS | {"", ",", ".", ";", _GAP}
_LOOSE_BEFORE, _LOOSE_AFTER = _LOOSE | set("([{"), _LOOSE | set(")]}")
_FENCES = frozenset("([{|‖∥∣")
_ROWS = frozenset({"math", "mrow", "mstyle", "mpadded", "semantics", "mtd"})
_SCRIPTED = frozenset({"msub", "msup", "msubsup", "munder", "mover", "munderover"})

# For each sign above a letter: the character that combines with one, and its name.
_ACCENTS = {
    **dict.fromkeys("^ˆ\u0302", ("\u0302", "hat")),
    **dict.fromkeys("¯‾ˉ―\u0304\u0305\u0332", ("\u0304", "bar")),
    **dict.fromkeys("~˜\u0303", ("\u0303", "tilde")),
    **dict.fromkeys("˙\u0307", ("\u0307", "dot")),
    **dict.fromkeys("¨\u0308", ("\u0308", "ddot")),
    **dict.fromkeys("→\u20d7", ("\u20d7", "vec")),
}
_SYMBOL = r"[^\W\d][\u0300-\u036f\u20d7]?[′″‴]?"
_SCRIPTS = f"(?:[{_UP}{_DOWN}][^{_UP}{_DOWN}{_END}]*{_END})*"
_ONE_TERM = re.compile(rf"(?:[\d.]+|{_SYMBOL}){_SCRIPTS}")


class _TooHard(Exception):
    pass


def convert(math: Element) -> Element | None:
    """None if it cannot be shown truly."""
    try:
        lines = [_tidied(line) for line in _line(math).split("\n")]
    except _TooHard:
        return None
    marked = "\n".join(filter(None, lines))
    return Element("span", _as_nodes(marked), as_text=_as_text(marked))


def _tidied(text: str) -> str:
    return re.sub(rf" *{_GAP}[ {_GAP}]*", _GAP, re.sub("  +", " ", text)).strip()


def _line(element: Element) -> str:
    if element.get("mathvariant") not in ("", "normal", "italic"):
        raise _TooHard  # a bold x is another thing than x
    match element.tag, element.elements():
        case "mi" | "mn" | "mo" | "mtext", _:
            return _token(element)
        case "mspace", _:
            return _space(element.get("width"))
        case "mphantom", _:
            return " "
        case "annotation" | "annotation-xml", _:
            return ""
        case "mrow", [_, fraction, _] if _is_binomial(element):
            return "C({}, {})".format(*map(_line, fraction.elements()))
        case tag, parts if tag in _ROWS or element.get("notation") == "box":
            return _row(parts)
        case "mfrac", [top, bottom] if not element.get("linethickness").startswith("0"):
            return f"{_term(_line(top))}/{_term(_line(bottom))}"
        case "msqrt", parts:
            return f"√({_row(parts).strip()})"
        case "mroot", [base, index]:
            return f"({_line(base).strip()}){_UP}1/{_term(_line(index))}{_END}"
        case "mover" | "munder", [base, sign] if sign.words() in ("⏞", "⏟"):
            return _line(base)
        case "munder", [base, sign] if sign.words() in ("_", "‾", "\u0332"):
            return f" underline({_line(base).strip()})"
        case "mover" | "munder", [base, label] if base.words().endswith(("⏞", "⏟")):
            return f"{_term(_line(base))}{_DOWN}[{_line(label).strip()}]{_END}"
        case "mover", [base, sign] if sign.words() in _ACCENTS:
            return _accented(_line(base).strip(), *_ACCENTS[sign.words()])
        case "msup" | "mover", [base, raised]:
            return _base(base) + _script(_UP, raised)
        case "msub" | "munder", [base, lowered]:
            return _base(base) + _script(_DOWN, lowered)
        case "msubsup" | "munderover", [base, lowered, raised]:
            return _base(base) + _script(_DOWN, lowered) + _script(_UP, raised)
        case "mtable", rows:
            return "\n".join(map(_aligned, rows))
    raise _TooHard


def _token(element: Element) -> str:
    text = re.sub(r"\s+", " ", element.text()).translate(_INVISIBLE)
    is_a_variable = element.tag == "mi" and len(text) == 1 and not element.get("mathvariant")
    return text.translate(_ITALIC) if is_a_variable else text


def _space(width: str) -> str:
    if not width or width.startswith("-"):
        return ""
    return " " if width.startswith("0") else _GAP


def _is_binomial(row: Element) -> bool:
    match row.elements():
        case [opening, fraction, _] if opening.words() == "(" and len(fraction.elements()) == 2:
            return fraction.get("linethickness").startswith("0")
    return False


def _accented(text: str, combining: str, name: str) -> str:
    if re.fullmatch(rf"\w(?:{_DOWN}[^{_END}]*{_END})?", text):
        return text[0] + combining + text[1:]
    return f" {name}({text})"


def _aligned(row: Element) -> str:
    """A line of a derivation. Its cells stand apart, unless a relation or an operator joins them.

    A sign that starts a cell does not, since a row of 1 and -2 is no subtraction.
    """
    parts: list[Element] = []
    for cell in row.elements():
        shown = [part for part in _flat([cell]) if part.words().translate(_INVISIBLE)]
        is_left_open = bool(parts) and parts[-1].words() in _SPACED
        if parts and shown and not is_left_open and shown[0].words() not in _RELATIONS:
            parts.append(Element("mspace", attrs={"width": "1em"}))
        parts += _flat([cell])
    return _row(parts)


def _matrix(table: Element) -> str:
    rows = [[_line(cell).strip(" ,") for cell in row.elements()] for row in table.elements()]
    used = sorted({index for row in rows for index, cell in enumerate(row) if cell})
    lines = []
    for row in rows:
        filled = [index for index, cell in enumerate(row) if cell]
        if filled != used[: len(filled)]:
            raise _TooHard  # without the gap, a value would be in the wrong column
        lines.append(", ".join(filter(None, row)))
    return "; ".join(lines)


def _flat(parts: list[Element]) -> Iterator[Element]:
    """A group has no brackets on the page, so its parts are beside its neighbours."""
    for part in parts:
        if part.tag in _ROWS and not part.get("mathvariant") and not _is_binomial(part):
            yield from _flat(part.elements())
        else:
            yield part


def _row(parts: list[Element]) -> str:
    shown: list[tuple[Element, str, bool]] = []  # each with whether a space is before it
    last = ""
    for part in _flat(parts):
        is_a_matrix = part.tag == "mtable" and bool(shown) and shown[-1][1] in _FENCES
        piece = _matrix(part) if is_a_matrix else _line(part)
        if piece == last == " ":  # writers set formulas apart with several small spaces
            piece = _GAP
        if piece.strip(" "):
            shown.append((part, piece, last == " "))
        last = piece or last
    pieces = ["", *(piece for _part, piece, _spaced in shown), ""]
    written = []
    for index, (part, piece, is_spaced) in enumerate(shown):
        before, after = pieces[index], pieces[index + 2]
        if _would_run_into(before, part, piece) and not (is_spaced and part.tag == "mn"):
            raise _TooHard
        written += [" " * is_spaced, _among_neighbours(part, before, piece, after)]
    return "".join(written)


def _would_run_into(before: str, part: Element, piece: str) -> bool:
    """Two numbers side by side would become one, and 2½ would become a product."""
    starts_with_a_number = piece[0].isdecimal() and part.tag != "mfrac"
    return (
        before[-1:].isdecimal()
        and "/" not in before
        and bool(starts_with_a_number or re.fullmatch(r"\d+/\d+", piece))
    )


def _among_neighbours(part: Element, before: str, piece: str, after: str) -> str:
    if piece[0] in _SPACED and (part.tag == "mo" or part.tag in _SCRIPTED):
        is_unary = before in _LOOSE_BEFORE and (piece in _SIGNS or not before)
        return piece + " " * (piece in _RELATIONS) if is_unary else f" {piece} "
    if piece == ";":
        return "; "
    if piece == ",":
        if part.get("rspace") == "0" and before.isdecimal() and after[:1].isdecimal():
            return ","  # a decimal comma
        return "," if before.isdecimal() and re.match(r"\d{3}\b", after) else ", "
    if part.tag == "mfrac" and not (before in _LOOSE_BEFORE and after in _LOOSE_AFTER):
        return f"({piece})"
    if part.tag == "mtable" and before == "{" and after != "}":  # cases
        return piece + "}"
    if _is_a_name(part):
        opens = " " if before[-1:].isalnum() or before[-1:] in (")", _END) else ""
        return opens + piece + (" " if after[:1].isalnum() else "")
    return piece


def _is_a_name(element: Element) -> bool:
    """Such as sin, log₂ or ∑, which must stand apart from the letters around it."""
    parts = [part for part in element.elements() if part.words().translate(_INVISIBLE)]
    if not parts:
        word = element.words().translate(_INVISIBLE)
        return (len(word) > 1 and word.isalpha()) or word in ("∑", "∏", "∫")
    return (element.tag in _SCRIPTED or len(parts) == 1) and _is_a_name(parts[0])


def _term(text: str) -> str:
    text = text.strip()
    return text if _ONE_TERM.fullmatch(text) or _is_in_brackets(text) else f"({text})"


def _is_in_brackets(text: str) -> bool:
    """Whether its first character opens what only its last one closes."""
    depth = 0
    for index, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        if depth <= 0:
            return 0 < index == len(text) - 1
    return False


def _base(base: Element) -> str:
    text = _line(base).strip()
    is_one_sign = len(text) <= 1 or not base.elements() or (text.isalpha() and _is_a_name(base))
    has_a_script = text.endswith(_END)  # and a second one would seem to go on from it
    if is_one_sign or (_term(text) == text and not has_a_script):
        return text
    return f"({text})"


def _script(mark: str, script: Element) -> str:
    text = re.sub(r" (?=[^\w\s])|(?<=[^\w\s]) ", "", " ".join(_line(script).split()))
    if set(text) <= _PRIMES:
        return text.replace("∘", "°")
    return mark + text + _END


# From the marked string.

_SMALL = {
    _UP: str.maketrans("0123456789+-−=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ"),
    _DOWN: str.maketrans("0123456789+-−=()ijkmnt", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ᵢⱼₖₘₙₜ"),
}
_INNERMOST_SCRIPT = re.compile(f"([{_UP}{_DOWN}])([^{_UP}{_DOWN}{_END}]*){_END}")
_PIECE = re.compile(f"([{_UP}{_DOWN}{_END}\n]|(?:[{_ITALIC_LETTERS}][\u0300-\u036f\u20d7]?)+)")


def _as_nodes(marked: str) -> list[Node]:
    open_elements = [Element("span")]
    for piece in filter(None, _PIECE.split(marked)):
        children = open_elements[-1].children
        if piece in (_UP, _DOWN):
            open_elements.append(Element("sup" if piece == _UP else "sub"))
            children.append(open_elements[-1])
        elif piece == _END:
            open_elements.pop()
        elif piece == "\n":
            children.append(Element("br"))
        elif piece[0] in _ITALIC_LETTERS:
            upright = _upright(piece)
            # A script is small already, and a post can have thousands.
            children.append(upright if len(open_elements) > 1 else Element("i", [upright]))
        else:
            children.append(piece)
    return open_elements[0].children


def _upright(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_UPRIGHT))


def _as_text(marked: str) -> str:
    text, count = _upright(marked), 1
    while count:
        text, count = _INNERMOST_SCRIPT.subn(_script_as_text, text)
    return text


def _script_as_text(found: re.Match[str]) -> str:
    mark, text = found.groups()
    if all(ord(character) in _SMALL[mark] for character in text):
        return text.translate(_SMALL[mark])
    sign = "^" if mark == _UP else "_"
    return f"{sign}({text})"  # always in brackets, since x_ij could be read as x_i times j
