"""Why mail to each recipient failed, from a notice that was written for people.

The notice is first shared out among the recipients, so that none is judged by a neighbour's words.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise
from typing import NamedTuple

from ...transports.smtp import replies
from .parts import first_address, paragraphs

# Stricter than an address in a field, since punctuation and other scripts surround it here.
ADDRESS = re.compile(r"(?<![\w.+=-])\w[\w.+='&/#$~-]{0,63}@(?:[\w-]{1,63}\.){1,8}[\w-]{2,63}")


def passages(notice: str, recipients: set[str]) -> dict[str, str]:
    if len(recipients) == 1:
        return dict.fromkeys(recipients, notice)
    found: dict[str, list[str]] = {address: [] for address in recipients}
    for paragraph in paragraphs(notice):
        for address, words in _attributed(paragraph, recipients):
            found[address].append(words)
    return {address: "\n".join(lines) for address, lines in found.items()}


def _attributed(paragraph: str, recipients: set[str]) -> Iterator[tuple[str, str]]:
    """A line is about the recipient that it names, or else about the last one named above it."""
    current = None
    answered = False
    for line in _lines(paragraph, recipients):
        named = {address for _, address in _mentions(line, recipients)}
        has_reply = bool(REPLY_CODE.search(line))
        if named:
            current = named.pop() if len(named) == 1 else None
            answered = False
        elif answered and has_reply and not line[0].isspace():
            current = None  # another reply, which does not say whom it is about
        answered = answered or has_reply
        if current:
            yield current, line


def _lines(paragraph: str, recipients: set[str]) -> Iterator[str]:
    """A line that runs `address: reason; address: reason` counts as one for each."""
    for line in paragraph.split("\n"):
        starts = [start for start, _ in _mentions(line, recipients)]
        if starts and not line[: starts[0]].strip(' \t<"'):
            cuts = [0, *starts[1:], len(line)]
            yield from (line[start:end] for start, end in pairwise(cuts))
        else:
            yield line


def _mentions(line: str, recipients: set[str]) -> Iterator[tuple[int, str]]:
    """Where the line turns to a recipient, and to which."""
    previous = None
    for found in ADDRESS.finditer(line):
        address = first_address(found[0])
        if address in recipients and address != previous:
            previous = address
            yield found.start(), address


# What one recipient's passage says.

# `550` or `5.1.1`, but not a piece of an IP address, a size, a time or a queue id.
REPLY_CODE = re.compile(r"(?<![\w./=+-])([45][0-5]\d|[45]\.\d\.\d{1,3})(?!\w|\.\w|@)")

_NOT_FINAL = re.compile(
    r"(is|been|was) delayed|warning (message )?only|only a (temporary|warning)|temporary failure"
    r"|will (be retried|retry|keep trying|continue)|not yet been delivered|still undelivered"
    r"|queue too long|retry time(out)? |failing for a long time",
    re.IGNORECASE,
)
# The remote server had not yet heard who the recipient is, so "no such user" is about us.
_BEFORE_RCPT = re.compile(
    r"(after|to|like our) (pipelined |the )?(mail from|mail command|helo|ehlo|initial connection)"
    r"|(sender|my name) was rejected|\[mail_from\]|>>> (mail from|helo|ehlo)[^<\n]*(<.{0,300})?\n<<< 5",
    re.IGNORECASE,
)
# A summary of our mail. Its subject may be about anything.
_SUMMARY = re.compile(r"(?im)^[ \t]*(subject|sent|date|message-id|from):.*(\n[ \t]{4,}\S.*)?")
# What the reporting server puts before a reply that it quotes.
_LEAD_IN = re.compile(r"^.{0,400}\b(said|returned was):|\bhost:? \S{1,255}( ?\[[\w.:]{1,50}\])?:")
_AFTER_DATA = re.compile(r"(?i)end\s+of\s+data|after I sent the message|final data")
_BARE_UNKNOWN_USER = re.compile(r"(?i)unknown user|user unknown")


class Reason(NamedTuple):
    words: str
    dead: bool
    after_data: bool = False  # the server took the recipient, and refused once it saw the message


def read(passage: str) -> Reason:
    reason = _weigh(_SUMMARY.sub("", passage))
    after_data = bool(_AFTER_DATA.search(passage))
    dead = reason.dead and not (after_data and may_be_a_filter(reason.words))
    return Reason(reason.words, dead, after_data)


def may_be_a_filter(reply: str) -> bool:
    """Some mobile carriers answer "unknown user" to a message that a live reader's filter stops."""
    return bool(_BARE_UNKNOWN_USER.search(reply)) and "5.1.1" not in reply


def _weigh(passage: str) -> Reason:
    """Dead only if some statement says so, and none gives another cause."""
    server_replies = _replies(passage)
    statements = [" ".join(statement.split()) for statement in server_replies or _prose(passage)]
    for statement in statements:
        if replies.clears_the_address(statement):
            return Reason(statement, dead=False)
    if not is_final(passage) or _BEFORE_RCPT.search(passage):
        return Reason(" ".join(statements)[:500], dead=False)
    for statement in statements:
        code = REPLY_CODE.search(statement)
        temporary = code and code[0].startswith("4")
        if not temporary and replies.says_dead(statement):
            return Reason(statement, dead=True)
    return Reason(statements[0] if server_replies else "", dead=False)


def is_final(notice: str) -> bool:
    return not _NOT_FINAL.search(" ".join(notice.split()))


def _prose(passage: str) -> list[str]:
    """Its paragraphs, without the stock opening, which speaks of senders and headers."""
    return list(dropwhile(_is_opening, paragraphs(passage)))


def _is_opening(paragraph: str) -> bool:
    if replies.says_dead(paragraph) or replies.says_full(paragraph):
        return False
    return not re.search(r"(?im)^(?![ \t]*to:).*@", paragraph)


def _replies(passage: str) -> list[str]:
    """The SMTP replies that it quotes. They are surer than the advice around them."""
    replies: list[list[str]] = []
    for paragraph in paragraphs(passage):
        code = None
        for line in paragraph.split("\n"):
            found = REPLY_CODE.search(line)
            if found and (found[0] != code or _is_sendmails_own(line, replies[-1])):
                code = found[0]
                replies.append([])
            if code:
                replies[-1].append(_LEAD_IN.sub("", line))
    texts = ["\n".join(lines) for lines in replies]
    return [text for text in texts if text.startswith("<<<")] or texts


def _is_sendmails_own(line: str, reply: list[str]) -> bool:
    """Sendmail marks a remote reply with `<<<`, and below it calls any 550 "User unknown"."""
    return reply[0].startswith("<<<") and not line.startswith("<<<")
