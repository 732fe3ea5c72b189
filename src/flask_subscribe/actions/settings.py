"""Changing the stored settings. A draft holds what an admin has typed, to preview and to save.

A key is a setting's name, or a wording and a language, such as `footer:es`.
"""

from collections.abc import Mapping

from .. import i18n, state
from ..config import Config, wording
from ..errors import InvalidInput, Refused
from ..store import admin_settings


class Draft:
    def __init__(self, changes: Mapping[str, str]) -> None:
        self.changes = changes
        self.stored = admin_settings.load().edits
        self.errors: dict[str, str] = {}
        self._edits = dict(self.stored)  # as they would be after saving the valid changes
        # Sorted, the words for all languages come before those that fall back on them.
        for key in sorted(changes):
            try:
                self._apply(key, changes[key])
            except InvalidInput as error:
                self.errors[key] = str(error)

    def _apply(self, key: str, text: str) -> None:
        typed = " ".join(text.split())
        is_unset = not typed and key in admin_settings.EDITABLE  # whereas empty words are a choice
        if is_unset or typed == self.fallback(key):
            self._edits.pop(key, None)
        else:
            self._edits[key] = admin_settings.check(key, text)

    def config(self) -> Config:
        """The settings as they would be, if the valid changes were saved."""
        return Config(state.current().app, self._edits)

    def save(self) -> str:
        """Only what was changed, since another page may have saved the rest meanwhile."""
        if self.errors:
            raise Refused(" ".join(self.errors.values()))
        if not self.changes:
            return "Nothing was changed."
        for key in sorted(self.changes):
            if key in self._edits:
                admin_settings.save(key, self._edits[key])
            else:
                admin_settings.reset(key)
        return "Saved."

    def fallback(self, key: str) -> str:
        """What applies without an edit."""
        if key in admin_settings.EDITABLE:
            return _hosts_setting(key)
        name, _, language = key.partition(":")
        other_edits = {other: text for other, text in self._edits.items() if other != key}
        text = Config(state.current().app, other_edits).wording(name, language)
        if text is not None:
            return text
        with i18n.speaking(language):
            return i18n.gettext(wording.WORDS[name].default)


def all_keys() -> set[str]:
    languages = ("", *i18n.languages())
    words = {f"{name}:{language}" for name in wording.WORDS for language in languages}
    return {*admin_settings.EDITABLE, *words}


def _hosts_setting(name: str) -> str:
    config = Config(state.current().app)
    if name == "from_name":
        return config.sender().from_.name
    raw = config.raw(name)
    if raw is None:
        return ""
    return str(raw).lower() if name == "digest_weekday" else str(raw)
