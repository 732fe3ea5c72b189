"""Jinja, then MJML, then users' text into its slots, then CSS inlining."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import css_inline
import jinja2
from markupsafe import Markup, escape
from mjml import mjml2html

from .. import urls
from ..errors import MessageError, SubscribeError, TemplateError
from . import dark_mode, mjml_source, post_html, templates

# A linked style sheet is left alone: inlining it would fetch whatever a template names.
_INLINER = css_inline.CSSInliner(link_tags="keep", keep_uninlined_css="all")
_PLAIN = re.compile(r"[\w#.,%-]*( [\w#.,%-]+)*", re.ASCII)


@dataclass(frozen=True)
class Content:
    subject: str
    text: str
    html: str | None = None
    pictures: tuple[post_html.Picture, ...] = ()
    warnings: tuple[str, ...] = ()  # for the writer, about what mail could not show


class _Slots:
    """MJML drops white space, rejects loose HTML and garbles non-ASCII attributes. So whatever
    a template prints, other than MJML itself, goes in as a stand-in and is put back after.
    """

    def __init__(self) -> None:
        self._prefix = f"slot{secrets.token_hex(8)}n"
        self._values: list[str] = []
        self.active = False

    @jinja2.pass_context
    def hide(self, _context: object, value: Any) -> Any:
        value = "" if value is None else value
        if not self.active:
            return value
        text = str(escape(value))
        if isinstance(value, Markup) and not isinstance(value, post_html.Html):
            # What macros and blocks return: MJML, attributes or CSS.
            if "<mj-" in text or (text.isascii() and "<" not in text):
                return value
        elif _PLAIN.fullmatch(text):
            return value
        return self.keep(text, "html" if isinstance(value, Markup) else "text")

    def keep(self, text: str, kind: str) -> Markup:
        """Returns its stand-in."""
        self._values.append(text)
        return Markup(f"{self._prefix}{len(self._values) - 1}{kind}")

    def restore(self, html: str, kind: str) -> str:
        return re.sub(
            rf"{self._prefix}(\d+){kind}",
            lambda found: self.restore(self._values[int(found[1])], kind),
            html,
        )

    def reset(self, active: bool) -> None:
        self._values, self.active = [], active


class Renderer:
    """Reads each template once, so a new one sees the files as they are now."""

    def __init__(self, remote: jinja2.BaseLoader | None = None) -> None:
        self._remote = remote
        self._slots = _Slots()
        self._loader = templates.Loader(*([remote] if remote else []))

    @cached_property
    def _env(self) -> jinja2.Environment:
        env = templates.environment(
            self._loader,
            sandboxed=self._remote is not None,
            finalize=self._slots.hide,
            auto_reload=False,
        )
        env.globals["url_for"] = urls.url_for
        return env

    def has(self, name: str) -> bool:
        try:
            self._load(name)
        except jinja2.TemplateNotFound:
            return False
        return True

    def render(self, name: str, subject: str, variables: Mapping[str, Any]) -> Content:
        """Raises TemplateError if no variables could work, and MessageError if these do not."""
        if not self.has(name):
            raise MessageError(f"There is no template {name!r}.")
        output = self._run(name, variables)
        if name.endswith(".txt"):
            return Content(subject, output)
        if name.endswith(".mjml"):
            output = self._compile(name, output)
        post_html.check_cost(output)
        html = _INLINER.inline(output)
        if self._loader.has_loaded_a_hosts:
            html = dark_mode.keep_readable(html)
        # Text goes back in last, so that it keeps its escaping to the letter.
        html = self._slots.restore(html, "text")
        twin = name.rpartition(".")[0] + ".txt"
        text = self._run(twin, variables) if self.has(twin) else post_html.as_text(html)
        return Content(subject, text, html)

    def _load(self, name: str) -> jinja2.Template:
        try:
            return self._env.get_template(name)
        except (jinja2.TemplateSyntaxError, UnicodeError) as error:
            raise TemplateError(self._explain(name, error)) from error

    def _run(self, name: str, variables: Mapping[str, Any]) -> str:
        self._slots.reset(active=name.endswith(".mjml"))
        try:
            return self._load(name).render(variables).strip() + "\n"
        except SubscribeError:
            raise
        except (jinja2.TemplateSyntaxError, jinja2.TemplateNotFound) as error:
            raise TemplateError(self._explain(name, error)) from error
        except Exception as error:
            raise MessageError(self._explain(name, error)) from error

    def _compile(self, name: str, mjml: str) -> str:
        mjml = mjml_source.lift_components_out_of_text(mjml)
        mjml = mjml_source.with_texts_replaced(
            mjml, lambda text: str(self._slots.keep(text, "html"))
        )
        try:
            html: str = mjml2html(mjml, fonts={})
        except ValueError as error:
            place = self._loader.place_of_tag("mj-") or name
            cause = self._loader.unbalanced_mjml() or f"{place}: not valid MJML ({error})"
            raise TemplateError(cause) from error
        if left := re.search(r"<(mj-[\w-]+)", html):
            place = self._loader.place_of_tag(left[1]) or name
            raise TemplateError(f"{place}: <{left[1]}> is not a component that can stand there")
        return self._slots.restore(html, "html")

    def _explain(self, name: str, error: Exception) -> str:
        problem = getattr(error, "message", error)
        if isinstance(error, jinja2.TemplateNotFound):
            problem = f"there is no template {error}"
        return f"{self._loader.locate(error) or name}: {problem}"
