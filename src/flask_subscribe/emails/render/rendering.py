"""Jinja for each email. Then MJML and CSS inlining, once for all emails of the same shape."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import css_inline
import jinja2
from markupsafe import Markup, soft_str
from mjml import mjml2html

from ... import i18n, urls
from ...errors import MessageError, SubscribeError, TemplateError
from ...values import Attachment
from .. import post_html
from . import dark_mode, mjml_source, names, partials, templates
from .skeletons import Document, Skeletons
from .template_uses import OR_GAP, Uses

# A linked style sheet is left alone: inlining it would fetch whatever a template names.
_INLINER = css_inline.CSSInliner(link_tags="keep", keep_uninlined_css="all")

# MJML's own rules are meant for the head. Inlined, they would add 70 bytes to each cell of a table.
_RESETS = re.compile(r'<style type="text/css">\s*#outlook[^<]*</style>')
_PLACE_OF_RESETS = "<!--resets-->"


class Reader(NamedTuple):
    name: str | None
    token: Callable[[str], str]  # for a link's purpose


@dataclass(frozen=True)
class Content:
    subject: str
    text: str
    html: str | None = None
    attachments: tuple[Attachment, ...] = ()
    warnings: tuple[str, ...] = ()  # for the writer, about what mail could not show
    # The HTML as it was rendered, which can be searched without parsing it.
    document: Document | None = field(default=None, compare=False, repr=False)
    # If its template computes with a reader's values, this is a sample, and each gets their own.
    for_reader: "Callable[[Reader], Content] | None" = field(
        default=None, compare=False, repr=False
    )

    def has_a_name(self) -> bool:
        return any(map(names.is_in, (self.subject, self.text, self.html or "")))

    def with_name(self, name: str | None) -> "Content":
        """The email for a reader of this name or, with None, for one who has none."""
        if not self.has_a_name():
            return self
        return replace(
            self,
            subject=names.filled(self.subject, name),
            text=names.filled(self.text, name),
            html=self.html and names.filled_html(self.html, name),
        )


def _translator() -> Callable[..., str]:
    """What Jinja's own `_` does, without two further calls and a search of the catalogs."""
    translated = lru_cache(1000, typed=True)(lambda _language, message: i18n.gettext(message))

    @jinja2.pass_eval_context
    def translate(context: jinja2.nodes.EvalContext, message: str, /, **variables: Any) -> str:
        text: str = translated(i18n.language(), message)
        return (Markup(text) if context.autoescape else text) % variables

    return translate


def _twin_of(name: str) -> str:
    return name.rpartition(".")[0] + ".txt"


def _as_file(output: str) -> str:
    return output.strip() + "\n"


class Renderer:
    """Reads each template once, so a new one sees the files as they are now."""

    def __init__(self, remote: jinja2.BaseLoader | None = None) -> None:
        self._remote = remote
        self._is_in_mjml = False
        self._rendering = ""  # the name of the email's template
        self._uses: dict[str, Uses] = {}
        self._skeletons: dict[tuple[str, bool], Skeletons] = {}
        self._twins: dict[str, str | None] = {}
        self._loader = templates.Loader(*([remote] if remote else []))

    @cached_property
    def _env(self) -> jinja2.Environment:
        env = templates.environment(
            self._loader,
            sandboxed=self._remote is not None,
            finalize=self._printed,
            auto_reload=False,
        )
        env.globals["url_for"] = urls.url_for
        env.code_generator_class = partials.Generator
        env.extend(includer=partials.Includer(env, lambda: self._is_in_mjml))
        env.globals["_"] = _translator()
        env.filters[OR_GAP] = self._name_or_gap
        return env

    def _name_or_gap(self, printed: Any) -> Any:
        if printed != "" and not isinstance(printed, jinja2.Undefined):  # as `""|first` is
            return printed
        if self.uses(self._rendering).reworks_output:  # which would garble a mark
            return ""
        return names.mark(None)

    @jinja2.pass_context  # or else Jinja would call it for constants as it compiles
    def _printed(self, _context: object, value: Any) -> Any:
        if type(value) is str:
            return value
        if value is None:
            return ""
        if self._is_in_mjml and isinstance(value, Markup) and "<" in value:
            # Macros and blocks may return MJML.
            is_html = isinstance(value, post_html.Html) or "<mj-" not in value
            return mjml_source.shielded(value) if is_html else value
        return value

    def has(self, name: str) -> bool:
        try:
            self._load(name)
        except jinja2.TemplateNotFound:
            return False
        return True

    def uses(self, name: str) -> Uses:
        """What the host's part of an email's templates does with variables. Ours can take marks."""
        if name not in self._uses:
            uses, found = Uses(), [name, _twin_of(name)]
            for each in found:  # which grows
                # Rendering reports a missing or broken one, if it is reached.
                with suppress(jinja2.TemplateError, TemplateError):
                    template: Any = self._load(each)
                    if not templates.is_ours(template.filename):
                        uses |= template.uses
                    named = {self._env.join_path(other, each) for other in template.named_templates}
                    found += named.difference(found)
            self._uses[name] = uses
        return self._uses[name]

    def render(self, name: str, subject: str, variables: Mapping[str, Any]) -> Content:
        """Raises TemplateError if no variables could work, and MessageError if these do not."""
        if not self.has(name):
            raise MessageError(f"There is no template {name!r}.")
        self._rendering = name
        output = self._run(name, variables)
        if name.endswith(".txt"):
            return Content(subject, _as_file("".join(output)))
        document = self._document(name, output)
        twin = self._twin(name)
        text = _as_file("".join(self._run(twin, variables))) if twin else document.text()
        return Content(subject, text, document.html(), document=document)

    def _twin(self, name: str) -> str | None:
        if name not in self._twins:
            twin = _twin_of(name)
            self._twins[name] = twin if self.has(twin) else None
        return self._twins[name]

    def _document(self, name: str, output: list[str]) -> Document:
        key = (name, self._loader.has_loaded_a_hosts)
        if key not in self._skeletons:
            self._skeletons[key] = Skeletons(partial(self._finish, *key))
        return self._skeletons[key].document(output)

    def _finish(self, name: str, has_a_hosts_markup: bool, output: str) -> str:
        output = _as_file(output)
        if name.endswith(".mjml"):
            output = self._compile(name, output)
        post_html.check_cost(output)
        html = _inlined(output)
        return dark_mode.keep_readable(html) if has_a_hosts_markup else html

    def _load(self, name: str) -> jinja2.Template:
        try:
            return self._env.get_template(name)
        except (jinja2.TemplateSyntaxError, UnicodeError) as error:
            raise TemplateError(self._explain(name, error)) from error

    def _run(self, name: str, variables: Mapping[str, Any]) -> list[str]:
        self._is_in_mjml = name.endswith(".mjml")
        try:
            return list(map(soft_str, self._load(name).generate(variables)))
        except SubscribeError:
            raise
        except (jinja2.TemplateSyntaxError, jinja2.TemplateNotFound) as error:
            raise TemplateError(self._explain(name, error)) from error
        except Exception as error:
            raise MessageError(self._explain(name, error)) from error

    def _compile(self, name: str, mjml: str) -> str:
        shield = mjml_source.Shield()
        mjml = mjml_source.with_quotable_title(mjml)
        mjml = mjml_source.lift_components_out_of_text(shield.hide_printed(mjml))
        mjml = shield.hide_texts(mjml)
        try:
            html: str = mjml2html(mjml, fonts={})
        except ValueError as error:
            place = self._loader.place_of_tag("mj-") or name
            cause = self._loader.unbalanced_mjml() or f"{place}: not valid MJML ({error})"
            raise TemplateError(cause) from error
        if left := re.search(r"<(mj-[\w-]+)", html):
            place = self._loader.place_of_tag(left[1]) or name
            raise TemplateError(f"{place}: <{left[1]}> is not a component that can stand there")
        return shield.restore(html)

    def _explain(self, name: str, error: Exception) -> str:
        problem = getattr(error, "message", error)
        if isinstance(error, jinja2.TemplateNotFound):
            problem = f"there is no template {error}"
        return f"{self._loader.locate(error) or name}: {problem}"


def _inlined(html: str) -> str:
    resets = _RESETS.search(html)
    if not resets:
        return _INLINER.inline(html)
    without_resets = html.replace(resets[0], _PLACE_OF_RESETS, 1)
    return _INLINER.inline(without_resets).replace(_PLACE_OF_RESETS, resets[0], 1)
