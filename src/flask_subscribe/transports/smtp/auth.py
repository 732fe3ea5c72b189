"""Logging in. `smtplib` has no XOAUTH2, and takes only ASCII for a user or a password."""

import base64
import hmac
import re
import smtplib
from collections.abc import Callable
from contextlib import suppress

from ..base import ConnectionLost
from ..failures import Failure
from .wire import reply_text

MAX_COMMAND = 510  # RFC 4954: a response that would make AUTH longer waits for a challenge
_LOGGED_IN = (235, 503)  # the latter is "already"

# A response, or the function that makes it of the relay's challenge.
Response = bytes | Callable[[bytes], bytes]


def with_password(smtp: smtplib.SMTP, user: str, password: str) -> None:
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


def with_token(smtp: smtplib.SMTP, user: str, token: str) -> None:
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
    raise ConnectionLost.at("auth", Failure.TOKEN_REFUSED.text(f"{code} {text}"))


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
        raise ConnectionLost.at("auth", Failure.NO_LOGIN.text())
    return offered


def _not_offered(failure: Failure, offered: list[str]) -> ConnectionLost:
    return ConnectionLost.at("auth", failure.text(reply_text(f"it offers {', '.join(offered)}")))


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
