"""What other platforms' exports look like. Column names and values are in `slug` form.

A row's status is one of ROW_STATUSES, or None: the file does not say, and the user must.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

NEVER, UNKNOWN = "never confirmed", "unknown status"  # such rows are left out
# From the mildest to the strictest. The last three are reasons for a suppression.
ROW_STATUSES = (
    "confirmed",
    "pending",
    UNKNOWN,
    NEVER,
    "unsubscribed",
    "blocked",
    "bounce",
    "complaint",
)


class Flag(NamedTuple):
    """What a column's answers mean. A date counts as yes."""

    yes: str | None
    no: str | None = None
    empty: str | None = None


def slug(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", text)
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def _meaning(**words: str) -> dict[str, str | None]:
    meanings = {"never": NEVER, "unsaid": None}
    return {word: meanings.get(name, name) for name in words for word in words[name].split()}


# These hold in any file, so that one with renamed or missing columns still reads safely.
ADDRESS_COLUMNS = "email email_address e_mail e_mail_address emailaddress subscriber_email subscriber mail address".split()
STATUS_COLUMNS = "status subscriber_type subscriber_status subscription_status email_status email_marketing_status".split()
STATUS_WORDS = _meaning(
    confirmed="active subscribed confirmed",
    unsaid="enabled",
    never="pending unconfirmed unactivated not_confirmed nonsubscribed non_subscribed not_subscribed transactional",
    unsubscribed="unsubscribed unsubscribe inactive cancelled canceled removed opted_out opt_out optout",
    blocked="blocked blocklisted blacklisted disabled suppressed",
    bounce="bounced bounce hard_bounce hard_bounced cleaned undeliverable unreachable invalid",
    complaint="complained complaint spam junk",
)
HINT_COLUMN = re.compile(
    r"(?!.*(pay|stripe|plan|bill|order|paid)).*status.*|state|type|estado|statut"
)
# A cell that is just one of these can mean nothing else, whatever its column.
PLAIN_WORDS = {
    **dict.fromkeys(
        ("unsubscribed", "opted out", "opted-out", "opt-out", "opt out"), "unsubscribed"
    ),
    "bounced": "bounce",
    "complained": "complaint",
}
YES = frozenset("true t yes y x 1 wahr vrai verdadero vero waar si sí ja oui".split())
NO = frozenset("false f no n 0 falsch faux falso onwaar nein non".split())
FLAGS = {
    "subscribed_to_emails": Flag("confirmed", "unsubscribed", UNKNOWN),
    "(is_)?subscribed": Flag("confirmed", "unsubscribed"),
    "(is_)?active": Flag(None, "unsubscribed"),
    "(is_|email_)?(confirmed|verified)|opt(ed)?_?in|consent|accepts_.*marketing": Flag(None, NEVER),
    ".*(unsub|opt(ed)?_?out|do_not_(e_?)?(mail|contact|send)).*|email_disabled|(left|deleted)_at": Flag(
        "unsubscribed"
    ),
    "(.*_)?bounced(_.*)?": Flag("bounce"),
    "(.*_)?complained(_.*)?": Flag("complaint"),
}
NOT_A_FLAG = re.compile(r"link|url|token|count|rate|soft|sms|reason|campaign")
# Patterns for the start of a file's, a folder's or a sheet's name, for rows that do not say.
FILE_NAMES = {"unsubscribe": "unsubscribed", "bounced": "bounce"}
JOINED_COLUMNS = (
    "confirmed_at confirm_time optin_time created_at creation_date subscribed_at subscription_date"
    " signup_date sign_up_date signed_up date_added subscribed created joined date"
).split()
LEFT_COLUMNS = "left_at unsub_time clean_time unsubscribed_at unsubscription_date".split()
ORIGIN_COLUMNS = "source optin_ip confirm_ip referrer_url".split()
KNOWN_COLUMNS = {*ADDRESS_COLUMNS, *STATUS_COLUMNS, *JOINED_COLUMNS, *LEFT_COLUMNS}
KNOWN_COLUMNS |= {"email_disabled", "subscribed_to_emails"}
PLACEHOLDER_DOMAINS = ("@deletion-request.substack.com",)

# Where a ZIP has the first of these, its other tables hold addresses that are not subscribers'.
ONLY_MEMBERS = ("email_list*.csv", "unsubscribe*")


@dataclass(frozen=True)
class Platform:
    name: str
    signatures: tuple[str, ...] = ()  # any one of these sets of columns tells it apart
    default: str | None = None
    status_columns: tuple[str, ...] = ()
    status_is_whole: bool = False  # its other columns tell only of the past
    words: Mapping[str, str | None] = field(default_factory=dict)
    flags: Mapping[str, Flag] = field(default_factory=dict)
    present: Mapping[str, str] = field(default_factory=dict)  # columns that speak by being there
    file_names: Mapping[str, str] = field(default_factory=dict)
    opt_in_columns: tuple[str, ...] = ()  # a row with none of these filled never opted in
    why_unsaid: str = "it has no column that says so for every row"


OWN = Platform("flask-subscribe", ("email status cadence topics",), status_is_whole=True)
ANY = Platform("a file", opt_in_columns=("confirmed_at",))
_MAILCHIMP_LEFT = ("unsub_time", "unsub_campaign_id", "unsub_campaign_title", "unsub_reason")
PLATFORMS = (
    OWN,
    # Ghost disables an address after bounces and complaints.
    Platform("Ghost", ("subscribed_to_emails",), flags={"email_disabled": Flag("blocked")}),
    Platform(
        "Substack",
        ("email_disabled active_subscription", "email_disabled plan", "email_disabled created_at"),
        flags={"email_disabled": Flag("unsubscribed", "confirmed", UNKNOWN)},
    ),
    Platform(
        "Mailchimp",
        ("optin_time", "confirm_time", "clean_time", *_MAILCHIMP_LEFT),
        "confirmed",
        present={
            **dict.fromkeys(_MAILCHIMP_LEFT, "unsubscribed"),
            **dict.fromkeys(("clean_time", "clean_campaign_id"), "bounce"),
        },
        file_names={"cleaned_(email|members|segment)": "bounce", ".*non_?subscribed": NEVER},
        opt_in_columns=("optin_time", "confirm_time"),
    ),
    Platform(
        "Buttondown",
        ("subscriber_type", "secondary_id", "type creation_date", "type email_address"),
        status_columns=("subscriber_type", "type"),
        status_is_whole=True,
        words=_meaning(confirmed="regular premium gifted trialed churning past_due churned paused"),
    ),
    Platform(
        "listmonk",
        ("uuid attributes status",),
        why_unsaid="listmonk shows people who left or never confirmed as “enabled”",
    ),
    Platform("Keila", ("data status external_id", "first_name last_name data status")),
    Platform(
        "MailerLite",
        ("subscriber sent opens",),
        present={"unsubscribed_at": "unsubscribed"},
        why_unsaid="MailerLite's export does not show which list it came from",
    ),
    Platform("beehiiv", ("status unsubscribed_at", "status tier")),
    Platform("Kit", ("status tags city state",)),
)


def recognize(columns: list[str], sample: list[list[str]]) -> Platform:
    for platform in PLATFORMS:
        if any(set(one.split()) <= set(columns) for one in platform.signatures):
            # Many a file has a column called "type". It must hold the platform's words too.
            at = [n for n, column in enumerate(columns) if column in platform.status_columns]
            values = {slug(cells[n]) for cells in sample for n in at if n < len(cells)}
            if not values or values & {*platform.words, *STATUS_WORDS}:
                return platform
    return ANY
