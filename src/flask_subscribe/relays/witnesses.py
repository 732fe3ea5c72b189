"""Telling dead addresses from a broken relay, which calls everybody outside it unknown.

A *witness* is an address that the relay took lately. If it refuses a reader again, and right
afterwards takes the witnesses, then the refusal is about that reader. They are sent nothing.

Nothing says which mailboxes are on the relay itself. So a witness must share the reader's domain,
or else the relay must have served more domains than it is likely to have of its own.
"""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from .. import addresses, clock
from ..errors import InvalidAddress
from ..outbox.eligibility import Condition
from ..outbox.states import UNSENT, Status
from ..store import session
from ..store.row_types import ClaimedSend
from ..store.tables import sends
from ..transports.attempt import Attempt

s = sends.c
FEWEST_DOMAINS = 4  # apart from the sender's. A relay may well have fewer of its own
ENOUGH_DOMAINS = 20  # however many readers it refuses
LOOK_BACK = 2000  # sends
REFUSALS_LAST = timedelta(days=3)
_REFUSED_RECIPIENT = re.compile(r"(?:^|; )(\S+@\S+): ")  # in the error of a send that has several


class Witnesses:
    """What a relay has taken and refused lately, as it bears on the sends of one mailing."""

    def __init__(self, relay: str, send: ClaimedSend, *only_taken: Condition) -> None:
        on_relay = s.relay == relay
        # The address of a send with several recipients may not be one that was taken.
        taken = (on_relay, s.status == Status.SENT, s.outcomes.is_(None), *only_taken)
        latest = sa.select(s.recipient).where(*taken, s.finished_at.is_not(None))
        self._taken = _addresses(latest.order_by(s.finished_at.desc()))

        in_mailing = (s.status.in_(UNSENT), s.lane == send.lane, s.mailing_id == send.mailing_id)
        untried = (s.error.is_(None), s.due_at <= clock.now())
        self._untried = set(_addresses(sa.select(s.recipient).where(*in_mailing, *untried)))

        waiting = s.status.in_(UNSENT)
        lately = s.finished_at > clock.now() - REFUSALS_LAST
        ended = s.status.in_((Status.FAILED, Status.BOUNCED)) & lately
        self._refused: dict[str, set[str]] = defaultdict(set)  # by the refusal's code
        for which in (waiting, ended):
            query = sa.select(s.recipient, s.error).where(on_relay, which, s.error.is_not(None))
            for recipient, error in session.execute(query.limit(LOOK_BACK)):
                address = addresses.split_name(recipient or "").address.lower()
                refused = _REFUSED_RECIPIENT.findall(error) or [address]
                self._refused[_code_in(error)].update(refused)

    def of(self, attempt: Attempt) -> tuple[str, ...] | None:
        """None if nobody can vouch for the relay yet. Empty if it needs nobody."""
        own = set(attempt.addresses)
        refusals = self._refused.values()
        alike = [refused for refused in refusals if refused & own] or refusals
        in_question = own.union(self._untried, *alike)
        its_others = [each for each, (status, _) in attempt.done.items() if status == Status.SENT]
        taken = (each for each in self._taken + its_others if each not in in_question)
        by_domain = {_domain(each): each for each in taken}

        own_domains = sorted({_domain(address) for address in own})
        if all(domain in by_domain for domain in own_domains):
            return tuple(by_domain[domain] for domain in own_domains)

        by_domain.pop(_domain(attempt.message.sender), None)
        needed = min(max(len(in_question) + 1, FEWEST_DOMAINS), ENOUGH_DOMAINS)
        is_the_only_one = len(in_question) == 1  # a broken relay would have refused others too
        if len(by_domain) < needed and not is_the_only_one:
            return None
        # Spread out, since the latest mail, or the earliest, may all have been local.
        step = max(len(by_domain) // FEWEST_DOMAINS, 1)
        return tuple(by_domain.values())[::step][:FEWEST_DOMAINS]


def _addresses(recipients: "session.Query") -> list[str]:
    found = []
    for recipient in session.scalars(recipients.limit(LOOK_BACK)):
        with suppress(InvalidAddress):
            found.append(addresses.mailbox(recipient).address)
    return found


def _code_in(error: str) -> str:
    """Not its words, which may name each reader's domain or carry a random reference."""
    code = re.search(r"(?:^|: )([45]\d\d)\b", error)
    return code[1] if code else ""


def _domain(address: str) -> str:
    return address.rpartition("@")[2]
