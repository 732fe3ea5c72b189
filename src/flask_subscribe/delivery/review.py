"""Asking, as sends are claimed, whether each should go now. A reader's choices are applied here.

If they choose again before the email goes, the last check fails and it is claimed afresh.
"""

from collections import defaultdict
from typing import NamedTuple

from ..outbox import packing, records, transitions
from ..outbox.audience import Audience
from ..outbox.packing import Digest
from ..outbox.states import SUBSCRIBED_MAIL, CancelReason, Kind
from ..store import by_key
from ..store.row_types import ClaimedSend
from ..store.tables import mailings


class _Mailing(NamedTuple):
    kind: str
    topics: tuple[str, ...]


def sort_out(claimed: list[ClaimedSend], mailing_id: int | None) -> list[ClaimedSend]:
    """Returns those that should go. The others are cancelled, unpacked, or set aside to wait."""
    audience = _audience_of(mailing_id)
    going, waiting, outdated = [], [], []
    cancelled: dict[CancelReason, list[int]] = defaultdict(list)
    for send in claimed:
        if send.paused and send.kind in SUBSCRIBED_MAIL and send.reader_status == "confirmed":
            waiting.append(send.id)
        elif not send.wanted:
            is_suppressed = send.reader_status == "suppressed"
            reason = CancelReason.SUPPRESSED if is_suppressed else CancelReason.UNWANTED
            cancelled[reason].append(send.id)
        elif send.kind == Kind.POST and _is_for_another_cadence(send, "each"):
            waiting.append(send.id)
        elif send.kind == Kind.DIGEST and _is_for_another_cadence(send, send.cadence):
            outdated.append(_digest(send))
        elif not audience.includes(send.topics):
            cancelled[CancelReason.OFF_TOPIC].append(send.id)
        else:
            going.append(send)
    transitions.set_aside(waiting)
    packing.unpack(outdated)
    for reason, ids in cancelled.items():
        transitions.cancel_locked(reason, ids)
    return _with_contents(going)


def _audience_of(mailing_id: int | None) -> Audience:
    """A run of digests has none of its own: each of its posts has one."""
    mailing = by_key.find(_Mailing, mailings, id=mailing_id) if mailing_id else None
    if mailing is None or mailing.kind == Kind.DIGEST:
        return Audience(None)
    return Audience.of(*mailing)


def _is_for_another_cadence(send: ClaimedSend, cadence: str | None) -> bool:
    """One that may have arrived is repeated as it was, under the same Message-ID."""
    return send.reader_cadence != cadence and not send.maybe_sent


def _digest(send: ClaimedSend) -> Digest:
    assert send.subscriber_id
    return Digest(send.id, send.subscriber_id)


def _with_contents(going: list[ClaimedSend]) -> list[ClaimedSend]:
    theirs = {_digest(send): send.topics for send in going if send.kind == Kind.DIGEST}
    if not theirs:
        return going
    contents = packing.contents_of(theirs)
    off_topic = [record for each in contents.values() for record in each.off_topic]
    records.queue([record for each in contents.values() for record in each.stopped])
    transitions.cancel_locked(CancelReason.OFF_TOPIC, off_topic)
    empty = {digest_id for digest_id, each in contents.items() if not each.posts}
    transitions.cancel_locked(CancelReason.NO_POSTS, empty)
    return [
        send._replace(posts=contents[send.id].posts, more=contents[send.id].more)
        if send.id in contents
        else send
        for send in going
        if send.id not in empty
    ]
