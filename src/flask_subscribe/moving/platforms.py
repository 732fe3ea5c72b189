"""What other platforms' exports look like. Column names and values are in `slug` form.

A row's standing is one of STANDINGS, or it is left out as NEVER or UNKNOWN, or it is None: the
file does not say, and the user must.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

# From the mildest to the strictest. The last three are reasons for a suppression.
STANDINGS = ("confirmed", "pending", "unsubscribed", "blocked", "bounce", "complaint")
NEVER, UNKNOWN = "never confirmed", "unknown status"


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def _meaning(**words: str) -> dict[str, str | None]:
    meanings = {"never": NEVER, "unsaid": None}
    return {word: meanings.get(name, name) for name in words for word in words[name].split()}


# These hold in any file, so that one with renamed or missing columns still reads safely.
ADDRESS_COLUMNS = "email email_address e_mail e_mail_address emailaddress subscriber_email subscriber mail".split()
STATUS_COLUMNS = "status subscriber_type subscriber_status subscription_status email_status email_marketing_status".split()
STATUS_WORDS = _meaning(
    confirmed="active subscribed confirmed",
    unsaid="enabled",
    never="pending unconfirmed unactivated not_confirmed nonsubscribed non_subscribed not_subscribed transactional",
    unsubscribed="unsubscribed inactive cancelled canceled removed opted_out",
    blocked="blocked blocklisted blacklisted disabled suppressed",
    bounce="bounced bounce hard_bounce cleaned undeliverable unreachable invalid",
    complaint="complained complaint spam junk",
)
YES = "true t yes y 1 wahr vrai verdadero vero waar si sí ja oui".split()
NO = "false f no n 0 falsch faux falso onwaar nein non".split()
# Columns that say yes or no: what each answer means.
FLAGS: dict[str, tuple[str | None, str | None]] = {
    "subscribed_to_emails": ("confirmed", "unsubscribed"),
    "subscribed": ("confirmed", "unsubscribed"),
    "email_disabled": ("unsubscribed", None),
    "unsubscribed": ("unsubscribed", None),
    "opted_out": ("unsubscribed", None),
    "bounced": ("bounce", None),
    "confirmed": (None, NEVER),
}
# Columns that mean something when they are filled.
FILLED = {
    "unsubscribed_at": "unsubscribed",
    "unsubscribe_date": "unsubscribed",
    "deleted_at": "unsubscribed",
}
# Columns that mean something by being there, and the same for the start of a file's name.
PRESENT = {"unsub_time": "unsubscribed", "clean_time": "bounce"}
FILE_NAMES = {
    "unsubscribe": "unsubscribed",
    "cleaned": "bounce",
    "bounced": "bounce",
    "nonsubscribed": NEVER,
    "non_subscribed": NEVER,
}
JOINED_COLUMNS = (
    "confirmed_at confirm_time optin_time created_at creation_date subscribed_at subscription_date"
    " signup_date sign_up_date signed_up date_added subscribed created joined date"
).split()
LEFT_COLUMNS = "left_at unsub_time clean_time unsubscribed_at unsubscription_date".split()
ORIGIN_COLUMNS = "source optin_ip confirm_ip referrer_url".split()
PLACEHOLDER_DOMAINS = ("@deletion-request.substack.com",)

# Where a ZIP has such a file, its other tables hold addresses that are not subscribers'.
ONLY_MEMBERS = ("email_list*.csv",)


@dataclass(frozen=True)
class Platform:
    name: str
    signatures: tuple[str, ...] = ()  # any one of these sets of columns tells it apart
    default: str | None = None
    status_columns: tuple[str, ...] = ()
    words: Mapping[str, str | None] = field(default_factory=dict)
    flags: Mapping[str, tuple[str | None, str | None]] = field(default_factory=dict)
    present: Mapping[str, str] = field(default_factory=dict)
    opt_in_columns: tuple[str, ...] = ()  # a row with none of these filled never opted in
    why_unsaid: str = "it has no column that shows who unsubscribed"


OWN = Platform("flask-subscribe", ("email status cadence topics",))
ANY = Platform("a file")
PLATFORMS = (
    OWN,
    Platform(
        "Ghost",
        ("subscribed_to_emails",),
        flags={"email_disabled": ("blocked", None)},  # set after bounces and complaints
    ),
    Platform(
        "Substack",
        ("email_disabled active_subscription", "email_disabled plan"),
        flags={"email_disabled": ("unsubscribed", "confirmed")},
    ),
    Platform(
        "Mailchimp",
        ("optin_time", "confirm_time", "unsub_time", "clean_time"),
        "confirmed",
        opt_in_columns=("optin_time", "confirm_time"),
    ),
    Platform(
        "Buttondown",
        ("subscriber_type", "secondary_id", "type creation_date", "type email_address"),
        status_columns=("type",),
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


def recognize(columns: list[str]) -> Platform:
    present = set(columns)
    found = (p for p in PLATFORMS if any(set(one.split()) <= present for one in p.signatures))
    return next(found, ANY)
