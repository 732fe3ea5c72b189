"""The exceptions that callers can catch."""


class SubscribeError(Exception):
    """The base of every error that flask-subscribe raises."""


class ConfigError(SubscribeError):
    """A setting is missing or malformed."""


class SchemaError(SubscribeError):
    """Our tables are missing, or were made by another version."""


class InvalidInput(SubscribeError, ValueError):
    """A value was refused. Nothing was written, and the transaction is still usable."""


class InvalidAddress(InvalidInput):
    """The text is not an address that we can mail."""


class Refused(InvalidInput):
    """An action does not apply to things as they stand, so nothing was changed."""


class TemplateError(SubscribeError):
    """A template is broken or out of reach. Its mail waits until that is mended."""


class MessageError(SubscribeError):
    """One message can never be made. It fails, and no other is harmed."""
