"""Blocks of code: without line numbers, and with five colours in place of a highlighter's many."""

import re

from .conversion import Conversion
from .tree import Element, Node, Replacement, is_block, rewrite, rows_of

# Our class for each colour, and those of Pygments, Rouge and Chroma, highlight.js and Prism.
_COLORS = {
    "k": "k kc kd kn kr kt ow nt gd keyword tag hljs-keyword hljs-name hljs-deletion deleted",
    "s": "s s1 s2 sa sb sc sd se sh si sr ss dl gi string hljs-string hljs-addition inserted",
    "c": "c c1 cm cp cs ch gp comment hljs-comment",
    "m": "m mi mf mh mo mb na number hljs-number",
    "nf": "nf nc nd nb fm function builtin hljs-title hljs-built_in",
}
_COLOR_OF = {name: look for look, names in _COLORS.items() for name in names.split()}
_GUTTERS = frozenset(
    "linenos lineno linenodiv ln lnt rouge-gutter gutter line-numbers-rows hljs-ln-numbers"
    " blob-num".split()
)
_TAGS = frozenset({"pre", "xmp", "listing", "textarea"})
_DIAGRAMS = frozenset({"mermaid"})  # which the page draws
_BLOCKS = frozenset({"ql-code-block-container"})
_OUTPUTS = frozenset({"output_text", "output_stream", "jp-OutputArea-output"})  # nbconvert's
_PROMPTS = frozenset({"prompt", "jp-InputPrompt", "jp-OutputPrompt"})
_KEPT = frozenset("a b del em i img ins mark s strong sub sup u".split())

COLUMNS = 58  # that fit in the email's box for code, in any usual font
_WORD_OR_LINE_END = re.compile(rf"\n|[^\S\n]+|\S{{1,{COLUMNS}}}")


def convert(element: Element, _post: Conversion) -> Replacement:
    if element.tag == "table" and (code := _beside_line_numbers(element)):
        return code
    if _is_code(element):
        element.tag, element.classes = "pre", frozenset()
        rewrite(element, _without_line_numbers)
        element.children = _trimmed(_joined(_flattened(element.children, "")))
    elif element.has_class(_OUTPUTS):
        for output in element.elements("pre"):
            output.look = "output"
    elif element.tag == "div" and element.has_class(_PROMPTS):
        element.look = "prompt"
    return None


def _is_code(element: Element) -> bool:
    if element.has_class(_DIAGRAMS):
        return False
    if element.tag == "table":
        first_cell = element.find("td")
        if first_cell and first_cell.has_class(_GUTTERS - {"gutter"}):  # a row for each line
            return True
    is_from_an_ide = element.tag == "div" and element.styles().get("white-space") == "pre"
    return element.tag in _TAGS or element.has_class(_BLOCKS) or is_from_an_ide


def without_decoration(element: Element) -> Replacement:
    """For a post that is too large. A colour or a tint costs many times the letters that have it."""
    if element.tag == "code":
        element.tag = "tt"  # which needs no style to be monospaced
    return element.children if element.look in _COLORS else None


def mark_where_lines_wrap(root: Element) -> None:
    """Outlook for Windows wraps no line of code, and would widen the whole email for it."""
    for block in root.find_all("pre"):
        _wrap(block, 0)


def _wrap(element: Element, column: int) -> int:
    """Returns the column at which the element ends."""
    children: list[Node] = []
    for child in element.children:
        if isinstance(child, Element):
            column = _wrap(child, column)
            children.append(child)
            continue
        start = 0
        for word in _WORD_OR_LINE_END.finditer(child):
            width = len(word[0].expandtabs())
            if column and column + width > COLUMNS and word[0].strip():
                children += [child[start : word.start()], Element("wbr")]
                start, column = word.start(), 0
            column = 0 if word[0] == "\n" else column + width
        children.append(child[start:])
    element.children = children
    return column


def _beside_line_numbers(table: Element) -> list[Node] | None:
    """If this is a table of line numbers and code: the code, after any file name above it."""
    rows = rows_of(table)
    if len(rows) not in (1, 2) or len(rows[-1].elements()) != 2:
        return None
    numbers, code = rows[-1].elements()
    names = rows[0].elements() if len(rows) == 2 else []
    if len(names) > 1 or not _is_gutter(numbers) or not code.find("pre", "code"):
        return None
    return [*(Element("div", name.children, look="prompt") for name in names), *code.children]


def _is_gutter(cell: Element) -> bool:
    numbers = cell.text().split()
    if not "".join(numbers).isdecimal():
        return False
    counts_lines = len(numbers) > 1 or numbers[0].startswith("1")
    return cell.has_class(_GUTTERS) or (counts_lines and cell.find("pre") is not None)


def _without_line_numbers(element: Element) -> Replacement:
    if element.tag == "table" and (code := _beside_line_numbers(element)):
        return code
    # Chroma can write styles in place of classes.
    could_be_number = element.has_class(_GUTTERS) or element.styles().get("user-select") == "none"
    if could_be_number and ("".join(element.text().split()) or "0").isdecimal():
        return []
    return None


def _flattened(nodes: list[Node], color: str) -> list[Node]:
    """Text, spans of one colour, and the few tags that mean something in code."""
    flat: list[Node] = []
    for node in nodes:
        if isinstance(node, str):
            flat.append(Element("span", [node], look=color) if color and node.strip() else node)
        elif node.tag == "br":
            flat.append("\n")
        elif node.tag in _KEPT or node.tag in ("svg", "script"):  # later passes see to these
            node.children = _joined(_flattened(node.children, color))
            flat.append(node)
        else:
            own = next((_COLOR_OF[name] for name in sorted(node.classes) if name in _COLOR_OF), "")
            if node.tag in ("tbody", "tr"):  # the white space between cells is not code
                node.children = [*node.elements()]
            inner = _flattened(node.children, own or color)
            is_line = is_block(node) and node.tag not in ("td", "th")
            is_line = is_line or node.styles().get("display") == "block"
            if is_line and flat and not _ends_a_line(flat[-1]):
                flat.append("\n")
            flat += inner
            is_open = not _ends_a_line(inner[-1]) if inner else node.tag == "tr"
            if is_line and is_open:
                flat.append("\n")
    return flat


def _ends_a_line(node: Node) -> bool:
    return (node if isinstance(node, str) else node.text()).endswith("\n")


def _joined(nodes: list[Node]) -> list[Node]:
    """Neighbours of one colour share a span."""
    joined: list[Node] = []
    for node in nodes:
        last = joined[-1] if joined else ""
        if isinstance(node, Element) and isinstance(last, Element) and node.look == last.look != "":
            last.children += node.children
        elif node != "":
            joined.append(node)
    return joined


def _trimmed(nodes: list[Node]) -> list[Node]:
    if nodes and isinstance(nodes[-1], str):
        nodes[-1] = nodes[-1].rstrip("\n")
    return nodes
