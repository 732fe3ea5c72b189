"""Making a attempt of a claimed send, or finding that none can be made."""

import json
import re

import sqlalchemy as sa

from .. import state
from ..config import Config, Sender
from ..emails import transactional
from ..emails.composer import Composer, NothingToSay
from ..errors import InvalidInput, MessageError, TemplateError
from ..store import session
from ..store.tables import Row, sends
from ..subscribers import lifecycle
from ..transports.attempt import Attempt, Outcome, Verdict
from ..values import Message

DEAD = "The address is known to be dead."
ERASED = "Its content was erased, so it cannot be sent again. Queue a new email."


class Preparer:
    def __init__(self, config: Config) -> None:
        self._composer = Composer(config)
        self._redirect = config.redirect_to

    def pack(self, send: Row, sender: Sender) -> Attempt | Outcome:
        """An Outcome means that there is nothing to send. Raises TemplateError."""
        try:
            if send.kind in ("host", "test"):
                return self._pack_own(send, sender)
            return self._attempt(
                send, sender, (send.recipient,), self._composer.list_mail_bytes(send, sender)
            )
        except NothingToSay:
            return _unsent(send, Verdict("cancel", "No posts were left for it."))
        except (InvalidInput, MessageError) as error:
            return _unsent(send, Verdict("fail", str(error)))
        except (TemplateError, sa.exc.SQLAlchemyError):
            raise
        except Exception as error:
            state.log.exception("Send %d could not be made.", send.id)
            problem = f"It could not be made: {type(error).__name__}: {error}"
            if send.kind == "host":
                return _unsent(send, Verdict("fail", problem))
            raise TemplateError(problem) from error  # the same would befall every reader

    def _pack_own(self, send: Row, sender: Sender) -> Attempt | Outcome:
        if send.erased:
            raise MessageError(ERASED)
        columns = sa.select(*(sends.c[name] for name in transactional.MAX_BYTES)).filter_by(
            id=send.id
        )
        if (row := session.first(columns)) is None:
            raise MessageError("Its row was deleted.")
        email = transactional.read(row._mapping)
        done = json.loads(send.outcomes or "{}")
        for address in lifecycle.known_dead(email.recipients):
            done.setdefault(address, ["cancelled", DEAD])
        left = [address for address in email.recipients if address not in done]
        if not left:
            outcome = _unsent(send, Verdict("cancel", DEAD), email.recipients[-1])
            outcome.attempt.done = done
            return outcome
        # When the budget takes only some, one that keeps being refused must not always lead.
        turn = (send.attempts + send.setbacks) * send.weight % len(left)
        left = left[turn:] + left[:turn]
        data = self._composer.transactional_bytes(send, email, sender)
        attempt = self._attempt(send, sender, tuple(left[: send.weight]), data)
        attempt.done, attempt.over_budget = done, len(left) - len(attempt.addresses)
        return attempt

    def _attempt(
        self, send: Row, sender: Sender, addresses: tuple[str, ...], data: bytes
    ) -> Attempt:
        envelope = addresses
        if self._redirect:
            envelope = (self._redirect.address,)
            head, gap, body = data.partition(b"\r\n\r\n")
            head = re.sub(rb"(?m)^(To|Cc):", rb"X-Original-\1:", head)
            data = f"To: {envelope[0]}\r\n".encode() + head + gap + body
        return Attempt(
            send, Message(send.message_id, sender.envelope_from, envelope, data), addresses
        )


def _unsent(send: Row, verdict: Verdict, address: str = "") -> Outcome:
    return Outcome.of(Attempt(send, Message("", "", (), b""), (address,)), verdict)
