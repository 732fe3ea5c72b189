"""Running an included template once for its variables.

The style sheet is the same in every email, and a post's entry in every digest that has it.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.utils import missing
from markupsafe import Markup

from ... import i18n
from ..memo import Constant

MAX_OUTPUTS = 2000
_GETTEXT = frozenset({"_", "gettext", "ngettext"})
_OTHER_TEMPLATES = (nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)


def inputs_of(tree: nodes.Template) -> tuple[str, ...] | None:
    """The variables that decide a template's output. None if more than variables does."""
    filters = {node.name for node in tree.find_all(nodes.Filter)}
    if any(tree.find(kind) for kind in _OTHER_TEMPLATES) or "random" in filters:
        return None
    return tuple({node.name for node in tree.find_all(nodes.Name)} - _GETTEXT)


class Generator(CodeGenerator):
    """Compiles a plain `{% include "name" %}` to a call of `Includer.include`."""

    def visit_Include(self, node: nodes.Include, frame: Frame) -> None:
        name = getattr(node.template, "value", None)
        if not isinstance(name, str) or node.ignore_missing or not node.with_context:
            super().visit_Include(node, frame)
            return
        arguments = f"{name!r}, {self.name!r}, context, {self.dump_local_context(frame)}"
        self.simple_write(f"environment.includer.include({arguments})", frame, node)


class Includer:
    """For an environment that never reloads a template."""

    def __init__(self, env: jinja2.Environment, is_in_mjml: Callable[[], bool]) -> None:
        self._env = env
        self._is_in_mjml = is_in_mjml  # where HTML is printed differently
        self._templates: dict[tuple[str, str], Any] = {}
        self._outputs: dict[Hashable, tuple[str, list[Any]]] = {}

    def include(self, name: str, parent: str, context: Context, local: Mapping[str, Any]) -> str:
        if (name, parent) not in self._templates:
            self._templates[name, parent] = self._env.get_template(name, parent)
        template = self._templates[name, parent]
        if template.inputs is None:
            return _run(template, context, local)
        values = [_look_up(variable, context, local) for variable in template.inputs]
        key = (template, i18n.language(), self._is_in_mjml(), *map(id, values))
        if found := self._outputs.get(key):
            return found[0]
        output = _run(template, context, local)
        if all(value is missing or isinstance(value, Constant) for value in values):
            if len(self._outputs) >= MAX_OUTPUTS:
                self._outputs.clear()
            self._outputs[key] = (output, values)  # while they live, no others have their ids
        return output


def _look_up(variable: str, context: Context, local: Mapping[str, Any]) -> Any:
    value = local.get(variable, missing)
    return context.resolve_or_missing(variable) if value is missing else value


def _run(template: jinja2.Template, context: Context, local: Mapping[str, Any]) -> str:
    output = template.root_render_func(template.new_context(context.get_all(), True, local))
    return Markup("".join(output))  # so that its values are not taken for a template's own text
