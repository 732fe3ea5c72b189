"""What a template does with its variables, beyond printing them.

List mail is rendered once, with marks where each reader's name and tokens will go. That is right
only while the marks are printed as they are. A template that computes with them is run for each
reader instead, with the real values. In doubt we take it to compute, which only costs time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from jinja2 import meta, nodes

READER_NAME = "reader_name"
OR_GAP = "_name_or_gap"  # a filter, which the renderer provides
_JINJAS_OUTPUT = frozenset({"super", "self", "caller"})


@dataclass(frozen=True)
class Uses:
    computed: frozenset[str] = frozenset()  # variables that are more than printed
    outputs: frozenset[str] = frozenset()  # variables that hold rendered text, as a macro does
    is_opaque: bool = False  # it does something to rendered text that we cannot follow
    templates: int = 0  # how many this speaks of

    def __or__(self, other: "Uses") -> "Uses":
        is_opaque = self.is_opaque or other.is_opaque
        computed, outputs = self.computed | other.computed, self.outputs | other.outputs
        return Uses(computed, outputs, is_opaque, self.templates + other.templates)

    @property
    def reworks_output(self) -> bool:
        """Whether text may be changed after it was printed, as in `super()|upper`."""
        return self.is_opaque or not self.computed.isdisjoint(self.outputs | _JINJAS_OUTPUT)


def uses_of(tree: nodes.Template) -> Uses:
    modules = {"self", *(node.target for node in tree.find_all(nodes.Import))}
    harmless = {id(name) for name in _printed_or_tested(tree, modules)}
    read = (name for name in tree.find_all(nodes.Name) if name.ctx == "load")
    is_opaque = (
        tree.find(nodes.FilterBlock) is not None
        or any(block.filter for block in tree.find_all(nodes.AssignBlock))
        or any(loop.recursive for loop in tree.find_all(nodes.For))
        or None in meta.find_referenced_templates(tree)  # a template is chosen by a variable
    )
    computed = frozenset(name.name for name in read if id(name) not in harmless)
    return Uses(computed, frozenset(_outputs(tree)), is_opaque, templates=1)


def templates_named_in(tree: nodes.Template) -> tuple[str, ...]:
    return tuple(filter(None, meta.find_referenced_templates(tree)))


def _printed_or_tested(tree: nodes.Template, modules: set[str]) -> Iterator[nodes.Node]:
    for output in tree.find_all(nodes.Output):
        for printed in output.nodes:
            yield _source(printed, modules)
    for block in tree.find_all(nodes.CallBlock):
        yield _source(block.call, modules)
    for condition in tree.find_all((nodes.If, nodes.CondExpr)):
        # Apart from the name, what is there for one reader is there for all.
        tested = _tested_for_presence(condition.test)  # type: ignore[attr-defined]
        yield from (name for name in tested if name.name != READER_NAME)


def _source(printed: nodes.Node, modules: set[str]) -> nodes.Node:
    """The variable in `a`, `a.b`, `a()` or `module.a()`. Not in `a.upper()`, which computes."""
    match printed:
        case nodes.Call(node=nodes.Name() as name) | nodes.Getattr(node=nodes.Name() as name):
            return name
        case nodes.Call(node=nodes.Getattr(node=nodes.Name() as name)) if name.name in modules:
            return name
    return printed


def _tested_for_presence(test: nodes.Node) -> Iterator[nodes.Name]:
    match test:
        case nodes.Name():
            yield test
        case nodes.Not() | nodes.And() | nodes.Or() | nodes.Test(name="defined" | "undefined"):
            for operand in test.iter_child_nodes():
                yield from _tested_for_presence(operand)


def _outputs(tree: nodes.Template) -> Iterator[str]:
    yield from (macro.name for macro in tree.find_all(nodes.Macro))
    yield from (module.target for module in tree.find_all(nodes.Import))
    for imported in tree.find_all(nodes.FromImport):
        yield from (name if isinstance(name, str) else name[1] for name in imported.names)
    for block in tree.find_all(nodes.AssignBlock):
        yield getattr(block.target, "name", "")


def add_gaps(tree: nodes.Template) -> None:
    """Passes each printed name through OR_GAP, since `Hi {{ reader_name|title }},` may lack one."""
    for output in tree.find_all(nodes.Output):
        for place, printed in enumerate(output.nodes):
            if _starts_from_the_name(printed):
                filtered = nodes.Filter(printed, OR_GAP, [], [], None, None, lineno=printed.lineno)
                output.nodes[place] = filtered


def _starts_from_the_name(node: nodes.Node | None) -> bool:
    while isinstance(node, nodes.Filter | nodes.Call | nodes.Getattr | nodes.Getitem):
        node = node.node
    return isinstance(node, nodes.Name) and node.name == READER_NAME
