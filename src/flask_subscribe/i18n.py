"""Translations and local dates, with no need for a request."""

import gettext as stdlib_gettext
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from io import BytesIO
from pathlib import Path

from . import state
from .config import parsers

_language: ContextVar[str] = ContextVar("subscribe_language", default="en")
_ENGLISH = stdlib_gettext.NullTranslations()


def _catalogs(app_state: state.State) -> dict[str, stdlib_gettext.NullTranslations]:
    """Ours and the host's, by language. A host's message wins, and `es_MX` falls back to `es`."""
    paths: dict[str, list[Path]] = {"en": []}
    for root in (Path(app_state.app.root_path), Path(__file__).parent):
        for path in root.glob("translations/*/LC_MESSAGES/subscribe.po"):
            paths.setdefault(parsers.language(path.parts[-3]), []).append(path)
    catalogs = {}
    for code, own in paths.items():
        catalogs[code] = stdlib_gettext.NullTranslations()
        for path in dict.fromkeys(own + paths.get(code.partition("_")[0], [])):
            catalogs[code].add_fallback(_compile(path, code))
    return catalogs


def _compile(path: Path, code: str) -> stdlib_gettext.GNUTranslations:
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    catalog = pofile.read_po(BytesIO(path.read_text("utf-8-sig").encode()), locale=code)
    mofile.write_mo(compiled, catalog, use_fuzzy=False)
    compiled.seek(0)
    return stdlib_gettext.GNUTranslations(compiled)


def languages() -> dict[str, str]:
    """The languages on offer, each with its own name for itself."""
    from babel import Locale

    codes = {*state.current().keep(_catalogs), state.config().language}
    return {code: str(Locale.parse(code).display_name).capitalize() for code in sorted(codes)}


def closest(code: str | None) -> str | None:
    """The language on offer for a code such as `es-MX`."""
    offered = {known.lower(): known for known in languages()}
    wanted = (code or "").replace("-", "_").lower()
    return offered.get(wanted) or offered.get(wanted.partition("_")[0])


@contextmanager
def speaking(code: str | None) -> Iterator[None]:
    token = _language.set(closest(code) or state.config().language)
    try:
        yield
    finally:
        _language.reset(token)


def speak(code: str | None) -> None:
    """Like `speaking`, for the rest of a request."""
    _language.set(closest(code) or state.config().language)


def language() -> str:
    return _language.get()


def html_language() -> dict[str, str]:
    from babel import Locale

    return {"lang": language().replace("_", "-"), "dir": Locale.parse(language()).text_direction}


def _catalog() -> stdlib_gettext.NullTranslations:
    catalogs = state.current().keep(_catalogs)
    return catalogs.get(language()) or catalogs.get(language().partition("_")[0], _ENGLISH)


def gettext(message: str) -> str:
    return _catalog().gettext(message) if message else ""


def ngettext(one: str, many: str, count: int) -> str:
    return _catalog().ngettext(one, many, count)


def long_date(day: date) -> str:
    from babel import dates

    return dates.format_date(day, "long", locale=language())


def weekday_name(weekday: int) -> str:
    from babel import dates

    return str(dates.get_day_names(locale=language())[weekday])


def join(names: list[str]) -> str:
    from babel import lists

    return lists.format_list(names, locale=language())
