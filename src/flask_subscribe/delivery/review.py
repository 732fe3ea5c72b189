"""Asking, as sends are claimed, whether each should go now, and what its reader is shown.

If the reader chooses again before the email goes, or a post in it is edited, the last check fails
and it is claimed afresh.
"""

from collections import defaultdict
from functools import cache

from .. import addresses, state
from ..mailings.posts.listing import RecentPosts
from ..outbox import packing, records, transitions
from ..outbox.audience import Profile, edition_of
from ..outbox.packing import Digest
from ..outbox.states import SUBSCRIBED_MAIL, CancelReason, Kind
from ..store.row_types import ClaimedSend, Version
from ..subscribers import categories, lifecycle


def sort_out(claimed: list[ClaimedSend], mailing_id: int | None) -> list[ClaimedSend]:
    """Returns those that should go. The others are cancelled, unpacked, or set aside to wait."""
    wanted = _with_categories(_wanted_now(claimed))
    if mailing_id:
        wanted = _with_versions(wanted, mailing_id)
    return _with_contents(_with_recent_posts(wanted))


def _wanted_now(claimed: list[ClaimedSend]) -> list[ClaimedSend]:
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
        else:
            going.append(send)
    transitions.set_aside(waiting)
    packing.unpack(outdated)
    for reason, ids in cancelled.items():
        transitions.cancel_locked(reason, ids)
    return going


def _is_for_another_cadence(send: ClaimedSend, cadence: str | None) -> bool:
    """One that may have arrived is repeated as it was, under the same Message-ID."""
    return send.reader_cadence != cadence and not send.maybe_sent


def _with_categories(sends: list[ClaimedSend]) -> list[ClaimedSend]:
    in_one = {send.id: send for send in sends if send.category_id}
    if not in_one:
        return sends
    found = categories.by_ids({send.category_id or 0 for send in in_one.values()})
    to = {send.id: addresses.split_name(send.recipient).address for send in in_one.values()}
    complained = lifecycle.suppressed_for("complaint", list(to.values()))
    going, unwanted = [], []
    for send in sends:
        category = found.get(send.category_id or 0)
        if category is None:
            going.append(send)
        elif category.allows(send.id) and to[send.id] not in complained:
            going.append(send._replace(category=category.name, secret=category.secret))
        else:
            unwanted.append(send.id)
    transitions.cancel_locked(CancelReason.UNWANTED, unwanted)
    return going


def _profile(send: ClaimedSend) -> Profile:
    return Profile(send.topics, send.groups, send.language)


def _digest(send: ClaimedSend) -> Digest:
    assert send.subscriber_id
    return Digest(send.id, send.subscriber_id)


def _with_versions(sends: list[ClaimedSend], mailing_id: int) -> list[ClaimedSend]:
    version_for = cache(edition_of(mailing_id).version_for)
    going, outside, switched = [], [], []
    for send in sends:
        version = version_for(_profile(send))
        if version is None:
            outside.append(send.id)
            continue
        going.append(send._replace(version=version))
        if version.is_teaser != bool(send.as_teaser):
            switched.append(send.id)
    transitions.cancel_locked(CancelReason.OFF_TOPIC, outside)
    transitions.switch_version(switched)
    return going


def _with_recent_posts(sends: list[ClaimedSend]) -> list[ClaimedSend]:
    recent, count = RecentPosts(), state.config().recent_posts

    @cache
    def listed(post_id: int | None, reader: Profile) -> tuple[Version, ...]:
        return recent.before(post_id, reader, count) if post_id else recent.for_welcome(reader)

    def with_list(send: ClaimedSend) -> ClaimedSend:
        if send.kind == Kind.WELCOME or (send.kind == Kind.POST and count):
            return send._replace(posts=listed(send.mailing_id, _profile(send)))
        return send

    return list(map(with_list, sends))


def _with_contents(going: list[ClaimedSend]) -> list[ClaimedSend]:
    digests = {_digest(send): _profile(send) for send in going if send.kind == Kind.DIGEST}
    if not digests:
        return going
    contents = packing.contents_of(digests)
    records.queue([record for each in contents.values() for record in each.stopped])
    outside = [record for each in contents.values() for record in each.outside]
    transitions.cancel_locked(CancelReason.OFF_TOPIC, outside)
    transitions.switch_version([record for each in contents.values() for record in each.switched])
    empty = {digest_id for digest_id, each in contents.items() if not each.posts}
    transitions.cancel_locked(CancelReason.NO_POSTS, empty)

    def with_posts(send: ClaimedSend) -> ClaimedSend:
        if found := contents.get(send.id):
            return send._replace(posts=found.posts, more=found.more)
        return send

    return [with_posts(send) for send in going if send.id not in empty]
