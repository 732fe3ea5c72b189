"""The admin area's forms. Its guard has checked their CSRF token already."""

import hashlib
import json

from flask_wtf.file import MultipleFileField
from wtforms import BooleanField, SelectMultipleField, StringField, ValidationError
from wtforms.form import BaseForm
from wtforms.validators import AnyOf

from ...actions import imports
from ...errors import InvalidAddress, InvalidInput
from ...store.columns import storable
from ...subscribers.preferences import Preferences
from ...values import group_keys
from .. import preference_fields
from ..forms import AddressField, Form, TextField, TopicsField, check_preference


class AdminAddressField(AddressField):
    def explain(self, error: InvalidAddress) -> str:
        return str(error)  # an admin is told exactly what is wrong


class GroupsField(SelectMultipleField):
    """Ticked boxes. There is no list of groups to check them against, since any key will do."""

    @property
    def keys(self) -> tuple[str, ...]:
        """Raises InvalidInput."""
        return group_keys(filter(None, (key.strip() for key in self.data or ())))

    def pre_validate(self, form: BaseForm) -> None:
        try:
            self.data = list(self.keys)
        except InvalidInput as error:
            raise ValidationError(str(error)) from None


class ActionForm(Form):
    action = TextField()  # which button was pressed


class RelayForm(ActionForm):
    relay = TextField()


class ImportForm(ActionForm):
    files = MultipleFileField()
    upload = TextField()  # the token of the files that were uploaded for a preview
    status = TextField(validators=[AnyOf(["", *imports.STATUSES])])
    column = SelectMultipleField(validate_choice=False)  # each is NAME=MEANING, or empty
    previewed = TextField()  # the `fingerprint` of what the page's preview showed

    @property
    def answers(self) -> list[str]:
        return [storable(answer) for answer in self.column.data or () if answer]

    @property
    def fingerprint(self) -> str:
        chosen = [self.upload.data, self.status.data, sorted(set(self.answers))]
        return hashlib.sha256(json.dumps(chosen).encode()).hexdigest()


class SubscriberForm(Form):
    """A cadence, time zone, language or name that is not sent stays as it is."""

    topics = TopicsField(default=())
    cadence = StringField(validators=[check_preference])
    timezone = StringField(
        validators=[check_preference], filters=[lambda zone: zone and zone.strip()]
    )
    language = StringField(validators=[check_preference])
    name = StringField(validators=[check_preference])

    def __init__(self, present: Preferences) -> None:
        super().__init__()
        self._present = present
        self.topics.offered = preference_fields.topics_on_offer(present.topics, for_admin=True)

    def preferences(self) -> Preferences:
        """For a valid form."""
        return self._present.changed(
            self.cadence.data,
            self.topics.keys,
            self.timezone.data,
            self.language.data,
            self.name.data,
        )

    def typed(self) -> Preferences:
        """Unchecked, to be shown again."""
        timezone = storable(self.timezone.data or "")[:300]
        name = storable(self.name.data or "")[:300]
        return Preferences(
            self.cadence.data or "", self.topics.keys, timezone, self.language.data, name
        )


class EditSubscriberForm(SubscriberForm):
    """Also has the choices that the page showed, which tell what the admin changed."""

    shown_cadence = TextField()
    shown_topics = SelectMultipleField(validate_choice=False, default=())
    shown_timezone = TextField()
    shown_language = TextField()
    shown_name = TextField()

    def shown(self) -> Preferences:
        if not self.shown_cadence.data:
            return self._present
        return Preferences(
            self.shown_cadence.data,
            tuple(self.shown_topics.data or ()),
            self.shown_timezone.data or None,
            self.shown_language.data or None,
            self.shown_name.data or None,
        )


class GroupsForm(Form):
    groups = GroupsField(default=())
    shown_groups = GroupsField(default=())


class ChangeAddressForm(Form):
    new_email = AdminAddressField()
    other_seen = TextField()  # the standing of its subscriber, once the admin has been shown them


class NewSubscriberForm(SubscriberForm):
    email = AdminAddressField()
    groups = GroupsField(default=())
    consent = BooleanField()  # the admin vouches for it, so no confirmation is sent
    lift = BooleanField()  # any suppression
