"""Replies that are about the connection, and say nothing of the message that they answer."""

import re

from ..attempt import Verdict

_WAITED_FOR_US = re.compile(r"timeout waiting for data", re.IGNORECASE)  # Amazon SES
_CONNECTION_LIMIT = re.compile(
    r"too many (\w+ ){0,2}(connections|sessions)"
    r"|(concurrent|simultaneous|parallel) (\w+ )?(connection|session)"
    r"|(connections?|thread) (count )?limit"
    r"|max\w* (number of )?(connections|sessions)",
    re.IGNORECASE,
)


def is_idle_timeout(verdict: Verdict) -> bool:
    if verdict.code not in (421, 451):
        return False
    if _WAITED_FOR_US.search(verdict.text):
        return True
    # 4.4.2 is a bad connection. After the final dot, it may be one further along the mail's way.
    return verdict.text.startswith("4.4.2") and verdict.stage != "end"


def is_connection_limit(verdict: Verdict) -> bool:
    """Microsoft 365 tells of its limit only after the final dot."""
    if verdict.stage == "rcpt":  # there, the relay may be quoting the reader's server
        return False
    return verdict.code >= 400 and bool(_CONNECTION_LIMIT.search(verdict.text))


def ends_the_session(verdict: Verdict) -> bool:
    return verdict.code == 421 or is_idle_timeout(verdict) or is_connection_limit(verdict)
