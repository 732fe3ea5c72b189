"""The pages of public letters."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from flask import Response, abort, request
from markupsafe import Markup

from .. import i18n, state, urls
from ..emails.render import names
from ..mailings import public_letters
from . import pages
from .blueprint import AS_FOLDER, ID, MAX_ID, VARIANT, blueprint
from .signup.form import subscribe_form

PAGE_SIZE = 50


@blueprint.get("/letters/", defaults={VARIANT: AS_FOLDER})
@blueprint.get("/letters")
def letters() -> Response:
    number = request.args.get("page", 1, type=int)
    if not 0 < number < MAX_ID // PAGE_SIZE:
        abort(404)
    found = public_letters.newest((number - 1) * PAGE_SIZE, PAGE_SIZE + 1)
    return pages.page(
        "pages/letters.html",
        letters=[{"id": each.id, **_heading(each)} for each in found[:PAGE_SIZE]],
        next_page=number + 1 if len(found) > PAGE_SIZE else None,
        form=_form(),
    )


@blueprint.get(f"/letters/<{ID}:id>/", defaults={VARIANT: AS_FOLDER})
@blueprint.get(f"/letters/<{ID}:id>")
def letter(id: int) -> Response:
    found = public_letters.find(id) or abort(404)
    html = _as_html(found.markdown, urls.absolute("/"))
    return pages.page("pages/letter.html", letter={**_heading(found), "html": html}, form=_form())


def _heading(found: public_letters.Listed | public_letters.Page) -> dict[str, object]:
    language = i18n.html_language(found.language or state.config().language)
    return {"title": names.for_nobody(found.title), "date": _date(found.released_at), **language}


def _date(moment: datetime) -> str:
    return i18n.long_date(moment.astimezone(ZoneInfo(state.config().timezone)).date())


def _form() -> Markup:
    return subscribe_form(source="letters", language=i18n.language())


@lru_cache(maxsize=32)
def _as_html(markdown: str, site: str) -> Markup:
    """The parser shows HTML as text, and makes no link that runs a script."""
    from ..emails.kinds import letter_markdown  # which loads that parser

    return Markup(names.filled_html(letter_markdown.as_html(markdown, site), None))
