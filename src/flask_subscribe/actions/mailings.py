"""What can be done to a mailing: a post, a letter, or a run of digests.

Whoever steers one may have looked at it long ago, so each such verb first asks if it still applies.
"""

from .. import clock
from ..errors import Refused
from ..mailings import public_letters, transitions
from ..mailings.posts import publishing
from ..mailings.states import State
from ..monitoring import progress
from ..monitoring.progress import Progress
from ..outbox import lookup
from ..outbox import transitions as send_transitions
from ..store import admin_settings, batches, session
from ..store.tables import sends
from ..values import Post


def publish(post: Post, first: bool | None) -> None:
    """Announce a post, or correct one that we know."""
    publishing.publish(post, first=first)


def withdraw(post_id: object) -> None:
    publishing.withdraw(post_id)


def _lock_for(verb: str, mailing_id: int, seen: int | None = None) -> Progress:
    """`seen` is the revision of the text that a page showed."""
    found = progress.of_locked(mailing_id, admin_settings.load())
    if found is None:
        raise Refused(f"There is no mailing number {mailing_id}.")
    if verb == "retry" and not found.failed:
        raise Refused("None of its emails has failed.")
    if verb not in found.actions:
        raise Refused(f"This mailing is {found.state}.")
    if seen not in (None, found.mailing.revision):
        raise Refused("It was edited after you opened the page. Look at it again.")
    return found


def pause(mailing_id: int) -> str:
    transitions.pause(_lock_for("pause", mailing_id).mailing)
    return "Paused. Its mail waits until you resume."


def resume(mailing_id: int, seen: int | None = None) -> str:
    transitions.resume(_lock_for("resume", mailing_id, seen).mailing)
    return "Resumed."


def cancel(mailing_id: int) -> str:
    transitions.cancel(_lock_for("cancel", mailing_id).mailing)
    return "Cancelled. What had not been sent will not be."


def approve(mailing_id: int) -> str:
    """Let a held post go, at its date if that is still to come."""
    mailing = _lock_for("release", mailing_id).mailing
    if mailing.status == State.PAUSED:  # after a long gap between ticks
        return resume(mailing_id)
    transitions.approve(mailing, max(mailing.published_at or clock.now(), clock.now()))
    return "It is released at its date."


def send_now(mailing_id: int, before_its_date: bool, seen: int | None) -> str:
    found = _lock_for("send", mailing_id, seen)
    if found.is_dated_ahead and not before_its_date:
        raise Refused("The post is dated in the future, so its link may not work yet.")
    transitions.approve(found.mailing, clock.now())
    return "It is released with the next tick."


def mark_public(mailing_id: int, public: bool) -> str:
    """Before a letter goes out, this is part of its text."""
    public_letters.mark(_lock_for("mark public", mailing_id).mailing, public)
    return "The letter is public." if public else "The letter is no longer public."


def retry(mailing_id: int) -> str:
    """Give its failed emails five new attempts."""
    _lock_for("retry", mailing_id)
    count = 0
    for ids in batches.of(lookup.troubles_of(mailing_id)):
        count += send_transitions.retry_failed(session.among(sends.c.id, ids))
    if not count:
        raise Refused("Its failed emails are no longer on record.")
    return f"Failed emails queued again: {count:,}."


def resend(mailing_id: int, send_id: int) -> str:
    """Send again an email that bounced, or that a suppression cancelled."""
    _lock_for("resend", mailing_id)
    is_its_own = send_id in lookup.troubles_of(mailing_id)
    if not (is_its_own and send_transitions.resend(send_id)):
        raise Refused("That email has not bounced, or its reader is not to be mailed.")
    return "The email is queued again."
