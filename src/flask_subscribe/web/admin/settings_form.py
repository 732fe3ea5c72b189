"""The form of the Settings page: the stored values, with what was typed laid over them."""

from flask import abort, request
from wtforms import StringField, SubmitField, ValidationError
from wtforms.form import BaseForm
from wtforms.validators import AnyOf

from ... import i18n, state
from ...config import Config, wording
from ...emails import list_mail
from ...errors import InvalidInput
from ...store import admin_settings
from ..forms import Form, TextField
from .forms import AdminAddressField


class SettingField(StringField):
    """A setting, or one of the words in one language."""

    data: str
    key: str  # under which an edit is stored
    fallback: str  # what applies without an edit
    edited: bool  # whether one is stored

    def load(self, key: str, fallback: str, edits: dict[str, str]) -> None:
        self.key, self.fallback, self.edited = key, fallback, key in edits
        if not self.raw_data:
            self.data = edits.get(key, fallback)

    @property
    def is_default(self) -> bool:
        """An empty setting is unset, whereas empty words are a choice."""
        typed = " ".join(self.data.split())
        return typed == self.fallback or (not typed and self.key in admin_settings.EDITABLE)

    def pre_validate(self, form: BaseForm) -> None:
        if self.is_default:
            return
        try:
            self.data = admin_settings.check(self.key, self.data)
        except InvalidInput as error:
            raise ValidationError(str(error)) from None

    def clear_edit(self) -> None:
        self.data, self.edited, self.errors = self.fallback, False, []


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

    reset = TextField()  # the name of the field whose Reset was pressed
    refresh = SubmitField()  # shows another kind of email, where there is no JavaScript

    def __init__(self) -> None:
        super().__init__()
        view = ViewForm(formdata=request.values)
        if not view.validate():
            abort(400)
        self.language: str = view.language.data
        self.kind: str = view.kind.data
        self.general: list[SettingField] = [self[name] for name in admin_settings.EDITABLE]
        self.words: list[SettingField] = [self[name] for name in wording.WORDS]
        self.settings = self.general + self.words
        self._edits = dict(admin_settings.load().edits)
        for field in self.general:
            field.load(field.name, _setting_fallback(field.name), self._edits)
        for field in self.words:
            key = f"{field.name}:{self.language}"
            field.load(key, self._words_fallback(field.name, key), self._edits)
        self.validate()

    def _words_fallback(self, name: str, key: str) -> str:
        other_edits = {other: text for other, text in self._edits.items() if other != key}
        text = Config(state.current().app, other_edits).wording(name, self.language)
        if text is not None:
            return text
        with i18n.speaking(self.language):
            return i18n.gettext(wording.WORDS[name].default)

    @property
    def error(self) -> str | None:
        for field in self.settings:
            if field.errors:
                return f"{field.label.text}: {field.errors[0]}"
        return None

    def config(self) -> Config:
        """The settings as they would be, if the valid fields were saved."""
        edits = dict(self._edits)
        for field in self.settings:
            if field.is_default or field.errors:
                edits.pop(field.key, None)
            else:
                edits[field.key] = field.data
        return Config(state.current().app, edits)


for _name, _words in wording.WORDS.items():
    _placeholders = " ".join("{{" + placeholder + "}}" for placeholder in _words.placeholders)
    _label = _name.replace("_", " ").capitalize()
    setattr(SettingsForm, _name, SettingField(_label, description=_placeholders))


class ViewForm(Form):
    """Which words the page edits, and which email it previews. Its links set these too."""

    language = TextField()  # empty for all languages
    kind = TextField(default="post", validators=[AnyOf(list_mail.KINDS)])

    def validate_language(self, field: TextField) -> None:
        if field.data and field.data not in i18n.languages():
            raise ValidationError("There is no such language.")


class TestForm(Form):
    to = AdminAddressField()


def _setting_fallback(name: str) -> str:
    config = Config(state.current().app)
    if name == "from_name":
        return config.sender().from_.name
    raw = config.raw(name)
    if raw is None:
        return ""
    return str(raw).lower() if name == "digest_weekday" else str(raw)
