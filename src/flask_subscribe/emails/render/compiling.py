"""Compiling a template once for the whole process. Its source is still read by each loader."""

from collections.abc import Callable
from types import CodeType
from typing import NamedTuple

import jinja2
from jinja2.filters import FILTERS
from jinja2.tests import TESTS

from . import partials, template_uses

MAX_TEMPLATES = 500


class _Compiled(NamedTuple):
    code: CodeType
    inputs: tuple[str, ...] | None  # see `partials.inputs_of`
    uses: template_uses.Uses
    named_templates: tuple[str, ...]


_compiled: dict[tuple[object, ...], _Compiled] = {}


def template(
    env: jinja2.Environment,
    source: str,
    name: str,
    filename: str | None,
    fresh: Callable[[], bool] | None,
) -> jinja2.Template:
    # These are the ways in which our environments differ for the compiler.
    compiler = (env.code_generator_class, env.sandboxed, getattr(env.finalize, "__code__", None))
    key = (source, name, filename, compiler)
    if any(word in source for word in _hosts_filters_and_tests(env)):
        # The compiler calls them on constants, and their results may change.
        compiled = _compile(env, source, name, filename)._replace(inputs=None)
    elif found := _compiled.get(key):
        compiled = found
    else:
        if len(_compiled) >= MAX_TEMPLATES:
            _compiled.clear()
        compiled = _compiled[key] = _compile(env, source, name, filename)
    made = jinja2.Template.from_code(env, compiled.code, env.globals, fresh)
    vars(made).update(
        inputs=compiled.inputs, uses=compiled.uses, named_templates=compiled.named_templates
    )
    return made


def _compile(env: jinja2.Environment, source: str, name: str, filename: str | None) -> _Compiled:
    tree = env.parse(source, name, filename)
    inputs, uses = partials.inputs_of(tree), template_uses.uses_of(tree)
    named_templates = template_uses.templates_named_in(tree)
    if template_uses.OR_GAP in env.filters:  # as for emails, and not for pages
        template_uses.add_gaps(tree)
    return _Compiled(env.compile(tree, name, filename), inputs, uses, named_templates)


def _hosts_filters_and_tests(env: jinja2.Environment) -> list[str]:
    filters = [name for name, each in env.filters.items() if each is not FILTERS.get(name)]
    tests = [name for name, each in env.tests.items() if each is not TESTS.get(name)]
    return filters + tests
