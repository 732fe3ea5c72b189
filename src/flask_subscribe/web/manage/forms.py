"""The forms on the manage page."""

from datetime import date, timedelta

from wtforms import DateField, StringField, ValidationError

from ...i18n import gettext as _
from ...store.columns import storable
from ...subscribers.preferences import MAX_NAME, Preferences
from ..forms import AddressField, CadenceField, Form, TopicsField, check_preference

LONGEST_PAUSE = timedelta(days=2 * 366)


class PreferencesForm(Form):
    """A time zone, a language or a name that is not sent stays as it is."""

    cadence = CadenceField()
    topics = TopicsField(default=())
    timezone = StringField()
    language = StringField()
    name = StringField()

    @property
    def was_sent(self) -> bool:
        return bool(self.cadence.raw_data)

    def validate_timezone(self, field: StringField) -> None:
        try:
            check_preference(self, self.timezone)
            check_preference(self, self.language)
        except ValidationError:
            raise ValidationError(_("Choose a time zone and a language from the lists.")) from None

    def validate_name(self, field: StringField) -> None:
        try:
            check_preference(self, field)
        except ValidationError:
            message = _("That name is too long. Use at most %(count)d characters.")
            raise ValidationError(message % {"count": MAX_NAME}) from None

    def typed(self, present: Preferences) -> Preferences:
        """Unchecked, to be shown again."""
        texts = {name: getattr(present, name) for name in ("timezone", "language", "name")}
        for name in texts:
            if self[name].data is not None:
                texts[name] = storable(self[name].data[:1000])
        return Preferences(self.cadence.data, self.topics.keys, **texts)


class PauseForm(Form):
    until = DateField()

    def __init__(self, today: date) -> None:
        super().__init__()
        self._today = today

    @property
    def is_filled_in(self) -> bool:
        return any(self.until.raw_data or ())

    def validate_until(self, field: DateField) -> None:
        if field.data is None or not self._today < field.data <= self._today + LONGEST_PAUSE:
            field.errors = []  # this message says more than that of a date which cannot be read
            raise ValidationError(_("Choose a date within the next two years."))


class NewAddressForm(Form):
    email = AddressField()

    def __init__(self, present: str) -> None:
        super().__init__()
        self._present = present

    def validate_email(self, field: AddressField) -> None:
        if not field.errors and field.address == self._present:
            raise ValidationError(_("That is your address already."))
