"""The tokens in mailed links: `<subscriber id>[.<time>[.<confirmation id>]].<signature>`.

Each is signed with the subscriber's own secret and its purpose, so it holds no address and
outlives a new SECRET_KEY.
"""

import hashlib
import re
from dataclasses import dataclass
from datetime import timedelta

from itsdangerous import Signer

from .. import clock
from ..store.row_types import SubscriberRow
from . import rows

CONFIRM_LIFETIME = timedelta(days=7)
# `preferences` is the manage link in bulk mail, which gets forwarded and so can do less.
LIFETIMES = {
    "confirm": CONFIRM_LIFETIME,
    "manage": timedelta(days=30),
    "preferences": timedelta(days=30),
    "unsubscribe": None,
}
_TOKEN = re.compile(r"((?:[0-9a-f]{1,15}\.){1,3})[\w-]{43}", re.ASCII)


@dataclass(frozen=True)
class Link:
    purpose: str
    subscriber: SubscriberRow
    issued: int = 0
    confirmation_id: int = 0

    @property
    def expired(self) -> bool:
        lifetime = LIFETIMES[self.purpose]
        age = clock.now().timestamp() - self.issued
        return lifetime is not None and age > lifetime.total_seconds()


def _signer(secret: str, purpose: str) -> Signer:
    return Signer(secret, purpose, key_derivation="concat", digest_method=hashlib.sha256)


def sign(purpose: str, subscriber_id: int, secret: str, confirmation_id: int | None = None) -> str:
    payload = f"{subscriber_id:x}"
    if LIFETIMES[purpose]:
        payload += f".{int(clock.now().timestamp()):x}"
    if confirmation_id:
        payload += f".{confirmation_id:x}"
    return _signer(secret, purpose).sign(payload).decode()


def read(token: str, *purposes: str) -> Link | None:
    """None for a token that is forged, or whose subscriber is gone."""
    if not (match := _TOKEN.fullmatch(token)):
        return None
    subscriber_id, *numbers = (int(part, 16) for part in match[1].split(".")[:-1])
    row = rows.by_id(subscriber_id)
    for purpose in purposes:
        if row and _signer(row.secret, purpose).validate(token):
            return Link(purpose, row, *numbers)
    return None
