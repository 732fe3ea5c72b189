"""Taking an email apart: the notice for people, the fields for programs, and our returned mail."""

import codecs
import email
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message

from ... import addresses
from ...characters import is_one_line
from ...errors import InvalidAddress

MAX_NOTICE = 50_000  # characters

_REPORTS = ("delivery-status", "global-delivery-status", "feedback-report")
_ORIGINALS = ("rfc822", "rfc822-headers", "global", "global-headers")
# A multipart whose boundary is broken is left as one text.
_NOTICES = ("plain", "report", "mixed")
_QUOTE_MARK = re.compile(r"(?m)^>( |$)")  # of a bounce that somebody forwarded
# Where a server pastes our mail, or its fields for programs, below its notice.
_END_OF_NOTICE = re.compile(
    r"""
    ^[ \t>|]* (received|return-path|dkim-signature|list-unsubscribe|reporting-mta|final-recipient) :
    | ^[ \t>|]* content-type: [ ]* (message/|text/rfc822)
    | ^.{0,40} \b(copy|headers?) [ ]of[ ] (the|your) [ ] (original[ ])? (message|e?mail)
    | ^[-=*_ \t]* (original|returned|unsent|undelivered) [ ] (message|mail) ([ ]headers?)?
        ([ ](as[ ])?follows)? [-=*_ \t.:]* $
    | ^[-=*_ \t]* message [ ] headers? [ ] follow
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Parts:
    headers: str
    notice: str  # never with our own mail in it, since a post may be about anything
    fields: str
    original: str
    whole: str

    def header(self, name: str) -> str:
        return field(name, self.headers)


def split(data: bytes) -> Parts:
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    message = email.message_from_bytes(_unix_lines(data))
    texts = [(part.get_content_subtype(), _text(part)) for part in _leaves(message)]

    def joined(*kinds: str) -> str:
        return "\n\n".join(text for kind, text in texts if kind in kinds)

    body = joined(*_NOTICES)
    if not body.strip():
        body = _html_as_text(joined("html"))
    body = _QUOTE_MARK.sub("", body)
    end = _END_OF_NOTICE.search(body[:MAX_NOTICE])
    cut = end.start() if end else MAX_NOTICE
    whole = "\n\n".join(text for _, text in texts)
    fields = joined(*_REPORTS)
    if not fields and field("reporting-mta", whole):
        fields = whole  # some servers break their MIME structure, and leave the report as text
    return Parts(_headers(message), body[:cut], fields, joined(*_ORIGINALS) or body[cut:], whole)


def all_fields(name: str, text: str) -> list[str]:
    """The value of each `Name: value` line, unfolded."""
    found = re.findall(rf"(?im)^{name}[ \t]*:(.*(?:\n[ \t].*)*)", text)
    return [" ".join(value.split()) for value in found]


def field(name: str, text: str) -> str:
    return next(iter(all_fields(name, text)), "")


def paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)


def _unix_lines(data: bytes) -> bytes:
    return b"\n".join(data.splitlines()) + b"\n"


def _leaves(message: Message) -> Iterator[Message]:
    """Not those of an enclosed message: it is the mail that bounced, and may itself be a report."""
    if message.get_content_maintype() == "multipart" and message.is_multipart():
        for part in message.get_payload():
            yield from _leaves(part)  # type: ignore[arg-type]
    else:
        yield message


def _headers(message: Message) -> str:
    return "".join(f"{name}: {value}\n" for name, value in message.raw_items())


def _text(part: Message) -> str:
    if part.is_multipart():
        blocks = (each for each in part.get_payload() if isinstance(each, Message))
        return "\n\n".join(_headers(block) + _text(block) for block in blocks)
    data = part.get_payload(decode=True)
    return _unix_lines(data).decode(errors="replace") if isinstance(data, bytes) else ""


def _html_as_text(html: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html[:MAX_NOTICE])
    page.strip_tags(["head", "style", "script"])
    for block in page.css("br, p, div, tr, li"):
        block.insert_after("\n")
    return page.text()


_ADDRESS = re.compile(r"[^\s<>;,\"@()]{1,64}@[^\s<>;,\"@()]{1,255}")


def first_address(value: str) -> str:
    """Normalized, or empty. One that we could not have mailed is given as it is spelled."""
    found = _ADDRESS.search(value[:1000].replace('"', ""))
    if not found:
        return ""
    try:
        return addresses.normalize(found[0])
    except InvalidAddress:
        return found[0].lower() if is_one_line(found[0]) else ""
