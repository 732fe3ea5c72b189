"""Changing which posts a queued digest lists. A digest is a range of release numbers."""

from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from ..store import session
from ..store.tables import mailings, sends
from .lookup import QUEUED
from .states import Kind

s = sends.c
_RUN_IS_STOPPED = (
    sa.exists()
    .where(mailings.c.id == s.mailing_id, mailings.c.paused | mailings.c.cancelled)
    .correlate(sends)
)
# A digest that may have arrived keeps its posts, since a repeat has the same Message-ID. One in a
# stopped run would stop the later posts too.
_EXTENDABLE = sa.and_(s.kind == Kind.DIGEST, QUEUED, ~s.maybe_sent, ~_RUN_IS_STOPPED)


class _Digest(NamedTuple):
    id: int
    subscriber_id: int
    upto_number: int
    extendable: bool


def extend(cursors: Mapping[int, int], number: int) -> set[int]:
    """Add the posts up to a number to waiting digests, and return whose those are.

    `cursors` has each reader's cursor by their id. A digest must end where that stands.
    """
    # The status is read, and not filtered on, so that the planner goes by subscriber.
    query = sa.select(s.id, s.subscriber_id, s.upto_number, _EXTENDABLE.label("extendable"))
    theirs = session.among(s.subscriber_id, cursors)
    found = session.rows(_Digest, query.where(theirs, s.upto_number >= min(cursors.values())))
    ids = [d.id for d in found if d.extendable and d.upto_number == cursors[d.subscriber_id]]
    if not ids:
        return set()
    # A tick may have claimed some of them since.
    waiting = session.locked(_Digest, query.where(s.id.in_(ids), _EXTENDABLE))
    extended = sends.update().where(s.id.in_([digest.id for digest in waiting]))
    session.execute(extended.values(upto_number=number))
    return {digest.subscriber_id for digest in waiting}


def detach_later_periods(ids: list[int]) -> None:
    """Take out of a cancelled run the digests that were extended, with only the added posts."""
    extended = sends.update().where(s.id.in_(ids), QUEUED, s.upto_number > s.run_upto_number)
    session.execute(extended.values(mailing_id=None, after_number=s.run_upto_number))
