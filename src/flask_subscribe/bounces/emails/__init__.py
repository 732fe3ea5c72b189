"""The forms that a bounce or complaint email can take. Nothing here touches the database."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ...transports.smtp import replies
from ..events import BounceEvent, Meaning
from ..webhooks import ses
from ..webhooks.base import MISSHAPEN
from . import reasons
from .parts import MAX_NOTICE, Parts, all_fields, field, first_address, paragraphs
from .reasons import ADDRESS

MAX_RECIPIENTS = 1000


@dataclass(frozen=True)
class Finding:
    """What an email says about one recipient."""

    event: BounceEvent
    alias: str = ""  # the address that we sent to, where it forwards to the one that failed


def bounces(mail: Parts) -> list[Finding]:
    return _delivery_status(mail) or _ses_notification(mail) or _free_form(mail)


# Complaints: feedback reports (RFC 5965), and Outlook.com's, which only enclose our mail.

_REDACTED = re.compile(r"([0-9a-f]{12,}|[\w+/]{20,}=+|redacted|x{3,})@")  # RFC 6590
_OUTLOOK_RECIPIENT = "x-hmxmroriginalrecipient"


class Complaint(NamedTuple):
    findings: list[Finding]
    anonymous: bool


def complaint(mail: Parts) -> Complaint | None:
    kind = field("feedback-type", mail.fields).lower()
    if not kind and mail.header("subject").lower().startswith("complaint about message from"):
        kind = "abuse"
    if not kind:
        return None
    named = (
        all_fields("original-rcpt-to", mail.fields)
        or all_fields(_OUTLOOK_RECIPIENT, mail.headers + mail.original)
        or [field("to", mail.original)]
    )
    found = dict.fromkeys(filter(None, map(first_address, named[:MAX_RECIPIENTS])))
    meaning: Meaning = "complaint" if kind in ("abuse", "fraud", "opt-out") else "other"
    findings = [Finding(BounceEvent(address, meaning, f"Feedback: {kind}")) for address in found]
    return Complaint(findings, meaning == "complaint" and all(map(_REDACTED.match, found)))


# Standard bounces (RFC 3464), which have a block of fields for each recipient.

_ONCE_A_BLOCK = re.compile(r"(?im)^(original-recipient|final-recipient|action)[ \t]*:")
_REMOTE_REPLY = re.compile(r"\s*smtp\s*;\s*5\d\d\b", re.IGNORECASE)


def _delivery_status(mail: Parts) -> list[Finding]:
    blocks = [block for block in _blocks(mail.fields) if _recipient(block)][:MAX_RECIPIENTS]
    if not blocks:
        return []
    passage_of = reasons.passages(mail.notice, {_recipient(block) for block in blocks})
    reason_of = {address: reasons.read(passage) for address, passage in passage_of.items()}
    # A full mailbox may have a dead address's status, and the truth at the top of the notice.
    full = len(blocks) == 1 and replies.says_full(mail.notice[:300])
    findings = []
    for block in blocks:
        address = _recipient(block)
        reason = _reason(block, reason_of[address])
        failed = field("action", block).lower().startswith(("fail", "error"))
        dead = failed and reason.dead and not full
        event = BounceEvent(address, "dead" if dead else "other", reason.words)
        findings.append(Finding(event, first_address(field("original-recipient", block))))
    return findings


def _blocks(fields: str) -> Iterator[str]:
    """Some servers leave out the empty line between blocks, so a repeated field starts one too."""
    for paragraph in paragraphs(fields):
        start = 0
        seen: set[str] = set()
        for found in _ONCE_A_BLOCK.finditer(paragraph):
            name = found[1].lower()
            if name in seen:
                yield paragraph[start : found.start()]
                start = found.start()
                seen.clear()
            seen.add(name)
        yield paragraph[start:]


def _recipient(block: str) -> str:
    final = first_address(field("final-recipient", block))
    return final or first_address(field("original-recipient", block))


def _reason(block: str, in_notice: reasons.Reason) -> reasons.Reason:
    status, diagnostic = field("status", block), field("diagnostic-code", block)
    source, _, words = diagnostic.partition(";")
    words = (words or source or in_notice.words).strip()
    with_status = f"{words} {status}".strip()
    dead = not status.startswith("4") and replies.says_dead(with_status)
    if _REMOTE_REPLY.match(diagnostic) and status.startswith("5.1."):
        # The status may be a guess from the code: Sendmail makes any 550 a 5.1.1, and any 553 a
        # 5.1.3. So the remote server must have said it too.
        dead = dead and replies.says_dead(words)
    elif source.strip().lower() == "x-unix":
        # A delivery program's error, such as procmail's, is about the server.
        dead = dead and "user unknown" in words.lower()
    elif not diagnostic and in_notice.words:
        dead = dead and in_notice.dead
    # 5.2.0 is Sendmail's status for a refusal after the message.
    if (in_notice.after_data or status == "5.2.0") and reasons.may_be_a_filter(words):
        dead = False
    return reasons.Reason(with_status, dead)


# Amazon SES's notifications in JSON, from an SNS topic that is subscribed to by email.


def _ses_notification(mail: Parts) -> list[Finding]:
    # Mail servers break the one long line, and Sendmail marks each break with a "!".
    text = mail.whole.replace("!\n ", "").replace("\n ", "").replace("\n", "").strip()
    try:
        event, _ = json.JSONDecoder().raw_decode(text)  # a footer follows it
        notices = list(islice(ses.notices(ses.event_in(event)), MAX_RECIPIENTS))
    except MISSHAPEN:
        return []
    findings = []
    for notice in notices:
        if address := first_address(str(notice.address)):
            detail = f"ses: {notice.server_reply or notice.kind}"
            findings.append(Finding(BounceEvent(address, notice.verdict(), detail)))
    return findings


# Bounces with no fields for programs, as qmail, Exim, Exchange and many others write them.

_DAEMON = re.compile(
    r"(?i)daemon|post_?master|mail delivery|mail administrator|system administrator|^<>$"
)
_BOUNCE_SUBJECT = re.compile(
    r"(?i)(fwd?:)?\W*(undeliver|returned (e?mail|message)|failure notice|non[- ]?deliver|mail system error"
    r"|((e?mail|message|permanent) )?delivery (status|fail|has failed|error|report|notification)"
    r"|(e?mail|message) (could not be|not) delivered)"
)
_REPLY_SUBJECT = re.compile(
    r"(?i)(re|aw|fwd?)\s*:|auto(matic)?[- ]?(reply|response)|out of (the )?office"
)
# What comes before an address that is not a recipient's.
_NOT_A_RECIPIENT = re.compile(
    r"(?i)\b(from|sender|sent by|contact|message-id|reply-to|references|postmaster)( \w+)?[\s:<\"]*$"
)
_ALIAS = re.compile(rf"(?i)\((?:ultimately )?(?:generated|expanded) from:? <?({ADDRESS.pattern})")


def _free_form(mail: Parts) -> list[Finding]:
    if not _is_bounce(mail):
        return []
    recipients = _recipients(mail)
    passage_of = reasons.passages(mail.notice, set(recipients))
    final = reasons.is_final(mail.notice)
    findings = []
    for address in recipients:
        reason = reasons.read(passage_of[address])
        event = BounceEvent(address, "dead" if final and reason.dead else "other", reason.words)
        alias = _ALIAS.search(passage_of[address])
        findings.append(Finding(event, first_address(alias[1]) if alias else ""))
    return findings


def _is_bounce(mail: Parts) -> bool:
    """A reader's reply quotes our Message-ID too, and may well say that an address is gone."""
    subject = mail.header("subject")
    if mail.header("x-failed-recipients") or _BOUNCE_SUBJECT.match(subject):
        return True
    return bool(_DAEMON.search(mail.header("from"))) and not _REPLY_SUBJECT.match(subject)


def _recipients(mail: Parts) -> list[str]:
    listed = _addresses(mail.header("x-failed-recipients"))
    ours = _addresses(f"{mail.header('to')} {mail.header('from')}")
    named = [
        address for address in _addresses(mail.notice) if address in listed or address not in ours
    ]
    if listed and set(listed) <= set(named):
        return listed
    return named or listed or _addresses(field("to", mail.original))


def _addresses(text: str) -> list[str]:
    found = []
    for match in islice(ADDRESS.finditer(text[:MAX_NOTICE]), MAX_RECIPIENTS):
        before = text[max(0, match.start() - 40) : match.start()]
        if not _NOT_A_RECIPIENT.search(before):
            found.append(first_address(match[0]))
    return list(dict.fromkeys(filter(None, found)))
