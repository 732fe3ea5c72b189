"""Bounce and complaint emails: reading one, and acting on it if it proves that it is real."""

from dataclasses import dataclass

from ..subscribers import rows
from . import attribution, emails
from .attribution import NamedSend
from .emails import Finding, parts
from .events import BounceEvent, act_on

MAX_BYTES = 5_000_000  # the report comes first, so the rest of a larger email can be ignored


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    references: list[str]  # to our sends
    anonymous_complaint: bool = False  # providers often strike out who complained


def read(data: bytes) -> Report:
    try:
        mail = parts.split(data[:MAX_BYTES])
    except (RecursionError, ValueError):
        return Report([], [])
    quoting = "\n".join((mail.header("in-reply-to"), mail.header("references"), mail.whole))
    quoted = attribution.references_in(quoting)
    if complaint := emails.complaint(mail):
        return Report(complaint.findings, quoted, complaint.anonymous)
    return Report(list(dict.fromkeys(emails.bounces(mail))), quoted)


def settle(report: Report) -> list[tuple[BounceEvent, bool]]:
    """Act on a report. Each finding comes back with whether the report proved that it is real.

    Anybody can mail a forged one, so it must quote the Message-ID of a send to that address.
    """
    quoted = [quote.send for quote in attribution.quotes(report.references)]
    ours = {address: send for send in quoted for address in send.all_recipients()}
    findings = report.findings
    if report.anonymous_complaint and len(ours) == 1:
        findings = [Finding(BounceEvent(next(iter(ours)), "complaint", "Feedback: abuse"))]
    settled = []
    for finding in findings:
        address = next((a for a in (finding.event.address, finding.alias) if a and a in ours), None)
        event = finding.event._replace(address=address or finding.event.address)
        if address and not _outdated(event, ours[address]):
            act_on(event, ours[address].message_id, ours[address])
        settled.append((event, address is not None))
    return settled


def _outdated(event: BounceEvent, send: NamedSend) -> bool:
    """A reader who has confirmed since that send has shown that the address works."""
    reader = rows.find(event.address)
    if event.meaning != "dead" or not reader or not reader.confirmed_at or not send.finished_at:
        return False
    return reader.confirmed_at > send.finished_at
