"""The editable settings, beside a preview that shows them before they are saved."""

from dataclasses import dataclass
from typing import Any

from flask import Response, abort, jsonify, request
from flask.typing import ResponseReturnValue

from ... import addresses, i18n, state
from ...config import Config, parsers
from ...config import wording as words
from ...delivery import send_test as trial
from ...emails import list_mail, samples
from ...emails.render import Content
from ...errors import InvalidInput, TemplateError
from ...outbox.states import BULK_MAIL
from ...relays.relay import relay_of
from ...store import admin_settings as stored
from ...store import session
from .blueprint import area, done, page

_LABELS = {
    "from_name": ("Sender name", "Shown beside the From address."),
    "reply_to": ("Reply-to", "Where readers' replies go."),
    "budget": ("Budget", "What your relay allows, such as 500/day or 14/second; 50000/day."),
    "hold_minutes": ("Hold, in minutes", "Time to undo after publishing, before mail starts."),
    "digest_weekday": ("Weekly digest's day", ""),
    "digest_monthday": ("Monthly digest's day", "A shorter month uses its last day."),
    "digest_hour": ("Digest hour", "From 0 to 23, in each reader's own time zone."),
}


@dataclass
class _Field:
    name: str  # in the form
    key: str  # in the database
    label: str
    hint: str
    default: str
    edited: bool
    value: str
    error: str | None = None

    @property
    def is_default(self) -> bool:
        typed = " ".join(self.value.split())
        return typed == self.default or (not typed and self.key in stored.EDITABLE)


def _default(name: str, language: str, edits: dict[str, str]) -> str:
    """What a field falls back to without its own edit."""
    app = state.current().app
    if name == "from_name":
        return Config(app).sender().from_.name
    if name in stored.EDITABLE:
        raw = Config(app).raw(name)
        return "" if raw is None else str(raw).lower() if name == "digest_weekday" else str(raw)
    others = Config(app, {key: text for key, text in edits.items() if key != f"{name}:{language}"})
    with i18n.speaking(language):
        text = others.wording(name, language)
        return i18n.gettext(words.WORDS[name].default) if text is None else text


class _Form:
    """The stored values, with what the request typed laid over them."""

    def __init__(self) -> None:
        self.language = request.values.get("language", "")
        self.kind = request.values.get("kind", "post")
        if self.language not in ("", *i18n.languages()) or self.kind not in list_mail.KINDS:
            abort(400)
        self._edits = dict(stored.load().edits)
        self.general = [self._field(name, name, *_LABELS[name]) for name in stored.EDITABLE]
        self.words = [
            self._field(
                name,
                f"{name}:{self.language}",
                name.replace("_", " ").capitalize(),
                " ".join(f"{{{{{placeholder}}}}}" for placeholder in wording.placeholders),
            )
            for name, wording in words.WORDS.items()
        ]
        self.fields = self.general + self.words

    def _field(self, name: str, key: str, label: str, hint: str) -> _Field:
        default = _default(name, self.language, self._edits)
        value = request.form.get(name, self._edits.get(key, default))
        field = _Field(name, key, label, hint, default, key in self._edits, value)
        try:
            field.value = value if field.is_default else stored.check(key, value)
        except InvalidInput as error:
            field.error = str(error)
        return field

    @property
    def error(self) -> str | None:
        return next((f"{field.label}: {field.error}" for field in self.fields if field.error), None)

    def content(self) -> Content:
        edits = {k: v for k, v in self._edits.items() if all(k != f.key for f in self.fields)}
        edits |= {f.key: f.value for f in self.fields if not (f.is_default or f.error)}
        return samples.sample(self.kind, Config(state.current().app, edits), self.language)

    def show(self, status: int = 200, /, **variables: Any) -> Response:
        try:
            variables["content"] = self.content()
        except TemplateError as error:
            variables["broken"] = str(error)
        owner = state.config().owner_email
        to = request.form.get("to", owner.address if owner else "")
        options = {
            "kinds": list_mail.KINDS,
            "languages": i18n.languages(),
            "weekdays": parsers.WEEKDAYS,
        }
        return page("settings", status, form=self, to=to, **options, **variables)


@area.route("/settings", methods=["GET", "POST"])
def settings() -> ResponseReturnValue:
    form = _Form()
    if request.method != "POST" or "refresh" in request.form:
        return form.show()
    if "reset" in request.form:
        return _reset(form, request.form["reset"])
    if form.error:
        return form.show(400, error=f"Nothing was saved. {form.error}")
    with session.transaction():
        for field in form.fields:
            if field.is_default:
                stored.reset(field.key)
            else:
                stored.save(field.key, field.value)
    return done("Saved.", "settings", language=form.language or None, kind=form.kind)


def _reset(form: _Form, name: str) -> Response:
    """Reset one field. What is typed in the others stays on the page, unsaved."""
    field = next((field for field in form.fields if field.name == name), None) or abort(400)
    with session.transaction():
        stored.reset(field.key)
    field.value, field.edited, field.error = field.default, False, None
    return form.show(success=f"{field.label} is back at its default. Other changes are not saved.")


@area.post("/settings/preview")
def preview() -> Response:
    form = _Form()
    try:
        return jsonify(error=form.error, **vars(form.content()))
    except TemplateError as error:
        return jsonify(error=str(error))


@area.post("/settings/test")
def send_test() -> Response:
    form, config = _Form(), stored.load()
    try:
        to, content = addresses.normalize(request.form.get("to")), form.content()
    except (InvalidInput, TemplateError) as error:
        return form.show(400, error=str(error))
    sender = config.bulk_sender if form.kind in BULK_MAIL else config.prompt_sender
    relay = relay_of(sender, config)
    row = trial.send(to, content, relay, sender)
    return form.show(
        **{"success" if row.status == "sent" else "error": _answer(row, relay.is_local_inbox)}
    )


def _answer(row: trial.Result, local: bool) -> str:
    if row.status == "sent":
        return (
            "The test is in the local inbox." if local else f"The relay took the test: {row.reply}"
        )
    if row.error:
        return f"The test was not sent: {row.error}"
    return "The test is queued. It goes once the budget has room and sending is not paused."
