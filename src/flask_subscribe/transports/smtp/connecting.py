"""Opening an SMTP session as far as its login, and saying in plain words why that failed."""

import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ...config.parsers import SmtpServer
from ..base import ConnectionLost
from ..failures import Failure
from . import auth
from .wire import failure_of, reply_text

# What OpenSSL makes of an SMTP greeting, where it expects a handshake.
_PLAIN_TEXT_ANSWERED = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL")


def log_in(server: SmtpServer, own_name: str, token: str | None, timeout: float) -> smtplib.SMTP:
    """Raises ConnectionLost."""
    smtp = _greeted(server, own_name, timeout)
    with ExitStack() as unless_logged_in:
        unless_logged_in.callback(smtp.close)
        with _explaining("connect"):
            smtp.ehlo_or_helo_if_needed()
            if server.tls == "starttls":
                _start_tls(smtp)
        with _explaining("auth"):
            if server.user and token:
                auth.with_token(smtp, server.user, token)
            elif server.user:
                auth.with_password(smtp, server.user, server.password)
        unless_logged_in.pop_all()
    return smtp


def _greeted(server: SmtpServer, own_name: str, timeout: float) -> smtplib.SMTP:
    host, port = server.host, server.port
    try:
        if server.tls == "implicit":
            context = ssl.create_default_context()
            return smtplib.SMTP_SSL(host, port, own_name, timeout=timeout, context=context)
        return smtplib.SMTP(host, port, own_name, timeout=timeout)
    except (socket.gaierror, UnicodeError):  # the latter, for a name with an empty label
        text = Failure.UNKNOWN_HOST.text(host)
    except ConnectionRefusedError:
        text = Failure.REFUSED.text(f"{host}, port {port}")
    except smtplib.SMTPServerDisconnected:
        text = Failure.NO_GREETING.text(f"{host}, port {port}")
    except (smtplib.SMTPResponseException, ssl.SSLError, ConnectionResetError) as error:
        raise _lost_by("connect", error) from None
    except OSError as error:
        text = Failure.UNREACHABLE.text(f"{host}, port {port}: {error.strerror or 'timed out'}")
    raise ConnectionLost.at("connect", text)


def _start_tls(smtp: smtplib.SMTP) -> None:
    if not smtp.has_extn("starttls"):
        raise ConnectionLost.at("connect", Failure.NO_STARTTLS.text())
    smtp.starttls(context=ssl.create_default_context())
    smtp.ehlo_or_helo_if_needed()


@contextmanager
def _explaining(stage: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _lost_by(stage, error) from None


def _lost_by(stage: str, error: OSError) -> ConnectionLost:
    match error:
        case smtplib.SMTPResponseException() if error.smtp_code > 0:
            return ConnectionLost.at(stage, reply_text(error.smtp_error), error.smtp_code)
        case smtplib.SMTPResponseException():
            text = Failure.NOT_SMTP.text()
        case ssl.SSLCertVerificationError():
            text = Failure.CERTIFICATE.text(error.verify_message)
        case ssl.SSLError() if error.reason in _PLAIN_TEXT_ANSWERED:
            text = Failure.NOT_TLS.text()
        case ssl.SSLError():
            text = Failure.TLS_FAILED.text((error.reason or "").lower().replace("_", " "))
        case _:
            text = failure_of(error).text()
    return ConnectionLost.at(stage, text)
