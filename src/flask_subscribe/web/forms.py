"""The forms that readers submit, and the fields that the admin area shares with them."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from flask import request
from flask_wtf import FlaskForm
from flask_wtf.csrf import validate_csrf
from werkzeug.datastructures import CombinedMultiDict, MultiDict
from wtforms import SelectMultipleField, StringField, ValidationError
from wtforms.form import BaseForm

from .. import addresses, hooks, i18n, state
from ..config import parsers
from ..errors import InvalidAddress, InvalidInput
from ..i18n import gettext as _
from ..store.columns import storable
from ..subscribers.preferences import (
    MAX_NAME,
    MAX_TOPICS,
    Preferences,
    checked_name,
    offered_cadences,
)
from ..values import Topic, topic_keys

# Seconds. A token ends with its session anyway, and a page that was left open must still work.
TOKEN_LASTS = 31 * 86400


class FieldError(NamedTuple):
    """What templates know as `mistake`."""

    field: str
    message: str


class Form(FlaskForm):  # type: ignore[misc]
    """The base of all our forms."""

    class Meta:
        # A token would set a cookie, and go stale on a cached page. The routes that rely on a
        # session check `CsrfForm` first, whatever the host's WTF_CSRF_ENABLED says.
        csrf = False

        def wrap_formdata(self, form: BaseForm, formdata: Any) -> Any:
            """Flask-WTF would also take a JSON body, and fail on one that is not an object."""
            if isinstance(formdata, MultiDict):
                return formdata
            return CombinedMultiDict([request.files, request.form])

    def find_mistake(self) -> FieldError | None:
        """Validate the form, and return its first error, which is the one that pages show."""
        if self.validate():
            return None
        name, messages = next(iter(self.errors.items()))
        return FieldError(name, messages[0])


class TextField(StringField):
    """Text that a database can store. It is empty if the field was not sent."""

    data: str

    def process_formdata(self, valuelist: list[Any]) -> None:
        sent = [value for value in valuelist if isinstance(value, str)]
        self.data = storable(sent[0]) if sent else self.data or ""


class AddressField(StringField):
    """Once it is valid, `address` is the spelling that we store."""

    address: str

    @property
    def typed(self) -> str:
        """Fit to be shown again."""
        return storable((self.data or "")[:1000])

    def pre_validate(self, form: BaseForm) -> None:
        try:
            self.address = addresses.normalize(self.data)
        except InvalidAddress as error:
            raise ValidationError(self.explain(error)) from None

    def explain(self, error: InvalidAddress) -> str:
        return _("That does not look like an email address. Check it and try again.")


class NameField(TextField):
    def pre_validate(self, form: BaseForm) -> None:
        try:
            checked_name(self.data)
        except InvalidInput:
            message = _("That name is too long. Use at most %(count)d characters.")
            raise ValidationError(message % {"count": MAX_NAME}) from None


class CadenceField(StringField):
    data: str
    offered: Sequence[str] = ()

    def pre_validate(self, form: BaseForm) -> None:
        if self.data not in self.offered:
            raise ValidationError(_("Choose how often from the options given."))


class TopicsField(SelectMultipleField):
    offered: Sequence[Topic] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.data or ())

    def pre_validate(self, form: BaseForm) -> None:
        if not {topic.key for topic in self.offered}.issuperset(self.keys):
            raise ValidationError(_("One of those topics is not on offer. Choose from the list."))
        if len(self.keys) > MAX_TOPICS:
            raise ValidationError(_("That is too many topics. Choose fewer, or everything."))


def check_preference(form: BaseForm, field: StringField) -> None:
    """A validator for a field that is named after a preference."""
    try:
        Preferences("each").changed(**{field.name: field.data})
    except InvalidInput as error:
        raise ValidationError(str(error)) from None


class CsrfForm(Form):
    csrf_token = TextField()

    def validate_csrf_token(self, field: TextField) -> None:
        try:
            validate_csrf(field.data, time_limit=TOKEN_LASTS)
        except (TypeError, UnicodeError):
            raise ValidationError("The token is malformed.") from None


class ReaderForm(Form):
    """What any of a reader's forms may have."""

    action = StringField()  # which button was pressed
    shown = StringField()  # a fingerprint of what its page showed
    website = StringField()  # the honeypot: it is hidden, so only a robot fills it

    def is_stale(self, shown_now: object) -> bool:
        """Whether its page showed something else. An overridden template may not say."""
        return self.shown.data not in (None, fingerprint(shown_now))


def fingerprint(shown: object) -> str:
    return hashlib.sha256(repr(shown).encode()).hexdigest()


def changed_since_shown() -> FieldError:
    return FieldError("", _("This changed after you opened the page. Look at it again."))


class AddressForm(ReaderForm):
    email = AddressField()


class SignupForm(AddressForm):
    """Submitted as a form or as JSON."""

    cadence = CadenceField()
    topics = TopicsField(filters=[lambda keys: [key for key in keys or () if key]])
    name = NameField()
    timezone = StringField()
    language = TextField()  # the one that the form was shown in
    source = TextField()  # the form's name
    page = TextField()  # the URL of the page that it was on

    def __init__(self) -> None:
        super().__init__(formdata=_json_fields() if request.is_json else request.form)
        self.cadence.data = self.cadence.data or state.config().first_cadence
        self.cadence.offered = offered_cadences()
        self.topics.offered = hooks.topics() if self.topics.keys else []

    def preferences(self) -> Preferences:
        # The time zone is the browser's. A visitor could not mend it, so a bad one is ignored.
        zone = self.timezone.data if self.timezone.data in parsers.zone_names() else None
        topics, name = topic_keys(self.topics.keys), checked_name(self.name.data)
        return Preferences(self.cadence.data, topics, zone, i18n.language(), name)


def _json_fields() -> MultiDict[str, str]:
    """A JSON object as form data. A value that is not text stays in JSON's spelling."""
    try:
        body = request.get_json(silent=True)
    except RecursionError:
        body = None
    fields: MultiDict[str, str] = MultiDict()
    if not isinstance(body, dict):
        return fields
    for name, value in body.items():
        if not value:
            continue
        items = value if name == "topics" and isinstance(value, list) else [value]
        fields.setlist(
            name, [item if isinstance(item, str) else json.dumps(item) for item in items]
        )
    return fields


def all_submitted() -> dict[str, list[str]]:
    return request.form.to_dict(flat=False)


def submitted(names: Sequence[str]) -> list[tuple[str, str]]:
    """Some fields of the request as they came, for a page that sends them again."""
    return [(name, value) for name in names for value in request.form.getlist(name)]
