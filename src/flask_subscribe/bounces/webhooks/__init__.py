"""Hosted relays' webhooks. Each name in `config.PROVIDERS` has a module here, all of one shape."""

import hashlib
import importlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple, cast

from ... import addresses, state
from ...errors import InvalidAddress
from ...outbox import late_reports
from ...outbox.states import Status
from ...store import batches, database, dialects, session
from ...store.columns import storable
from .. import attribution
from ..events import BounceEvent, act_on, is_new
from .base import MISSHAPEN, Call, Drop, Notice, Provider, Replayed

MAX_BYTES = 5_000_000
# SendGrid's batches are the largest: 768 KB, which is a few thousand events.
MAX_EVENTS = 100_000  # with the routine ones, which cost next to nothing
MAX_NOTICES = 10_000  # each costs a few statements
PER_TRANSACTION = 100  # so that the host's own writes never wait for long

RestRelay = Callable[[str, str], None]  # takes a relay's name, and the reason


class Receipt(Enum):
    DONE = auto()
    TOO_EARLY = auto()  # it names a send that a tick still has, so it must come again
    TOO_LARGE = auto()
    MISSHAPEN = auto()
    REPLAYED = auto()


class _Received(NamedTuple):
    """A notice, with a hash of its event, and the Message-IDs that the event quotes."""

    notice: Notice
    identity: str
    references: list[str]


class _Checked(NamedTuple):
    event: BounceEvent
    drop: Drop | None
    identity: str
    references: list[str]


def _provider(name: str) -> Provider:
    return cast(Provider, importlib.import_module(f".{name}", __name__))


def authentic(provider: str, call: Call, secret: str) -> bool:
    try:
        return _provider(provider).authentic(call, secret)
    except MISSHAPEN:
        return False


def receive(provider: str, call: Call, rest_relay: RestRelay) -> Receipt:
    """Act on an authentic call. Each event acts once, so a call that fails may come again."""
    module = _provider(provider)
    try:
        with session.transaction():
            events = module.events(call)
    except Replayed:
        return Receipt.REPLAYED
    except MISSHAPEN:
        return Receipt.MISSHAPEN
    if len(events) > MAX_EVENTS:
        return Receipt.TOO_LARGE
    received: list[_Received] = []
    understood = not events
    for event in events:
        with suppress(*MISSHAPEN):
            received += _read(module, event)
            understood = True
        if len(received) > MAX_EVENTS:
            return Receipt.TOO_LARGE
    if not understood:
        return Receipt.MISSHAPEN
    if len(received) <= MAX_NOTICES:
        return _act(provider, received, rest_relay)
    # The call would be refused each time that it came, so readers' own words are taken from it now.
    words = [each for each in received if each.notice.meaning in ("complaint", "unsubscribed")]
    if len(words) <= MAX_NOTICES:
        _act(provider, words, rest_relay)
    return Receipt.TOO_LARGE


def _read(module: Provider, event: Any) -> list[_Received]:
    notices = list(islice(module.notices(event), MAX_EVENTS + 1))
    if not notices:
        return []
    text = json.dumps(event, sort_keys=True)
    identity = hashlib.sha256(text.encode()).hexdigest()
    references = attribution.references_in(text)
    return [_Received(notice, identity, references) for notice in notices]


def _act(provider: str, received: list[_Received], rest_relay: RestRelay) -> Receipt:
    """Readers and relays are locked in different transactions, or we could deadlock with a tick."""
    checked = list(filter(None, (_check(provider, each) for each in received)))
    checked.sort(key=lambda each: each.event.address)  # two calls lock readers in the same order
    for batch in _in_batches([each for each in checked if each.event.meaning != "other"]):
        with session.transaction():
            for each in batch:
                _act_on_reader(each)
    settled = []
    for batch in _in_batches([each for each in checked if each.drop and each.references]):
        with session.transaction():
            settled += [_act_on_send(each, rest_relay) for each in batch]
    return Receipt.DONE if all(settled) else Receipt.TOO_EARLY


def _in_batches(checked: list[_Checked]) -> Iterator[Sequence[_Checked]]:
    gaps = dialects.WriteGaps(database.engine())
    for batch in batches.of(checked, PER_TRANSACTION):
        yield batch
        gaps.leave_if_due()


def _check(provider: str, received: _Received) -> _Checked | None:
    notice = received.notice
    try:
        address = addresses.mailbox(notice.address).address
    except InvalidAddress:
        _log(provider, notice, "no valid address")
        return None
    meaning = notice.verdict()
    if meaning == "other":
        _log(provider, notice, addresses.mask(address))
    detail = storable(f"{provider}: {notice.server_reply or notice.kind}"[:1000])
    event = BounceEvent(address, meaning, detail)
    return _Checked(event, notice.drop, received.identity, received.references)


def _act_on_reader(checked: _Checked) -> None:
    event = checked.event
    quote = attribution.only_quote_to(event.address, checked.references)
    # Nobody complains of an email that never arrived: the provider remembers an earlier one.
    is_old_news = checked.drop and event.meaning != "dead"
    act_on(event, checked.identity, quote.send if quote and not is_old_news else None)


def _act_on_send(checked: _Checked, rest_relay: RestRelay) -> bool:
    """False if a tick has the send, and has yet to record that the provider took it."""
    address, _, detail = checked.event
    quote = attribution.only_quote_to(address, checked.references)
    if quote is None:
        return True
    if quote.send.status == Status.SENDING:
        return False
    # One copy is dropped once for each recipient, however many events say so.
    if not is_new(f"drop:{quote.reference}:{address}"):
        return True
    if checked.drop == "over_quota":
        rest_relay(quote.send.relay, detail)
        late_reports.requeue_dropped(quote.send.id, address, detail)
    else:
        late_reports.fail_dropped(quote.send.id, address, detail)
    return True


def _log(provider: str, notice: Notice, recipient: str) -> None:
    """If the event names no send, this is its only trace. `%r` escapes line breaks."""
    state.log.warning(
        "%s reported %.80r for %s, which suppresses nobody: %.500r",
        provider,
        notice.kind,
        recipient,
        notice.server_reply or "",
    )
