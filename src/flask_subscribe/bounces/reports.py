"""Bounce (RFC 3464) and complaint (RFC 5965) emails."""

import email
import hmac
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from email.message import Message
from typing import NamedTuple

import sqlalchemy as sa

from .. import addresses
from ..errors import InvalidAddress
from ..store import session
from ..store.tables import sends
from ..subscribers import rows
from ..transports import smtp_replies
from .events import BounceEvent, act_on

MAX_BYTES = 5_000_000  # the report comes first, so the rest of a larger email can be ignored
MAX_RECIPIENTS = 1000

_OUR_ID = re.compile(r"(\d{1,18})\.[0-9a-f]{32}@[A-Za-z0-9.-]+[A-Za-z0-9]")
_ADDRESS = re.compile(r"[^\s<>;,\"@()]{1,64}@[^\s<>;,\"@()]{1,255}")
_REDACTED = re.compile(r"([0-9a-f]{12,}|[\w+/]{20,}=+|redacted|x{3,})@")  # RFC 6590
_REPORTS = ("delivery-status", "global-delivery-status", "feedback-report")
_ORIGINALS = ("rfc822", "rfc822-headers", "global", "global-headers")


class _QuotedSend(NamedTuple):
    message_id: str | None
    recipient: str | None
    cc: str | None
    bcc: str | None
    finished_at: datetime | None


@dataclass(frozen=True)
class Finding:
    event: BounceEvent
    alias: str = ""  # the address that we sent to, where it forwards to the one that failed


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    quoted_ids: list[str]
    anonymous_complaint: bool = False  # providers often strike out who complained


def _text(part: Message) -> str:
    payload = part.get_payload()
    if isinstance(payload, list):
        blocks = (each for each in payload if isinstance(each, Message))
        return "\n\n".join(
            "".join(f"{k}: {v}\n" for k, v in b.raw_items()) + _text(b) for b in blocks
        )
    data = part.get_payload(decode=True)
    return data.decode(errors="replace") if isinstance(data, bytes) else ""


def _parts(message: Message) -> Iterator[Message]:
    """Not those of an enclosed message: it is the mail that bounced, and may itself be a report."""
    if message.get_content_maintype() == "multipart" and message.is_multipart():
        for part in message.get_payload():
            yield from _parts(part)  # type: ignore[arg-type]
    else:
        yield message


def _field(name: str, text: str) -> list[str]:
    found = re.findall(rf"(?im)^{name}[ \t]*:(.*(?:\n[ \t].*)*)", text)
    return [" ".join(value.split()) for value in found]


def _address(value: str) -> str:
    """One that we could not have mailed is still reported, as it is spelled."""
    found = _ADDRESS.search(value[:1000].replace('"', ""))
    try:
        return addresses.normalize(found[0]) if found else ""
    except InvalidAddress:
        return found[0].lower() if found and found[0].isprintable() else ""


def read(data: bytes) -> Report:
    try:
        parts = list(_parts(email.message_from_bytes(data[:MAX_BYTES])))
        texts = [(part.get_content_subtype(), _text(part).replace("\r\n", "\n")) for part in parts]
    except (RecursionError, ValueError):
        return Report([], [])
    whole = "\n\n".join(text for _, text in texts)
    original = "\n\n".join(text for kind, text in texts if kind in _ORIGINALS)
    reports = [text for kind, text in texts if kind in _REPORTS]
    fields = "\n\n".join(reports)
    if not fields and re.search(r"(?im)^reporting-mta:", whole):
        fields = whole  # some servers break their MIME structure, and leave the report as text
    quoted = list(dict.fromkeys(found[0] for found in _OUR_ID.finditer(whole)))[:20]
    if kinds := _field("feedback-type", fields):
        return _complaint(kinds[0].lower(), fields, original, quoted)

    for_people = ""
    if reports:
        for_people = next((text for kind, text in texts if kind == "plain"), "")[:20_000]
    blocks = [b for b in re.split(r"\n\s*\n", fields) if re.search(r"(?im)^\w+-recipient", b)]
    findings = [_bounce(b, for_people, alone=len(blocks) == 1) for b in blocks[:MAX_RECIPIENTS]]
    distinct = dict.fromkeys(finding for finding in findings if finding.event.address)
    return Report(list(distinct), quoted)


def _complaint(kind: str, fields: str, original: str, quoted: list[str]) -> Report:
    named = _field("original-rcpt-to", fields) or _field("to", original)[:1]
    complained = kind in ("abuse", "fraud", "opt-out")
    found = dict.fromkeys(filter(None, map(_address, named[:MAX_RECIPIENTS])))
    findings = [
        Finding(BounceEvent(a, "complaint" if complained else "other", f"Feedback: {kind}"))
        for a in found
    ]
    return Report(
        findings, quoted, anonymous_complaint=complained and all(map(_REDACTED.match, found))
    )


def _bounce(block: str, prose: str, alone: bool) -> Finding:
    names = ("final-recipient", "original-recipient", "action", "status", "diagnostic-code")
    final, alias, action, status, diagnostic = (
        next(iter(_field(name, block)), "") for name in names
    )
    address = _address(final) or _address(alias)
    source, _, words = diagnostic.partition(";")
    if not diagnostic:  # then the part for people may say why
        words = next((p for p in re.split(r"\n\s*\n", prose) if address in p.lower()), "")
    words = " ".join(f"{words or source} {status}".split())
    dead = (
        action.lower().startswith("failed")
        and not status.startswith("4")
        and smtp_replies.classify("rcpt", 550, words) == "suppress"
        # A delivery program's error, such as procmail's, is about the server.
        and (source.strip().lower() != "x-unix" or "user unknown" in words.lower())
        and not (alone and smtp_replies.says_full(prose[:300]))
    )
    return Finding(BounceEvent(address, "dead" if dead else "other", words), _address(alias))


def _quoted_sends(report: Report) -> Iterator[_QuotedSend]:
    for quoted in report.quoted_ids:
        row = session.first(
            _QuotedSend, sa.select(sends).filter_by(id=int(quoted.partition(".")[0]))
        )
        if row and hmac.compare_digest(row.message_id or "", f"<{quoted}>"):
            yield row


def settle(report: Report) -> list[tuple[BounceEvent, bool]]:
    """Act on a report. Each finding comes back with whether the report proved that it is real.

    Anybody can mail a forged one, so it must quote the Message-ID of a send to that address.
    """
    ours = {}
    for send in _quoted_sends(report):
        named = _ADDRESS.findall(f"{send.recipient or ''},{send.cc or ''},{send.bcc or ''}")
        ours.update({_address(one): send for one in named})
    findings = report.findings
    if report.anonymous_complaint and len(ours) == 1:
        findings = [Finding(BounceEvent(next(iter(ours)), "complaint", "Feedback: abuse"))]
    settled = []
    for finding in findings:
        address = next((a for a in (finding.event.address, finding.alias) if a and a in ours), None)
        event = finding.event._replace(address=address or finding.event.address)
        if address and not _outdated(event, ours[address]):
            act_on(event, ours[address].message_id or "")
        settled.append((event, address is not None))
    return settled


def _outdated(event: BounceEvent, send: _QuotedSend) -> bool:
    """A reader who has confirmed since that send has shown that the address works."""
    reader = rows.find(event.address)
    if event.meaning != "dead" or not reader or not reader.confirmed_at or not send.finished_at:
        return False
    return reader.confirmed_at > send.finished_at
