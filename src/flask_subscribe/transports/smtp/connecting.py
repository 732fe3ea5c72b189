"""Opening an SMTP session as far as its login, and saying in plain words why that failed."""

import base64
import hmac
import re
import smtplib
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from flask import Flask

from ... import hooks
from ...config.senders import SmtpServer
from ..attempt import Failure
from ..base import ConnectionLost
from .wire import failure_of, reply_text

# What OpenSSL makes of an SMTP greeting, where it expects a handshake.
_PLAIN_TEXT_ANSWERED = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL")

MAX_COMMAND = 510  # RFC 4954: a response that would make AUTH longer waits for a challenge
_LOGGED_IN = (235, 503)  # the latter is "already"

# A response, or the function that makes it of the relay's challenge.
Response = bytes | Callable[[bytes], bytes]


@dataclass(frozen=True)
class TokenSource:
    """The OAuth access token, from the host's `@subscribe.smtp_token` function."""

    app: Flask
    function: Callable[[], object]

    def fetch(self) -> str:
        """Raises ConnectionLost. No token is kept, so one that has expired is never used again."""
        try:
            with self.app.app_context():
                return hooks.smtp_token(self.function)
        except hooks.NoToken as error:
            raise ConnectionLost(Failure.NO_TOKEN.at("auth", str(error))) from None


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
                _log_in_with_token(smtp, server.user, token)
            elif server.user:
                _log_in_with_password(smtp, server.user, server.password)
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
        verdict = Failure.UNKNOWN_HOST.at("connect", host)
    except ConnectionRefusedError:
        verdict = Failure.REFUSED.at("connect", f"{host}, port {port}")
    except smtplib.SMTPServerDisconnected:
        verdict = Failure.NO_GREETING.at("connect", f"{host}, port {port}")
    except (smtplib.SMTPResponseException, ssl.SSLError, ConnectionResetError) as error:
        raise _lost_by("connect", error) from None
    except OSError as error:
        why = error.strerror or "timed out"
        verdict = Failure.UNREACHABLE.at("connect", f"{host}, port {port}: {why}")
    raise ConnectionLost(verdict)


def _start_tls(smtp: smtplib.SMTP) -> None:
    if not smtp.has_extn("starttls"):
        raise ConnectionLost(Failure.NO_STARTTLS.at("connect"))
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
            verdict = Failure.NOT_SMTP.at(stage)
        case ssl.SSLCertVerificationError():
            verdict = Failure.CERTIFICATE.at(stage, error.verify_message)
        case ssl.SSLError() if error.reason in _PLAIN_TEXT_ANSWERED:
            verdict = Failure.NOT_TLS.at(stage)
        case ssl.SSLError():
            verdict = Failure.TLS_FAILED.at(stage, (error.reason or "").lower().replace("_", " "))
        case _:
            verdict = failure_of(error).at(stage)
    return ConnectionLost(verdict)


# Logging in. `smtplib` has no XOAUTH2, and takes only ASCII for a user or a password.


def _log_in_with_password(smtp: smtplib.SMTP, user: str, password: str) -> None:
    """Raises ConnectionLost or OSError."""
    name, secret = _encoded(user), _encoded(password)

    responses: dict[str, list[Response]] = {}
    with suppress(ValueError):  # in FIPS mode there is no MD5
        responses["CRAM-MD5"] = [_cram_md5(name, secret)]
    responses["PLAIN"] = [b"\0" + name + b"\0" + secret]
    responses["LOGIN"] = [name, secret]
    offered = _mechanisms(smtp)
    refusal = None
    # Some relays offer a mechanism that does not work, so a refusal leads to the next.
    for mechanism in (each for each in responses if each in offered):
        try:
            code, text = _exchange(smtp, mechanism, responses[mechanism])
        except OSError:
            if refusal:  # it hung up because of that
                break
            raise
        if code in _LOGGED_IN:
            return
        refusal = ConnectionLost.at("auth", text, code)
        if code < 500:
            break
    raise refusal or _not_offered(Failure.NO_PASSWORD_LOGIN, offered)


def _log_in_with_token(smtp: smtplib.SMTP, user: str, token: str) -> None:
    """Raises ConnectionLost or OSError."""
    offered = _mechanisms(smtp)
    if "XOAUTH2" not in offered:
        raise _not_offered(Failure.NO_TOKEN_LOGIN, offered)
    response = _encoded(f"user={user}\x01auth=Bearer {token}\x01\x01")
    # Gmail refuses with a further challenge, and gives its real reply after an empty line.
    code, text = _exchange(smtp, "XOAUTH2", [response, b""], token)
    if code in _LOGGED_IN:
        return
    if 400 <= code < 500:
        raise ConnectionLost.at("auth", text, code)
    raise ConnectionLost(Failure.TOKEN_REFUSED.at("auth", f"{code} {text}"))


def _cram_md5(name: bytes, secret: bytes) -> Response:
    signer = hmac.new(secret, digestmod="md5")

    def respond(challenge: bytes) -> bytes:
        signer.update(challenge)
        return name + b" " + signer.hexdigest().encode()

    return respond


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # bytes that were not UTF-8 go as they came


def _mechanisms(smtp: smtplib.SMTP) -> list[str]:
    offered = smtp.esmtp_features.get("auth", "").upper().split()
    if not offered:
        raise ConnectionLost(Failure.NO_LOGIN.at("auth"))
    return offered


def _not_offered(failure: Failure, offered: list[str]) -> ConnectionLost:
    return ConnectionLost(failure.at("auth", reply_text(f"it offers {', '.join(offered)}")))


def _exchange(
    smtp: smtplib.SMTP, mechanism: str, responses: list[Response], token: str = ""
) -> tuple[int, str]:
    """One AUTH command. Returns the relay's last reply, without any secret that it repeats."""
    command, waiting, sent = f"AUTH {mechanism}", list(responses), []
    if isinstance(waiting[0], bytes):
        first = base64.b64encode(waiting[0]).decode()
        if len(f"{command} {first}") <= MAX_COMMAND:
            command = f"{command} {first}"
            sent.append(first)
            del waiting[0]
    code, reply = smtp.docmd(command)
    for response in waiting:
        if code != 334:
            break
        if callable(response):
            response = response(_decoded(reply))
        sent.append(base64.b64encode(response).decode())
        code, reply = smtp.docmd(sent[-1])
    return max(code, 0), reply_text(_without([*sent, token], reply.decode(errors="replace")))


def _decoded(challenge: bytes) -> bytes:
    try:
        return base64.b64decode(challenge)
    except ValueError:
        return b""  # the relay will refuse the answer, and say why


def _without(secrets: list[str], reply: str) -> str:
    """A relay may quote a line that it did not understand, whole or cut short."""

    def hide_if_secret(word: re.Match[str]) -> str:
        is_secret = any(word[0].rstrip(".") in secret for secret in secrets)
        return "[hidden]" if is_secret else word[0]

    for secret in filter(None, secrets):
        reply = reply.replace(secret, "[hidden]")
    return re.sub(r"[\w+/.~-]{12,}", hide_if_secret, reply)
