"""The checks that several providers use to prove that a call is theirs."""

import hmac
import re

from werkzeug.datastructures import Authorization

from ... import clock
from .base import Call


def same(given: object, expected: str) -> bool:
    """In constant time."""
    return hmac.compare_digest(str(given).encode(errors="replace"), expected.encode())


def recent(timestamp: object, seconds: int) -> bool:
    digits = re.fullmatch(r"[0-9]{1,12}", str(timestamp))
    return digits is not None and abs(clock.now().timestamp() - int(digits[0])) <= seconds


def has_password(call: Call, secret: str) -> bool:
    """Basic auth, whose password or whole `user:password` is the secret, or a bearer token."""
    given = Authorization.from_header(call.headers.get("Authorization"))
    if given is None:
        return False
    if given.type == "bearer":
        return same(given.token or "", secret)
    is_password = same(given.password or "", secret)
    is_whole_login = same(f"{given.username}:{given.password}", secret)
    return is_password or is_whole_login
