"""The editable settings, beside a preview that shows them before they are saved.

The form has the stored values, with what was typed laid over them. The page itself carries all that
is unsaved, so neither the session nor the database has to.
"""

import json
from typing import Any

from flask import Response, abort, jsonify, request
from flask.typing import ResponseReturnValue
from wtforms import Field, SubmitField, ValidationError
from wtforms.validators import AnyOf

from ... import i18n, state
from ...actions.settings import Draft, all_keys
from ...config import parsers, wording
from ...emails.kinds import list_mail
from ...emails.previews import of_text
from ...emails.render.rendering import Content
from ...errors import TemplateError
from ...monitoring import status
from ...store import admin_settings, session
from ...store.columns import storable
from ..forms import Form, TextField
from . import test_results
from .blueprint import done, page


class SettingField(TextField):
    """A setting, or one of the words in one language."""

    key: str  # under which an edit is stored
    fallback: str  # what applies without an edit
    saved: str  # what applies unless it is changed
    edited: bool  # whether an edit is stored

    def show(self, key: str, draft: Draft) -> None:
        self.key, self.fallback, self.edited = key, draft.fallback(key), key in draft.stored
        self.saved = draft.stored.get(key, self.fallback)
        self.data = draft.changes.get(key, self.saved)
        self.errors = [draft.errors[key]] if key in draft.errors else []


class TextsField(Field):
    """Texts by the keys of their settings, as JSON in a hidden input."""

    data: dict[str, str]

    def process_formdata(self, valuelist: list[Any]) -> None:
        try:
            texts = json.loads(valuelist[0]) if valuelist else {}
            self.data = {key: storable(str(texts[key])) for key in all_keys() if key in texts}
        except (ValueError, TypeError, RecursionError):
            abort(400)


class SettingsForm(Form):
    """It also has a field for each of the words, which are added below."""

    from_name = SettingField("Sender name", description="Shown beside the From address.")
    reply_to = SettingField("Reply-to", description="Where readers' replies go.")
    budget = SettingField(
        "Budget", description="What your relay allows, such as 500/day or 14/second; 50000/day."
    )
    hold_minutes = SettingField(
        "Hold, in minutes", description="Time to undo after publishing, before mail starts."
    )
    digest_weekday = SettingField("Weekly digest's day")
    digest_monthday = SettingField(
        "Monthly digest's day", description="A shorter month uses its last day."
    )
    digest_hour = SettingField(
        "Digest hour", description="From 0 to 23, in each reader's own time zone."
    )

    saved = TextsField()  # each field's saved value, when the page was made
    elsewhere = TextsField()  # the changes under the other languages' tabs
    tab = TextField()  # the language whose tab was pressed
    reset = TextField()  # the name of the field whose Reset was pressed
    refresh = SubmitField()  # shows another kind of email, where there is no JavaScript

    def __init__(self) -> None:
        super().__init__()
        view = ViewForm(formdata=request.values)
        if not view.validate() or not _is_a_tab(self.tab.data):
            abort(400)
        self.kind: str = view.kind.data
        self.general: list[SettingField] = [self[name] for name in admin_settings.EDITABLE]
        self.words: list[SettingField] = [self[name] for name in wording.WORDS]
        self.settings = self.general + self.words
        if status.goes_to_the_local_inbox(state.config()):
            self.budget.description = f"{self.budget.description} {status.IGNORES_BUDGET}"
        self.language: str = self.tab.data if self.tab.raw_data else view.language.data
        self._show(self._changes(typed_in=view.language.data))

    def _changes(self, typed_in: str) -> dict[str, str]:
        changes = dict(self.elsewhere.data)
        for field in self.settings:
            key = _key(field.name, typed_in)
            if field.raw_data and field.data != self.saved.data.get(key):
                changes[key] = field.data
        return changes

    def _show(self, changes: dict[str, str]) -> None:
        self.draft = Draft(changes)
        for field in self.settings:
            field.show(_key(field.name, self.language), self.draft)
        self.saved.data = {field.key: field.saved for field in self.settings}
        self.elsewhere.data = {key: changes[key] for key in changes if key not in self.saved.data}

    def drop_change(self, key: str) -> None:
        """Show what is stored for it now."""
        self._show({other: text for other, text in self.draft.changes.items() if other != key})

    @property
    def only_changes_view(self) -> bool:
        return bool(self.tab.raw_data or self.refresh.raw_data)

    @property
    def error(self) -> str | None:
        for key, problem in self.draft.errors.items():
            name, _, language = key.partition(":")
            label = self[name].label.text
            if key in self.elsewhere.data:
                label += f", under {i18n.languages().get(language, 'All languages')}"
            return f"{label}: {problem}"
        return None


for _name, _words in wording.WORDS.items():
    _placeholders = " ".join("{{" + placeholder + "}}" for placeholder in _words.placeholders)
    _label = _name.replace("_", " ").capitalize()
    setattr(SettingsForm, _name, SettingField(_label, description=_placeholders))


class ViewForm(Form):
    """Which words the page edits, and which email it previews. A URL can set these too."""

    language = TextField()  # empty for all languages
    kind = TextField(default="post", validators=[AnyOf(list_mail.KINDS)])

    def validate_language(self, field: TextField) -> None:
        if not _is_a_tab(field.data):
            raise ValidationError("There is no such language.")


def _is_a_tab(language: str) -> bool:
    return not language or language in i18n.languages()


def _key(name: str, language: str) -> str:
    return name if name in admin_settings.EDITABLE else f"{name}:{language}"


def _sample(form: SettingsForm) -> Content:
    return of_text.sample(form.kind, form.draft.config(), form.language)


def _show(form: SettingsForm, code: int = 200, /, **variables: Any) -> Response:
    try:
        variables["content"] = _sample(form)
    except TemplateError as error:
        variables["broken"] = str(error)
    return page(
        "settings",
        code,
        form=form,
        test=test_results.fields(),
        kinds=list_mail.KINDS,
        languages=i18n.languages(),
        weekdays=parsers.WEEKDAYS,
        **variables,
    )


def settings() -> ResponseReturnValue:
    form = SettingsForm()
    if not form.is_submitted() or form.only_changes_view:
        return _show(form)
    if form.reset.data:
        return _reset(form, form.reset.data)
    if form.error:
        return _show(form, 400, error=f"Nothing was saved. {form.error}")
    with session.transaction():
        message = form.draft.save()
    return done(message, "settings", language=form.language or None, kind=form.kind)


def _reset(form: SettingsForm, name: str) -> Response:
    """Reset one field. What is typed in the others stays on the page, unsaved."""
    field = next((field for field in form.settings if field.name == name), None) or abort(400)
    with session.transaction():
        admin_settings.reset(field.key)
    form.drop_change(field.key)
    message = f"{field.label.text} is back at its default. Other changes are not saved."
    return _show(form, success=message)


def preview() -> Response:
    form = SettingsForm()
    try:
        content = _sample(form)
    except TemplateError as error:
        return jsonify(error=str(error))
    return jsonify(
        error=form.error,
        subject=content.subject,
        text=content.text,
        html=content.html,
        warnings=content.warnings,
    )


def send_test() -> Response:
    """It answers with the page and not a redirect, which would lose what is typed."""
    form, test_form = SettingsForm(), test_results.TestForm()
    if mistake := test_form.find_mistake():
        return _show(form, 400, error=f"The test was not sent: {mistake.message}")
    if form.error:
        return _show(form, 400, error=f"The test was not sent. {form.error}")
    try:
        content = _sample(form)
    except TemplateError as error:
        return _show(form, 400, error=f"The test was not sent: {error}")
    typed = (form.language, sorted(form.draft.changes.items()))
    message, good = test_results.send(test_form, form.kind, content, form.draft.config(), typed)
    return _show(form, success=message) if good else _show(form, error=message)
