"""A message's addresses and other headers, for an API that takes fields in place of MIME."""

from email.headerregistry import Address
from typing import NamedTuple

from ... import addresses
from ...addresses import Mailbox
from ...values import Message

_HAVE_FIELDS = ("From", "To", "Cc", "Reply-To", "Date")


class Addressing(NamedTuple):
    from_: Mailbox
    to: list[Mailbox]
    cc: list[Mailbox]
    bcc: list[Mailbox]
    reply_to: list[Mailbox]

    @property
    def recipients(self) -> list[str]:
        return [box.address for box in (*self.to, *self.cc, *self.bcc)]


def addressing_of(message: Message) -> Addressing:
    """Whom one request takes. Any other recipient gets the email by a later request."""
    headers = message.headers
    left = set(message.recipients)
    to, cc = _take(headers.get("To", ""), left), _take(headers.get("Cc", ""), left)
    bcc = [Mailbox("", address) for address in sorted(left)]
    if not to:  # which an API insists on. A blind copy goes alone then, so that it stays blind
        to, cc, bcc = (cc, [], bcc) if cc else (bcc[:1], [], [])
    (from_,) = _mailboxes(headers["From"])
    return Addressing(from_, to, cc, bcc, _mailboxes(headers.get("Reply-To", "")))


def _take(header: str, left: set[str]) -> list[Mailbox]:
    if header in left:  # as in all list mail
        left.remove(header)
        return [Mailbox("", header)]
    taken = []
    for box in _mailboxes(header):
        if box.address in left:
            left.remove(box.address)
            taken.append(box)
    return taken


def _mailboxes(header: str) -> list[Mailbox]:
    return [addresses.split_name(one) for one in addresses.split_list(header)]


def spelled(mailboxes: list[Mailbox]) -> list[str]:
    """A name is quoted where it must be. The provider encodes it."""
    return [
        str(Address(name, *address.rsplit("@", 1))) if name else address
        for name, address in mailboxes
    ]


def as_objects(mailboxes: list[Mailbox]) -> list[dict[str, str]]:
    return [{"email": address, **({"name": name} if name else {})} for name, address in mailboxes]


def other_headers(message: Message) -> dict[str, str]:
    return {name: value for name, value in message.headers.items() if name not in _HAVE_FIELDS}
