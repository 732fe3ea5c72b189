"""Counting which links are followed, and never by whom.

A redirect names its mailings and its target, and is signed. So it is the same for every reader,
leads only where we have linked, and needs nothing stored but the key.
"""

import hashlib
import hmac
import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from itsdangerous import Signer

from .. import state
from ..store import by_key, key_values, session
from ..store.tables import clicks

c = clicks.c

_SIGNED = re.compile(r"(\d{1,10}(?:-\d{1,10})?)\.[\w-]{27}", re.ASCII)


class _Count(NamedTuple):
    times: int


def _signer(_app_state: state.State) -> Signer:
    if key_values.get("key") is None:
        with session.transaction():  # no link may be signed with a key that is not stored
            key_values.hasher()
    return Signer(key_values.hasher()("clicks"))


def sign(mailing_ids: Collection[int], url: str) -> str:
    """A link in a digest counts for its run, and for the post that it leads to."""
    return _signed("-".join(map(str, mailing_ids)), url)


def _signed(ids: str, url: str) -> str:
    signature = state.current().keep(_signer).get_signature(f"{ids} {url}")
    return f"{ids}.{signature.decode()}"


def read(signed: str, url: str) -> list[int]:
    """The mailings that a redirect counts for. None at all, if we did not make it."""
    found = _SIGNED.fullmatch(signed)
    if found and hmac.compare_digest(_signed(found[1], url), signed):
        return [int(each) for each in found[1].split("-")]
    return []


def count(mailing_ids: Collection[int], url: str) -> None:
    url = page_of(url)
    for mailing_id in sorted(mailing_ids):
        key = {"mailing_id": mailing_id, "url_hash": hashlib.sha256(url.encode()).hexdigest()}
        before = by_key.lock_or_insert(_Count, clicks, key, url=url, times=0)
        by_key.update(clicks, key, times=before.times + 1)


def page_of(url: str) -> str:
    """Without UTM tags, which differ between a post's own email and a digest."""
    address, hash_sign, fragment = url.partition("#")
    page, _, query = address.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not pair.startswith("utm_"))
    return page + (f"?{kept}" if kept else "") + hash_sign + fragment


def of(mailing_ids: Collection[int]) -> dict[int, dict[str, int]]:
    """For each mailing, the counts by URL, most first."""
    query = sa.select(c.mailing_id, c.url, c.times).where(c.mailing_id.in_(mailing_ids))
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for mailing_id, url, times in session.execute(query.order_by(c.times.desc(), c.url_hash)):
        counts[mailing_id][url] = times
    return counts
