"""Translations and local dates, with no need for a request."""

import gettext as stdlib_gettext
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cache
from io import BytesIO
from pathlib import Path

from . import state
from .config.languages import best_match
from .config.languages import code as language_code

_language: ContextVar[str] = ContextVar("subscribe_language", default="en")


class _Catalogs:
    """Ours and the host's. Each is compiled when its language is first spoken."""

    def __init__(self, app_state: state.State) -> None:
        self.files: dict[str, list[Path]] = {"en": []}
        self._compiled: dict[str, stdlib_gettext.NullTranslations] = {}
        for root in (Path(app_state.app.root_path), Path(__file__).parent):
            for path in sorted(root.glob("translations/*/LC_MESSAGES/subscribe.po")):
                self.files.setdefault(language_code(path.parts[-3]), []).append(path)

    def of(self, language: str) -> stdlib_gettext.NullTranslations:
        if language not in self._compiled:
            self._compiled[language] = self._load(best_match(language, self.files) or "en")
        return self._compiled[language]

    def _load(self, code: str) -> stdlib_gettext.NullTranslations:
        """A host's message wins, and `es_MX` falls back to `es`."""
        catalog = stdlib_gettext.NullTranslations()
        general = self.files.get(code.partition("_")[0], [])
        for path in dict.fromkeys(self.files[code] + general):
            catalog.add_fallback(_compile(path, code))
        return catalog


def _compile(path: Path, code: str) -> stdlib_gettext.GNUTranslations:
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    catalog = pofile.read_po(BytesIO(path.read_text("utf-8-sig").encode()), locale=code)
    mofile.write_mo(compiled, catalog, use_fuzzy=False)
    compiled.seek(0)
    return stdlib_gettext.GNUTranslations(compiled)


def _offered() -> list[str]:
    config = state.config()
    return sorted({*state.current().keep(_Catalogs).files, config.language, *config.post_languages})


def languages() -> dict[str, str]:
    """The languages on offer, each with its own name for itself."""
    return {code: _own_name(code) for code in _offered()}


def post_languages() -> dict[str, str]:
    """Those that the blog writes in, named as a sentence of ours would."""
    from babel import Locale

    words, listed = _language_of_words(), state.config().post_languages
    return {code: str(Locale.parse(code).get_display_name(words)) for code in listed}


@cache
def _own_name(code: str) -> str:
    from babel import Locale

    name = str(Locale.parse(code).display_name)
    return name[0].upper() + name[1:]


def closest(code: str | None) -> str | None:
    """The language on offer for a code such as `es-MX`."""
    if not code:
        return None
    if code in state.current().keep(_Catalogs).files:
        return code
    return best_match(code, _offered())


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
    """The reader's."""
    return _language.get()


def _language_of_words() -> str:
    """The blog may write in a language that no catalog has. Our words are then in the site's."""
    files = state.current().keep(_Catalogs).files
    if language() in files or best_match(language(), files):
        return language()
    return state.config().language


def html_language(code: str | None = None) -> dict[str, str]:
    """The attributes for a text in a language, or else for our own words."""
    code = code or _language_of_words()
    return {"lang": code.replace("_", "-"), "dir": _text_direction(code)}


@cache
def _text_direction(code: str) -> str:
    from babel import Locale

    return Locale.parse(code).text_direction


def _catalog() -> stdlib_gettext.NullTranslations:
    return state.current().keep(_Catalogs).of(_language_of_words())


def gettext(message: str) -> str:
    return _catalog().gettext(message) if message else ""


def ngettext(one: str, many: str, count: int) -> str:
    return _catalog().ngettext(one, many, count)


def long_date(day: date) -> str:
    from babel import dates

    return dates.format_date(day, "long", locale=_language_of_words())


def weekday_name(weekday: int) -> str:
    from babel import dates

    return str(dates.get_day_names(locale=_language_of_words())[weekday])


def join(names: list[str]) -> str:
    from babel import lists

    return lists.format_list(names, locale=_language_of_words())
