"""Amazon SES's notifications in JSON, from an SNS topic that is subscribed to by email."""

import json
from itertools import islice

from ..events import BounceEvent
from ..webhooks import ses
from ..webhooks.base import MISSHAPEN
from .findings import MAX_RECIPIENTS, Finding, first_address
from .parts import Parts


def read(mail: Parts) -> list[Finding]:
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
