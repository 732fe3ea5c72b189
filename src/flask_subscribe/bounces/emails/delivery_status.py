"""Standard bounces (RFC 3464), which have a block of fields for each recipient."""

import re
from collections.abc import Iterator

from ...transports.smtp import replies
from ..events import BounceEvent
from . import passages, reasons
from .findings import MAX_RECIPIENTS, Finding, first_address
from .parts import Parts, field, paragraphs

_ONCE_A_BLOCK = re.compile(r"(?im)^(original-recipient|final-recipient|action)[ \t]*:")
_REMOTE_REPLY = re.compile(r"\s*smtp\s*;\s*5\d\d\b", re.IGNORECASE)


def read(mail: Parts) -> list[Finding]:
    blocks = [block for block in _blocks(mail.fields) if _recipient(block)][:MAX_RECIPIENTS]
    if not blocks:
        return []
    passage_of = passages.by_recipient(mail.notice, {_recipient(block) for block in blocks})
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
