"""What a subscriber asked for in a form, which their manage link then offers to add."""

from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from ... import hooks, i18n, state, urls
from ...store import session
from ...store.row_types import ClaimedSend
from ...store.tables import confirmations


class _Offer(NamedTuple):
    topics: tuple[str, ...]


def offered_topics(send: ClaimedSend) -> tuple[str, ...] | None:
    """The keys that would be new to the reader. None if this manage link offers nothing."""
    if send.confirmation_id is None:
        return None
    query = sa.select(confirmations).filter_by(id=send.confirmation_id, status="offered")
    offer = session.first(_Offer, query)
    if offer is None:
        return None
    if send.reader_cadence == "none":  # they get no posts, whatever topics they once chose
        return offer.topics
    return tuple(key for key in offer.topics if key not in send.topics)


def topic_names(language: str | None) -> Mapping[str, str]:
    """By key. Empty if the host's loader fails."""
    try:
        with i18n.speaking(language), urls.under_base_url():
            return {topic.key: str(topic.name) for topic in hooks.topics()}
    except Exception as error:
        session.roll_back()  # the loader may have failed in a query
        state.log.warning("The topics_loader raised %r, so an email names no topic.", error)
        return {}
