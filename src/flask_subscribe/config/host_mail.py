"""The relay and the From in the host's Flask-Mail or Flask-Mailman settings.

A mistake in them is the host's own affair until we need them, so it never stops start-up.
"""

from collections.abc import Mapping
from typing import Any

from ..addresses import Mailbox
from . import parsers
from .senders import SmtpServer

_SMTP_BACKENDS = ("smtp", "flask_mailman.backends.smtp", "flask_mailman.backends.smtp.EmailBackend")


def _is_on(settings: Mapping[str, Any], key: str) -> bool:
    value = settings.get(key)
    try:
        return parsers.flag(value)
    except ValueError:
        return bool(value)


def _require(settings: Mapping[str, Any], key: str) -> Any:
    """Raises LookupError if it is not set, and ValueError if the host has switched sending off."""
    if not settings.get(key):
        raise LookupError(key)
    backend = settings.get("MAIL_BACKEND") or "smtp"
    if isinstance(backend, type):
        backend = backend.__module__
    if backend not in _SMTP_BACKENDS:
        raise ValueError("MAIL_BACKEND is not smtp")
    if _is_on(settings, "MAIL_SUPPRESS_SEND"):
        raise ValueError("MAIL_SUPPRESS_SEND is on")
    return settings[key]


def server(settings: Mapping[str, Any]) -> SmtpServer:
    host = parsers.line(_require(settings, "MAIL_SERVER"))
    try:
        port = parsers.whole(1, 65535)(settings.get("MAIL_PORT") or 25)
    except ValueError:
        raise ValueError("MAIL_PORT is not a port") from None
    user, password = settings.get("MAIL_USERNAME"), settings.get("MAIL_PASSWORD")
    logs_in = bool(user and password)  # as both extensions decide it
    loopback = parsers.is_loopback(host)
    if _is_on(settings, "MAIL_USE_SSL"):
        tls = "implicit"
    elif _is_on(settings, "MAIL_USE_TLS") or (logs_in and not loopback):
        tls = "starttls"  # a password never crosses a network unencrypted
    else:
        tls = "off"
    if not logs_in:
        return SmtpServer(host, port, tls, loopback=loopback)
    return SmtpServer(host, port, tls, str(user), str(password), loopback)


def sender(settings: Mapping[str, Any]) -> Mailbox:
    value = _require(settings, "MAIL_DEFAULT_SENDER")
    if isinstance(value, tuple | list) and len(value) == 2:
        name, address = value
        return Mailbox(parsers.line(name or ""), parsers.own_mailbox(address).address)
    return parsers.own_mailbox(value)
