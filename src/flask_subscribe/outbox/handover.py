"""The two transitions that every message makes, in one statement: it is started, and it is sent."""

import math
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..store import dialects, session
from ..store.row_types import ClaimedSend
from ..store.tables import mailings, sends
from .eligibility import READER_STILL_AGREES, RUNNING, Condition
from .states import Status
from .transitions import erase_from

s = sends.c
Execute = Callable[[sa.Executable, dict[str, Any]], "session.Result"]
_SLOT_STEP = 5


def _is_among(column: sa.Column[int], name: str, with_array: bool) -> Condition:
    if with_array:
        return column == sa.any_(sa.bindparam(name, type_=sa.ARRAY(column.type)))
    return column.in_(sa.bindparam(name, expanding=True))


@cache
def _may_start(with_array: bool) -> Condition:
    """The last check. It asks about the mailings once, for all the sends that start together.

    If one has been stopped or edited, they all go back to the queue, and the next claim looks again.
    A post's revision only ever grows, so the sum of them shows any edit.
    """
    named = _is_among(mailings.c.id, "mailings", with_array)
    revisions = sa.func.coalesce(sa.func.sum(mailings.c.revision), sa.literal_column("0"))
    unedited = revisions == sa.bindparam("revisions", type_=sa.BigInteger)
    running = (
        sa.select(sa.case((unedited, sa.func.count()))).where(named, RUNNING).scalar_subquery()
    )
    all_are_as_claimed = running == sa.bindparam("mailing_count", type_=sa.Integer)
    return sa.and_(s.lease == sa.bindparam("token"), all_are_as_claimed, READER_STILL_AGREES)


@cache
def _statement(slots: int, with_array: bool, with_keys: bool) -> sa.Update:
    sent_ids = [sa.bindparam(f"sent{n}", type_=s.id.type) for n in range(slots)]
    starting_ids = [sa.bindparam(f"starting{n}", type_=s.id.type) for n in range(slots)]
    # This is asked for each column. psycopg parses a long statement again at every call, so
    # there an array stands for the list.
    was_sent = _is_among(s.id, "sent", with_array) if with_array else s.id.in_(sent_ids)
    now = sa.bindparam("now", type_=s.finished_at.type)

    def either(if_sent: Any, if_starting: Any) -> Any:
        return sa.case((was_sent, if_sent), else_=if_starting)

    # Mail that went is recorded even if its lease was lost meanwhile, which may stop a repeat.
    allowed = either(s.status != Status.SENT.value, _may_start(with_array))
    update = sends.update().where(s.id.in_(sent_ids + starting_ids), allowed)
    if with_keys:
        keys = (sa.bindparam(f"key{n}", type_=s.request_key.type) for n in range(slots))
        its_key = sa.case(*zip(starting_ids, keys, strict=True), value=s.id)
        update = update.values(request_key=sa.func.coalesce(its_key, s.request_key))
    return dialects.with_constants_inline(
        update.values(
            status=either(Status.SENT.value, s.status),
            attempts=either(s.attempts + 1, s.attempts),
            error=either(None, s.error),
            finished_at=either(now, s.finished_at),
            erase_from=either(erase_from(now), s.erase_from),
            lease=either(None, s.lease),
            lease_until=either(None, sa.bindparam("until", type_=s.lease_until.type)),
            started=either(sa.false(), sa.true()),
        )
    )


def _revisions_in(starting: list[ClaimedSend]) -> dict[int, int]:
    """Of each mailing that these emails show. If claims saw two, it is the older."""
    versions = {send.version for send in starting}.union(*(send.posts for send in starting))
    newest_first = sorted(filter(None, versions), reverse=True)
    return {version.mailing_id: version.revision for version in newest_first}


def mark_sent_and_start(
    sent: list[int],
    starting: list[ClaimedSend],
    request_keys: Mapping[int, str],
    lease: str,
    until: datetime,
    execute: Execute,
    with_array: bool,
) -> Collection[int]:
    """Record mail as sent, and mark as started the sends that are still ours and wanted.

    Returns the ids of those that started. `execute` runs the statement, within a transaction or
    as one. `with_array` says whether the database has arrays. `request_keys` has, by id, what to
    store on a send if it starts.
    """
    starting_ids = [send.id for send in starting]
    revisions = _revisions_in(starting)
    last_check = {
        "token": lease,
        "mailings": list(revisions),
        "mailing_count": len(revisions),
        "revisions": sum(revisions.values()),
    }
    values: dict[str, Any] = {**last_check, "until": until, "now": clock.now()}
    if with_array:
        values["sent"] = sent
    # The lists are padded with the id 0 to a few fixed lengths, so that the database sees only a
    # few different statements, and plans each of them once.
    slots = max(len(sent), len(starting))
    if slots > 4 * _SLOT_STEP:  # as with a provider's batches
        slots = 1 << (slots - 1).bit_length()
    elif slots > 2:
        slots = math.ceil(slots / _SLOT_STEP) * _SLOT_STEP
    for name, ids in (("sent", sent), ("starting", starting_ids)):
        padded = ids + [0] * (slots - len(ids))
        values |= {f"{name}{n}": send_id for n, send_id in enumerate(padded)}
    if request_keys:
        values |= {f"key{n}": request_keys.get(values[f"starting{n}"]) for n in range(slots)}
    statement = _statement(slots, with_array, bool(request_keys))
    if execute(statement, values).rowcount == len(sent) + len(starting):
        return set(starting_ids)
    started = sa.select(s.id).where(s.id.in_(starting_ids), s.started, _may_start(with_array))
    return set(session.scalars(started, last_check))
