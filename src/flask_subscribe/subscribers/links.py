"""The tokens in mailed links: `<subscriber id>[.<time>[.<subject id>]].<signature>`.

The subject is the confirmation that a confirm or manage link is about, or else the link's mailing.
Each is signed with the subscriber's own secret and its purpose, so it holds no address and
outlives a new SECRET_KEY.
"""

import hashlib
import hmac
import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from itsdangerous import Signer

from .. import clock
from ..store.row_types import SubscriberRow
from . import categories, former_links, rows

CONFIRM_LIFETIME = timedelta(days=7)
# `preferences` is the manage link in bulk mail, which gets forwarded and so can do less.
LIFETIMES = {
    "confirm": CONFIRM_LIFETIME,
    "manage": timedelta(days=30),
    "preferences": timedelta(days=30),
    "unsubscribe": None,
    "category": None,  # it has a category's id and secret, in place of a subscriber's
}
_TOKEN = re.compile(r"((?:[0-9a-f]{1,15}\.){1,3})[\w-]{43}", re.ASCII)


@dataclass(frozen=True)
class Link:
    purpose: str
    subscriber: SubscriberRow
    issued: int = 0
    subject_id: int = 0

    @property
    def confirmation_id(self) -> int:
        return self.subject_id if self.purpose in ("confirm", "manage") else 0

    @property
    def mailing_id(self) -> int | None:
        return None if self.confirmation_id else self.subject_id or None

    @property
    def expired(self) -> bool:
        lifetime = LIFETIMES[self.purpose]
        age = clock.now().timestamp() - self.issued
        return lifetime is not None and age > lifetime.total_seconds()


@dataclass(frozen=True)
class FormerLink:
    """Its subscriber was deleted, or has another address. It may only unsubscribe the successor."""

    purpose: str
    successor: SubscriberRow | None  # the same reader, if they came back or moved
    issued: int = 0
    subject_id: int = 0

    def as_successors_link(self) -> Link | None:
        """With the time and the subject that the token names. It proves nothing by itself."""
        if self.successor is None:
            return None
        return Link(self.purpose, self.successor, self.issued, self.subject_id)


def _signed(payload: str, secret: str, purpose: str) -> str:
    """The key is one reader's for one purpose, and an email uses it once, so no signer is kept."""
    signer = Signer(secret, salt=purpose, key_derivation="concat", digest_method=hashlib.sha256)
    return signer.sign(payload).decode()


def sign(
    purpose: str,
    subscriber_id: int,
    secret: str,
    subject_id: int | None = None,
    at: datetime | None = None,
) -> str:
    payload = f"{subscriber_id:x}"
    if LIFETIMES[purpose]:
        payload += f".{int((at or clock.now()).timestamp()):x}"
    elif subject_id:
        payload += ".0"  # it has no time, so that it is the same in a repeat of the email
    if subject_id:
        payload += f".{subject_id:x}"
    return _signed(payload, secret, purpose)


def _numbers(token: str) -> list[int]:
    match = _TOKEN.fullmatch(token)
    return [int(part, 16) for part in match[1].split(".")[:-1]] if match else []


def _purpose(token: str, secret: str, purposes: tuple[str, ...]) -> str | None:
    """It signs again, since `Signer.validate` takes four spellings of each signature."""
    payload = token.rpartition(".")[0]
    for purpose in purposes:
        if hmac.compare_digest(_signed(payload, secret, purpose), token):
            return purpose
    return None


def read(token: str, *purposes: str) -> Link | None:
    """None for a token that is forged, or that only `read_former` knows."""
    numbers = _numbers(token)
    row = rows.by_id(numbers[0]) if numbers else None
    if row and (purpose := _purpose(token, row.secret, purposes)):
        return Link(purpose, row, *numbers[1:])
    return None


def read_category(token: str) -> categories.Category | None:
    for category in categories.by_ids(_numbers(token)[:1]).values():
        if _purpose(token, category.secret, ("category",)):
            return category
    return None


def read_former(token: str, *purposes: str) -> FormerLink | None:
    """None for a token that is forged, or that `read` knows."""
    numbers = _numbers(token)
    for former in former_links.of(numbers[0]) if numbers else []:
        if purpose := _purpose(token, former.secret, purposes):
            successor = rows.by_id(former.successor_id) if former.successor_id else None
            return FormerLink(purpose, successor, *numbers[1:])
    return None
