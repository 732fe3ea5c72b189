"""The column titles and values that are understood in any file. Titles are in `slug` form.

A word that is missing here costs the user a question. A word that is wrong here costs a reader
their choice, so only words with one meaning belong.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

# What a row can say, from the mildest to the strictest. None means that it does not say.
STAYED = "has not left"  # taken as confirmed, unless --status says otherwise
UNKNOWN, INACTIVE, NEVER = "unknown status", "inactive", "never confirmed"  # these are left out
MAILABLE = (None, STAYED, "confirmed", "pending")
MAY_BE_MAILED = (*MAILABLE, UNKNOWN)  # once the user has answered
SUPPRESSIONS = ("blocked", "bounce", "complaint")
STOPPED = ("unsubscribed", *SUPPRESSIONS)
ROW_STATUSES = (*MAILABLE, UNKNOWN, INACTIVE, NEVER, *STOPPED)
RANK = {status: rank for rank, status in enumerate(ROW_STATUSES)}


def strictest(statuses: Iterable[str | None]) -> str | None:
    return max(statuses, key=RANK.__getitem__, default=None)


def slug(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", text)
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# A spreadsheet writes TRUE and FALSE in its user's language.
YES = words("true t yes y 1 1.0 wahr vrai verdadero vero waar si sí sì sim ja oui tak да")
NO = words("false f no n 0 0.0 falsch faux falso onwaar nein non não nee nej nie нет ☐")
CHECK_MARKS = words("✓ ✔ ✔\ufe0f ☑ ☑\ufe0f ✅ √")

STATUS_WORDS: dict[str, str | None] = {
    **dict.fromkeys(words("active subscribed confirmed"), "confirmed"),
    "enabled": None,
    **dict.fromkeys(words("pending unconfirmed unactivated not_confirmed transactional"), NEVER),
    **dict.fromkeys(words("nonsubscribed non_subscribed not_subscribed"), NEVER),
    **dict.fromkeys(words("unsubscribed unsubscribe opted_out opt_out optout"), "unsubscribed"),
    **dict.fromkeys(words("inactive cancelled canceled removed"), "unsubscribed"),
    **dict.fromkeys(words("blocked blocklisted blacklisted disabled suppressed"), "blocked"),
    **dict.fromkeys(words("bounced bounce hard_bounce hard_bounced cleaned"), "bounce"),
    **dict.fromkeys(words("undeliverable unreachable invalid"), "bounce"),
    **dict.fromkeys(words("complained complaint spam junk"), "complaint"),
}
STOP_WORDS = {word: status for word, status in STATUS_WORDS.items() if status in STOPPED}
_LEAVERS = (*STOP_WORDS, *words("unsub left former do_not suppression blocklist blacklist"))


def names_leavers(label: str) -> bool:
    """Of a file's name or a heading. It is a reason to ask, and never to decide."""
    return any(f"_{word}" in f"_{slug(label)}" for word in _LEAVERS)


def names_readers(label: str) -> bool:
    readers = {"subscribed", "subscribers", "active", "confirmed", "readers"}
    return not names_leavers(label) and not readers.isdisjoint(slug(label).split("_"))


class Flag(NamedTuple):
    """A yes-or-no column: its meaning, and the status of each answer."""

    meaning: str
    yes: str | None
    no: str | None
    empty: str | None


LEFT = Flag("left", "unsubscribed", STAYED, STAYED)
SUBSCRIBED = Flag("subscribed", "confirmed", "unsubscribed", NEVER)
BOUNCED = Flag("bounced", "bounce", None, None)
COMPLAINED = Flag("complained", "complaint", None, None)
BLOCKED = Flag("blocked", "blocked", None, None)

_FLAGS = {
    **dict.fromkeys(words("unsubscribed unsubscribe unsubscribes unsubscription unsub"), LEFT),
    **dict.fromkeys(words("optout optouts optedout"), LEFT),
    **dict.fromkeys(words("donot donotcontact donotsend"), LEFT),
    **dict.fromkeys(words("blacklisted blocklisted blocked suppressed"), BLOCKED),
    **dict.fromkeys(words("bounced hardbounced"), BOUNCED),
    "complained": COMPLAINED,
    "subscribed": SUBSCRIBED,
    # These speak against mailing some rows, without showing that nobody else has left.
    "deleted": Flag("left", "unsubscribed", None, None),
    "active": Flag("subscribed", None, "unsubscribed", NEVER),
    **dict.fromkeys(
        words("confirmed confirm confirmation verified optin optedin consent accepts"),
        Flag("subscribed", None, NEVER, NEVER),
    ),
}
# These change nothing in a title. Any other word, such as "SMS" or "not", makes it unknown.
_FILLERS = words(
    "is has e email emails mail marketing newsletter list at on date time"
    " from to of all campaigns account corporate global"
)


def flag_titled(title: str) -> Flag | None:
    if title in ("left", "left_at", "left_on", "has_left"):  # but not "emails left"
        return LEFT
    return _FLAGS.get("".join(word for word in title.split("_") if word not in _FILLERS))


ADDRESS_COLUMNS = words(
    "email email_address e_mail e_mail_address emailaddress subscriber_email subscriber mail address"
)
STATUS_COLUMNS = words(
    "status subscriber_type subscriber_status subscription_status email_status"
    " email_marketing_status"
)
# Sign-up dates, the best evidence first. In an unknown file, the first kind also shows who agreed.
OPT_IN_COLUMNS = words("confirmed_at confirm_time confirmation_time optin_time subscribed")
JOINED_COLUMNS = OPT_IN_COLUMNS + words(
    "subscription_time created_at creation_date subscribed_at subscribed_on subscription_date"
    " signup_date sign_up_date signed_up date_added date_joined join_date created joined"
)
ORIGIN_COLUMNS = words("source optin_ip confirm_ip confirmation_ip subscription_ip referrer_url")
HARMLESS_COLUMNS = words(
    "id country country_code city town region zip zip_code postcode postal_code street phone mobile"
    " company organization organisation job_title website birthday language locale timezone"
    " opens clicks updated_at"
)
MEANING_OF_TITLE = {
    **dict.fromkeys(words("name full_name fullname display_name your_name"), "name"),
    **dict.fromkeys(words("first_name firstname fname given_name"), "first-name"),
    **dict.fromkeys(words("last_name lastname lname surname family_name"), "last-name"),
    **dict.fromkeys(words("note notes comment comments remark remarks tags labels"), "notes"),
    **dict.fromkeys(JOINED_COLUMNS, "joined"),
    **dict.fromkeys(ORIGIN_COLUMNS, "origin"),
    **dict.fromkeys(HARMLESS_COLUMNS, "ignore"),
}

# A line with these is a header.
KNOWN_COLUMNS = {*ADDRESS_COLUMNS, *STATUS_COLUMNS, *JOINED_COLUMNS}
KNOWN_COLUMNS |= set(words("left_at unsub_time clean_time unsubscribed_at unsubscription_date"))
KNOWN_COLUMNS |= {"email_disabled", "subscribed_to_emails"}
