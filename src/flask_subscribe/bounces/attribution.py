"""Which email a report is about: the one whose Message-ID it quotes. We never guess."""

import hmac
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from .. import addresses
from ..errors import InvalidAddress
from ..store import by_key
from ..store.tables import sends

MAX_QUOTED = 20
# A Message-ID up to its @: the send's id, a secret, and the copy's number if it is not the first.
# In a provider's metadata, underscores stand for the dots.
_REFERENCE = re.compile(r"(?<!\d)\d{1,18}[._][0-9a-f]{32}(?:[._]\d{1,3})?")
# Providers that may replace our Message-ID, each with a header that its events quote.
_ECHOED_HEADERS = {
    "postmark": "X-PM-Metadata-subscribe",
    "brevo": "X-Mailin-custom",
    "resend": "X-Subscribe-Send",
}


class NamedSend(NamedTuple):
    id: int
    status: str
    message_id: str
    mailing_id: int | None
    category_id: int | None
    relay: str
    recipient: str | None
    cc: str | None
    bcc: str | None
    finished_at: datetime | None

    def all_recipients(self) -> set[str]:
        found = set()
        for one in addresses.split_list(
            ",".join(filter(None, (self.recipient, self.cc, self.bcc)))
        ):
            with suppress(InvalidAddress):  # plain SQL may have written anything
                found.add(addresses.mailbox(one).address)
        return found


class Quote(NamedTuple):
    reference: str
    send: NamedSend


def echoed_headers(message_id: str, providers: Iterable[str], hosts_own: Collection[str]) -> str:
    """Header lines by which these providers' events will name an email. The host's headers win."""
    lines = ""
    for provider in providers:
        name = _ECHOED_HEADERS.get(provider)
        if name and name.lower() not in map(str.lower, hosts_own):
            reference = message_id.removeprefix("<").partition("@")[0]
            lines += f"{name}: {reference}\r\n"
    return lines


def references_in(text: str) -> list[str]:
    found = (reference.replace("_", ".") for reference in _REFERENCE.findall(text))
    return list(dict.fromkeys(found))[:MAX_QUOTED]


def quotes(references: list[str]) -> Iterator[Quote]:
    """Those of the references that have a send's secret."""
    for reference in references:
        send_id, secret, *_ = reference.split(".")
        send = by_key.find(NamedSend, sends, id=int(send_id))
        start = f"<{send_id}.{secret}"
        if send and hmac.compare_digest((send.message_id or "")[: len(start)], start):
            yield Quote(reference, send)


def only_quote_to(address: str, references: list[str]) -> Quote | None:
    """None unless exactly one of the quoted emails went to that address."""
    theirs = [quote for quote in quotes(references) if address in quote.send.all_recipients()]
    return theirs[0] if len(theirs) == 1 else None
