"""Putting one of our pages into the host's base template, for SUBSCRIBE_BASE_TEMPLATE."""

import re
import secrets
from collections.abc import Callable
from typing import NoReturn

import jinja2
from flask import current_app, render_template, request
from markupsafe import Markup

from .. import i18n, state
from ..errors import ConfigError

_RENDERING = "flask_subscribe.base"  # in the WSGI environ, while the base is being rendered
_TITLE_ELEMENT = re.compile(r"(<title\b[^>]*>).*?(</title>)", re.DOTALL | re.IGNORECASE)


class UnusableBase(ConfigError):
    """The template, or its block for the content, is not there."""


def is_rendering() -> bool:
    return bool(request.environ.get(_RENDERING))


def wrap(title: str, content: str) -> Markup:
    """The base is rendered by the host's own Jinja, where none of our names can reach it."""
    base, _, block = str(state.config().base_template).partition("#")
    block = block or "content"
    if not block.isidentifier() or block == "title":
        _refuse(f"{block!r} cannot be the block for the content")
    page = current_app.jinja_env.from_string(
        "{% extends subscribe_base %}"
        "{% block title %}{{ subscribe_title(super) }}{% endblock %}"
        "{% block " + block + " %}{{ subscribe_content }}{% endblock %}"
    )
    slot = secrets.token_hex(16)

    def render(title_block: Callable[[Callable[[], str]], Markup]) -> str:
        request.environ[_RENDERING] = True
        try:
            return render_template(
                page,
                title=Markup(title),  # for a base that has a variable in place of a block
                subscribe_language=i18n.html_language()["lang"],
                subscribe_base=base,
                subscribe_title=title_block,
                subscribe_content=slot,
            )
        except jinja2.TemplateNotFound as error:
            _refuse(f"there is no template {error.name!r}")
        finally:
            del request.environ[_RENDERING]

    html = render(lambda original: _title_block(str(title), original))
    if slot not in html:
        _refuse(f"{base} shows no block {block!r}. {_suggestion(base)}")
    if not _TITLE_ELEMENT.search(html):  # it was in the block, which we could not render
        html = render(lambda _original: Markup(f"<title>{title}</title>"))
    return Markup(html.replace(slot, content))


def _title_block(title: str, original: Callable[[], str]) -> Markup:
    """The host's block may be inside the <title> element, or around it."""
    try:
        markup = str(original())
    except Exception:  # it may print a variable that only the host's own pages have
        markup = ""
    if _TITLE_ELEMENT.search(markup):
        return Markup(_TITLE_ELEMENT.sub(lambda found: found[1] + title + found[2], markup, 1))
    return Markup(title)


def _suggestion(base: str) -> str:
    blocks = [name for name in current_app.jinja_env.get_template(base).blocks if name != "title"]
    if not blocks:
        return "Give it one"
    return f"Name one of its blocks, as in '{base}#{blocks[-1]}'. It has: {', '.join(blocks)}"


def _refuse(problem: str) -> NoReturn:
    raise UnusableBase(f"SUBSCRIBE_BASE_TEMPLATE cannot be used: {problem}.") from None
