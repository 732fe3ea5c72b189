"""Finding templates. A host's file wins over ours, and can extend ours at the same path."""

import re
import traceback
from collections.abc import Callable, MutableMapping
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import jinja2
from jinja2.filters import FILTERS
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.tests import TESTS

from ... import i18n, state
from . import partials, template_uses

FOLDER = Path(__file__).parents[2] / "templates"
_OURS = "!"  # before a name, passes over the host's file
_MJML_TAG = re.compile(
    r"\{#.*?#\}|<!--.*?-->|<(?P<closing>/?)(?P<name>mj[\w-]+)(?:\{\{.*?\}\}|[^<>])*?(?P<empty>/?)>",
    re.S,
)


def is_ours(filename: str) -> bool:
    return Path(filename).is_relative_to(FOLDER)


class Loader(jinja2.BaseLoader):
    """Remembers what it loaded, so that an error can be traced to a template."""

    def __init__(self, *further: jinja2.BaseLoader) -> None:
        ours = jinja2.FileSystemLoader(FOLDER)
        hosts = state.current().app.jinja_env.loader
        prefixed = jinja2.PrefixLoader({"": ours}, delimiter=_OURS)
        self._loader = jinja2.ChoiceLoader([prefixed, *([hosts] if hosts else []), ours, *further])
        self.loaded: dict[str, tuple[str, str]] = {}  # file name: template name, source
        self.has_loaded_a_hosts = False

    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str | None, Callable[[], bool] | None]:
        source, filename, fresh = self._loader.get_source(environment, template)
        source, filename = source.removeprefix("\ufeff"), filename or template
        self.loaded[filename] = (template.removeprefix(_OURS), source)
        self.has_loaded_a_hosts |= not is_ours(filename)
        return source, filename, fresh

    def load(
        self,
        environment: jinja2.Environment,
        name: str,
        globals: MutableMapping[str, Any] | None = None,
    ) -> jinja2.Template:
        source, filename, fresh = self.get_source(environment, name)
        return _template(environment, source, name, filename, fresh)

    def locate(self, error: Exception) -> str | None:
        """Where in a template an exception came from."""
        if isinstance(error, jinja2.TemplateSyntaxError):
            return f"{error.name}, line {error.lineno}"
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename in self.loaded:
                return f"{self.loaded[frame.filename][0]}, line {frame.lineno}"
        return None

    def place_of_tag(self, tag: str) -> str | None:
        """Where a host's template has a tag that starts so."""
        for filename, (name, source) in self.loaded.items():
            if f"<{tag}" in source and not is_ours(filename):
                line = source.count("\n", 0, source.index(f"<{tag}")) + 1
                return f"{name}, line {line}"
        return None

    def unbalanced_mjml(self) -> str | None:
        """MJML's own errors name no place, so look for the usual cause."""
        for name, source in self.loaded.values():
            if tag := _unmatched_tag(source):
                line = source.count("\n", 0, tag.start()) + 1
                return f"{name}, line {line}: <{tag['name']}> has no matching tag"
        return None


def _unmatched_tag(source: str) -> re.Match[str] | None:
    open_tags: list[re.Match[str]] = []
    for tag in _MJML_TAG.finditer(source):
        if not tag["name"] or tag["empty"]:  # a comment, or a tag that closes itself
            continue
        if not tag["closing"]:
            open_tags.append(tag)
        elif open_tags and open_tags[-1]["name"] == tag["name"]:
            open_tags.pop()
        elif any(opened["name"] == tag["name"] for opened in open_tags):
            return open_tags[-1]  # it was still open when its parent closed
        else:
            return tag  # it closes what was never opened
    return open_tags[-1] if open_tags else None


class _Environment(jinja2.Environment):
    def join_path(self, template: str, parent: str) -> str:
        return _OURS + template if template == parent else template


class _Unprintable(jinja2.Undefined):
    """Can be tested, but not printed: a hole in an email cannot be mended afterwards."""

    __str__ = jinja2.Undefined._fail_with_undefined_error


def environment(loader: Loader, *, sandboxed: bool = False, **options: Any) -> jinja2.Environment:
    """Apart from the host's, which escapes no MJML and must not get our globals."""
    kind = ImmutableSandboxedEnvironment if sandboxed else _Environment
    env: jinja2.Environment = kind(
        loader=loader,
        autoescape=lambda name: not (name or "").endswith(".txt"),
        extensions=["jinja2.ext.i18n"],
        undefined=_Unprintable,
        trim_blocks=True,
        lstrip_blocks=True,
        **options,
    )
    if not sandboxed:
        hosts = state.current().app.jinja_env
        env.globals.update(hosts.globals)
        env.filters.update(hosts.filters)
        env.tests.update(hosts.tests)
    env.install_gettext_callables(i18n.gettext, i18n.ngettext, newstyle=True)  # type: ignore[attr-defined]
    return env


def ours() -> list[str]:
    return sorted(jinja2.FileSystemLoader(FOLDER).list_templates())


# Compiling a template once for the whole process. Its source is still read by each loader.

MAX_TEMPLATES = 500


class _Compiled(NamedTuple):
    code: CodeType
    inputs: tuple[str, ...] | None  # see `partials.inputs_of`
    uses: template_uses.Uses
    named_templates: tuple[str, ...]


_compiled: dict[tuple[object, ...], _Compiled] = {}


def _template(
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
