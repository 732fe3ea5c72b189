"""Addresses that the relay has just called dead, so that the rest of a batch does not ask again.

Transactional mail is prepared well ahead, and a connection can work through all of it before the
tick has recorded the first refusal.
"""

from dataclasses import replace

from ..transports.attempt import Attempt, Outcome, Verdict


class DeadAddresses:
    """Shared by a pool's connections."""

    def __init__(self) -> None:
        self._refusals: dict[tuple[str, bool], Verdict] = {}

    def note(self, outcome: Outcome) -> None:
        for address, verdict in outcome.verdicts.items():
            if verdict.action == "suppress":
                self._refusals[_question(address, outcome.attempt)] = verdict._replace(
                    stage="local"
                )

    def strike_from(self, attempt: Attempt) -> None:
        """Take them out of its envelope, and give them the answer that they had."""
        if not self._refusals or attempt.probe:
            return
        for address in attempt.message.recipients:
            if refusal := self._refusals.get(_question(address, attempt)):
                attempt.struck[address] = refusal
        left = tuple(each for each in attempt.message.recipients if each not in attempt.struck)
        attempt.message = replace(attempt.message, recipients=left)

    def forget(self) -> None:
        self._refusals.clear()


def _question(address: str, attempt: Attempt) -> tuple[str, bool]:
    """With witnesses it is a new one, since the answer may then be believed."""
    return address, attempt.witnesses is not None
