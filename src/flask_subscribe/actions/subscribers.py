"""What the host or an admin can do for a reader. Addresses come here normalized.

An admin's page may be hours old. So a verb that could overrule an opt-out or a complaint takes
`seen`, the reader's `standing` as the page showed it, and refuses if that has changed.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal

from .. import hooks
from ..errors import InvalidInput, Refused
from ..outbox import records
from ..outbox.states import Lane
from ..store.row_types import SubscriberRow
from ..subscribers import (
    address_change,
    groups,
    lifecycle,
    optouts,
    preferences,
    privacy,
    rows,
    signup,
)
from ..subscribers.daily_limit import Asker
from ..subscribers.preferences import Preferences
from ..values import MAX_GROUPS

Actor = Literal["host", "admin"]

_WHY_BARRED = {
    "unsubscribed": "This address opted out. Only its owner can undo that, by confirming again.",
    "blocked": "This address was blocked where it was imported from. Send a confirmation.",
    "bounce": "Mail to this address bounced. Send a confirmation, or lift the suppression.",
    "complaint": "This address reported an email as spam. Lift the suppression before mailing it.",
    "moved": "A reader moved away from this address. Send a confirmation, or change theirs back.",
}


def add(email: str, choices: Mapping[str, Any], *, confirmed: bool, by: Actor) -> str:
    """Mail a confirmation, or with `confirmed` take the caller's word for the consent.

    `choices` are arguments for `Preferences.changed`. One that is None or "" leaves what the
    reader has asked for.
    The host may be passing on a visitor's wish. So its call has the form's daily limit, and mails
    a manage link to a reader who is subscribed already.
    """
    given = {name: value for name, value in choices.items() if value not in (None, "")}
    so_far = signup.choices_so_far(email)
    if by == "admin" and _status(email) == "confirmed":
        return f"{email} is subscribed already."
    if confirmed:
        wanted = replace(so_far, name=signup.vouched_name(email)).changed(**given)
        is_added = signup.add_confirmed(email, wanted, signup.ADDED_BY[by])
        message = f"Added {email}."
    else:
        wanted = so_far.changed(**given)
        asker = Asker(is_limited=by == "host")
        is_added = signup.request(email, wanted, signup.ADDED_BY[by], Lane.HOST, asker=asker)
        message = f"A confirmation to {email} is queued."
    if not is_added:
        raise Refused(why_barred(email) or "This address cannot be mailed now.")
    return message


def resubscribe(email: str) -> None:
    if not signup.add_by_owners_word(email, "asked for on the site by its verified owner"):
        raise Refused(why_barred(email))


def set_groups(email: str, keys: Collection[str]) -> None:
    groups.replace(email, keys)


def change_groups(email: str, add: Collection[str], remove: Collection[str] = ()) -> None:
    """Their other groups stay. A group is no consent, so a reader who has left can be in one."""
    row = _lock(email)
    if len({*row.groups, *add} - set(remove)) > MAX_GROUPS:
        raise InvalidInput(f"A subscriber can be in at most {MAX_GROUPS} groups.")
    groups.take_out(row, remove)
    groups.add({row.id: (email, add)})


def send_confirmation(email: str, seen: str | None = None) -> str:
    row = _lock(email)
    if row.status == "confirmed":
        raise Refused("This reader has confirmed already, so nothing was sent.")
    if lifecycle.barred(email, row) == "complaint":
        raise Refused(f"Nothing was sent. {_WHY_BARRED['complaint']}")
    _require_as_seen(row, seen)
    if signup.confirmation_is_waiting(row, Lane.HOST):
        raise Refused("A confirmation is waiting to go already, so no other was queued.")
    signup.request(
        email,
        signup.once_confirmed(row),
        signup.ADDED_BY["admin"],
        Lane.HOST,
        asker=Asker(is_limited=False),
    )
    if row.status == "suppressed":
        return "A confirmation is queued. The address stays suppressed until its owner confirms."
    return "A confirmation is queued."


def update(email: str, changes: Mapping[str, Any], shown: Preferences | None = None) -> str:
    """`changes` are arguments for `Preferences.changed`.

    `shown` is what an admin's page had. What the reader has chosen since is not overwritten.
    """
    present = Preferences.of(_lock(email))
    if shown:
        changes = present.changed(**changes).changes_from(present)
        _require_no_clash(changes, newer=present.changes_from(shown))
    if not changes:
        return "There was no change to save."
    preferences.change(email, **changes)
    return "Saved."


class WouldMerge(Refused):
    """The new address has a subscriber of its own, whom the admin has not been shown."""

    def __init__(self, other: SubscriberRow) -> None:
        super().__init__(f"{other.email} is on the list too.")
        self.other = other


def change_email(
    email: str, new_email: str, by: Actor, seen: str | None = None, other_seen: str | None = None
) -> str:
    """Give a subscription another address. If that is subscribed too, the two become one.

    `other_seen` is the new address's `standing` as a page showed it, or "" if it showed nobody.
    """
    records.lock()  # which comes before any subscriber's lock
    row = _lock(email)
    if new_email == email:
        return "That is this reader's address already, so nothing changed."
    _require_as_seen(row, seen)
    other = rows.lock(new_email) if other_seen is not None else None
    if other and other.status in ("confirmed", "pending") and standing(other) != other_seen:
        raise WouldMerge(other)
    moved = address_change.change(email, new_email)
    if moved is None:
        raise Refused(f"{new_email} must not be mailed. {why_barred(new_email)}")
    if by == "host":  # an admin changes only the subscription, and not the host's account
        groups.readdress(row, new_email)
    if moved.id != row.id:
        return f"{new_email} was subscribed already, so {email} is merged into it."
    changed = f"The address is changed from {email} to {new_email}."
    if moved.status != "confirmed":
        return f"{changed} This reader is still {moved.status}, and gets no posts."
    return changed


def unsubscribe(email: str, by: Actor, *, again: bool = True) -> str:
    """Doing it `again` to a reader who has left ends their undo and their open confirmations."""
    row = rows.lock_address(email)
    if row and not again and "unsubscribed" in (row.status, row.prior_status):
        raise Refused("This reader had unsubscribed already, so nothing changed.")
    lifecycle.unsubscribe(email, by)
    if row is None:
        return _never_subscribed(email)
    if row.status == "suppressed":
        return "This address is suppressed. If that is lifted, it will be unsubscribed."
    return "Unsubscribed."


def erase(email: str, *, by: Actor = "admin") -> str:
    records.lock()  # which comes before any subscriber's lock
    if by == "host":  # whose account is gone, also if its reader has moved
        groups.replace(email, ())
    row = rows.lock_address(email)
    privacy.erase(email)
    if row is None:
        return _never_subscribed(email)
    return "Erased. A keyed hash stays, so that no import brings the address back."


def lift(email: str, seen: str | None = None) -> str:
    """End a suppression, whether a subscriber has it or only the hash of a deleted one."""
    row = rows.lock(email)
    if lifecycle.barred(email, row) not in optouts.SUPPRESSIONS:
        raise Refused("This address is not suppressed, so nothing changed.")
    if row:
        _require_as_seen(row, seen)
    lifecycle.lift(email)
    if _status(email) == "confirmed":
        return "The suppression is lifted, and this reader is subscribed again."
    return "The suppression is lifted. This reader gets no posts until they confirm again."


def standing(row: SubscriberRow) -> str:
    if row.reason:
        return f"{row.status}-{row.reason}"
    return row.status


def why_barred(email: str) -> str:
    """What keeps us from mailing an address, and what can be done. Empty if nothing does."""
    reason = lifecycle.barred(email, rows.find(email))
    if reason is None:
        return ""
    return _WHY_BARRED[reason]


def _lock(email: str) -> SubscriberRow:
    row = rows.lock(email)
    if row is None:
        raise Refused(f"{email} is not known.")
    return row


def _status(email: str) -> str | None:
    row = rows.find(email)
    return row.status if row else None


def _never_subscribed(email: str) -> str:
    return f"{email} was not a subscriber. Its opt-out is recorded, so no import adds it."


def _require_as_seen(row: SubscriberRow, seen: str | None) -> None:
    if seen not in (None, standing(row)):
        raise Refused("This reader's status changed after you opened the page. Look at it again.")


def _require_no_clash(changes: Mapping[str, Any], newer: Mapping[str, Any]) -> None:
    if clashes := [_describe(name, newer[name]) for name in changes if name in newer]:
        raise Refused(
            f"After you opened this page, {' and '.join(clashes)}. Save again to overrule that."
        )


def _describe(name: str, value: str | tuple[str, ...]) -> str:
    if name == "topics":
        names = {topic.key: topic.name for topic in hooks.topics()}
        followed = ", ".join(names.get(key, key) for key in value)
        return f"the topics became {followed or 'everything'}"
    if name == "name" and not value:
        return "the name was removed"
    label = name.replace("timezone", "time zone")
    return f"the {label} became {value or 'that of the site'}"
