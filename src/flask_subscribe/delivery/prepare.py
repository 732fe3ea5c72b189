"""Making a claimed send's message, or finding that none can be made."""

import json
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import NamedTuple

import sqlalchemy as sa

from .. import state
from ..addresses import Mailbox
from ..config import Config
from ..config.senders import Sender
from ..emails.composer import Composer
from ..emails.kinds import test_mail, transactional
from ..emails.messages import Addressed, Shared
from ..emails.mime import Encoder
from ..emails.render.rendering import Content
from ..errors import InvalidInput, MessageError, TemplateError
from ..outbox import attachments
from ..outbox.states import CancelReason, Kind, Status
from ..relays.relay import Relay, check_attachments
from ..store import session
from ..store.row_types import ClaimedSend
from ..store.tables import sends
from ..subscribers import lifecycle
from ..transports.attempt import Attempt, Outcome, Verdict
from ..values import Attachment, Message
from . import recipients

ERASED = "Its content was erased, so it cannot be sent again. Queue a new email."
READ_AT_ONCE = 200
MAX_LENGTH = 100_000  # of bodies and variables. A larger email is read alone, to spare memory

_COLUMNS = [sends.c[name] for name in transactional.Columns._fields]


def _length_of(column: sa.Column[str]) -> sa.ColumnElement[int]:
    return sa.func.coalesce(sa.func.length(column), 0)


_LENGTH = _length_of(sends.c.html) + _length_of(sends.c.text) + _length_of(sends.c.variables)
_IS_SMALL = _LENGTH <= MAX_LENGTH


class Checked(NamedTuple):
    email: transactional.Email
    dead: set[str]  # addresses that are known to be dead, perhaps also those of other emails


class Preparer:
    def __init__(self, config: Config) -> None:
        self._composer = Composer(config)
        self._redirect = config.redirect_to
        self._read_ahead = ReadAhead()

    def prepare(
        self, send: ClaimedSend, relay: Relay, following: Iterable[ClaimedSend]
    ) -> Attempt | Outcome:
        """An Outcome means that there is nothing to send. Raises TemplateError.

        `following` are the sends that will be prepared next.
        """
        sender = relay.sender_of(send)
        try:
            if send.erased:
                raise MessageError(ERASED)
            if send.kind == Kind.TRANSACTIONAL:
                checked = self._read_ahead.take(send, following)
                return self._prepare_transactional(send, relay, checked, sender)
            if send.kind == Kind.TEST:
                return self._prepare_test(send, relay)
            addressed = self._composer.mail_to_a_reader(send, sender)
            return self._attempt(send, relay, (send.recipient,), addressed)
        except (InvalidInput, MessageError) as error:
            return _unsent(send, Verdict("fail", str(error)))
        except (TemplateError, sa.exc.SQLAlchemyError):
            raise
        except Exception as error:
            state.log.exception("Send %d could not be made.", send.id)
            problem = f"It could not be made: {type(error).__name__}: {error}"
            if send.kind in (Kind.TRANSACTIONAL, Kind.TEST):
                return _unsent(send, Verdict("fail", problem))
            raise TemplateError(problem) from error  # it would happen for every reader

    def _prepare_test(self, send: ClaimedSend, relay: Relay) -> Attempt | Outcome:
        test = session.first(test_mail.Columns, sa.select(sends).filter_by(id=send.id))
        if test is None:
            raise MessageError("Its row was deleted.")
        email = transactional.Email([Mailbox("", send.recipient)], test.subject)
        checked = Checked(email, lifecycle.suppressed_for("bounce", email.recipients))
        sender = test.as_tested(relay.sender_of(send))
        return self._prepare_transactional(send, relay, checked, sender, test.content())

    def _prepare_transactional(
        self,
        send: ClaimedSend,
        relay: Relay,
        checked: Checked,
        sender: Sender,
        content: Content | None = None,
    ) -> Attempt | Outcome:
        email, done = checked.email, json.loads(send.outcomes or "{}")
        dead = CancelReason.DEAD_ADDRESS.explanation
        for address in checked.dead.intersection(email.recipients):
            done.setdefault(address, [Status.CANCELLED, dead])
        left = [address for address in email.recipients if address not in done]
        if not left:
            outcome = _unsent(send, Verdict("cancel", dead), email.recipients[-1])
            outcome.attempt.done = done
            return outcome

        files = _attachments_of(send, sender, relay.config) if send.attachment_token else ()
        addressed = self._composer.transactional_mail(send, email, sender, content, files)
        attempt = self._attempt(send, relay, recipients.in_turn(send, left), addressed)
        attempt.done = done
        attempt.over_budget = len(left) - len(attempt.addresses)
        return attempt

    def _attempt(
        self, send: ClaimedSend, relay: Relay, addresses: tuple[str, ...], addressed: Addressed
    ) -> Attempt:
        envelope = addresses
        if self._redirect:
            envelope = (self._redirect.address,)
            addressed = addressed.redirected(self._redirect.address)
        message = Message(send.message_id, relay.sender_of(send).envelope_from, envelope, addressed)
        size = addressed.make_ready(as_mime=relay.transport.wants_mime)
        return Attempt(send, message, addresses, size=size, unsettled_key=send.request_key)


def _attachments_of(send: ClaimedSend, sender: Sender, config: Config) -> tuple[Attachment, ...]:
    files = attachments.of(send.id)
    if not files:
        raise MessageError(ERASED)
    check_attachments(files, sender.name, config)  # the provider may be another by now
    return files


def _unsent(send: ClaimedSend, verdict: Verdict, address: str = "") -> Outcome:
    nothing = Addressed(Shared(Content("", ""), [], Encoder()), "", {})
    return Outcome.of(Attempt(send, Message("", "", (), nothing), (address,)), verdict)


class ReadAhead:
    """Reads transactional emails several at a time, so that each does not cost its own queries."""

    def __init__(self) -> None:
        self._batch: dict[int, ClaimedSend] = {}
        self._small: dict[int, Checked | InvalidInput] = {}

    def take(self, send: ClaimedSend, following: Iterable[ClaimedSend]) -> Checked:
        """Raises InvalidInput or MessageError if this one's row is not an email."""
        # By the claim, since a send that is claimed again may have been changed meanwhile.
        if self._batch.pop(send.id, None) is not send:
            alike = takewhile(lambda other: other.kind == Kind.TRANSACTIONAL, following)
            self._batch = {other.id: other for other in islice(alike, READ_AT_ONCE - 1)}
            self._small = _read([send.id, *self._batch], _IS_SMALL)
        found = self._small.pop(send.id, None) or _read([send.id]).get(send.id)
        if found is None:
            raise MessageError("Its row was deleted.")
        if isinstance(found, InvalidInput):
            raise found
        return found


def _read(ids: list[int], *conditions: sa.ColumnElement[bool]) -> dict[int, Checked | InvalidInput]:
    query = sa.select(sends.c.id, *_COLUMNS).where(session.among(sends.c.id, ids), *conditions)
    emails: dict[int, transactional.Email] = {}
    faults: dict[int, InvalidInput] = {}
    for send_id, *columns in session.execute(query).all():
        try:
            emails[send_id] = transactional.read(transactional.Columns(*columns))
        except InvalidInput as error:
            faults[send_id] = error
    addresses = [address for email in emails.values() for address in email.recipients]
    dead = lifecycle.suppressed_for("bounce", addresses)
    return {**faults, **{send_id: Checked(email, dead) for send_id, email in emails.items()}}
