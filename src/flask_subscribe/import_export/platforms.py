"""What other platforms' exports look like. Column titles and values are in `slug` form."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from . import exporter
from .vocabulary import BLOCKED, INACTIVE, NEVER, UNKNOWN, Flag, words

PLACEHOLDER_DOMAINS = ("@deletion-request.substack.com",)

# Where a ZIP has the first of these, its other tables hold addresses that are not subscribers'.
ONLY_MEMBERS = ("email_list*.csv", "unsubscribe*")


@dataclass(frozen=True)
class Platform:
    name: str
    signatures: tuple[str, ...] = ()  # any one of these sets of columns tells it apart
    weak_signatures: tuple[str, ...] = ()  # a home-made table may have these too
    is_certain: bool = True  # so its other columns are custom fields, and need no question
    default: str | None = None
    status_columns: tuple[str, ...] = ()
    words: Mapping[str, str | None] = field(default_factory=dict)
    flags: Mapping[str, Flag] = field(default_factory=dict)
    markers: Mapping[str, str] = field(default_factory=dict)  # columns that speak by being there
    last_left: str = ""  # a column that stays filled after a reader has come back
    details: tuple[str, ...] = ()  # its own columns that say nothing about consent
    file_names: Mapping[str, str] = field(default_factory=dict)
    opt_in_columns: tuple[str, ...] = ()  # a row with none of these filled never opted in
    why_unsaid: str = "it has no column that says so for every row"
    caveat: str = ""  # what its export cannot show


OWN = Platform(
    "flask-subscribe",
    ("email status cadence topics",),
    is_certain=False,
    status_columns=("status",),
    last_left="left_at",
    details=exporter.COLUMNS,
)
ANY = Platform("a file", is_certain=False)
_GHOST_FLAGS = {
    "subscribed_to_emails": Flag("subscribed", "confirmed", "unsubscribed", UNKNOWN),
    "email_disabled": BLOCKED,  # after bounces and complaints
}
_MAILCHIMP_LEFT = ("unsub_time", "unsub_campaign_id", "unsub_campaign_title", "unsub_reason")
_BUTTONDOWN_READERS = (
    "regular premium gifted trialed churning past_due churned paused upcoming unpaid"
)

PLATFORMS = (
    OWN,
    Platform("Ghost", ("subscribed_to_emails email_disabled",), flags=_GHOST_FLAGS),
    Platform(
        "Ghost",
        ("subscribed_to_emails",),
        flags=_GHOST_FLAGS,
        caveat=(
            "Ghost exports no bounces or complaints, so members who bounced or reported spam look"
            " subscribed, and would be mailed. Filter them out in Ghost first: under Members, add"
            " the filter “Newsletter subscription” (or “All newsletters”) is not “Email disabled”,"
            " and export those members."
        ),
    ),
    Platform(
        "Substack",
        ("email_disabled active_subscription", "email_disabled plan", "active_subscription expiry"),
        weak_signatures=("email_disabled created_at",),
        flags={"email_disabled": Flag("left", "unsubscribed", "confirmed", UNKNOWN)},
    ),
    Platform(
        "Mailchimp",
        ("optin_time member_rating", "confirm_time member_rating", "leid euid"),
        weak_signatures=(
            "optin_time confirm_time",
            "clean_time",
            "unsub_campaign_id",
            "unsub_campaign_title",
        ),
        details=("unsub_reason_other", "clean_campaign_title"),
        default="confirmed",
        markers={
            **dict.fromkeys(_MAILCHIMP_LEFT, "unsubscribed"),
            **dict.fromkeys(("clean_time", "clean_campaign_id"), "bounce"),
        },
        file_names={"cleaned_(email|members|segment)": "bounce", ".*non_?subscribed": NEVER},
        opt_in_columns=("optin_time", "confirm_time"),
    ),
    Platform(
        "Buttondown",
        (
            "secondary_id subscriber_type",
            "secondary_id type",
            "subscriber_type creation_date",
            "email_address type creation_date",
        ),
        weak_signatures=("secondary_id", "subscriber_type"),
        status_columns=("subscriber_type", "type"),
        last_left="unsubscription_date",
        words=dict.fromkeys(words(_BUTTONDOWN_READERS), "confirmed"),
    ),
    Platform(
        "listmonk",
        ("uuid attributes status",),
        status_columns=("status",),
        why_unsaid="listmonk shows people who left or never confirmed as “enabled”",
    ),
    Platform(
        "MailPoet",
        ("global_status list_status", "global_status subscription_time"),
        status_columns=("list_status", "global_status"),
        words={"inactive": INACTIVE},  # they stopped opening mail, and did not opt out
    ),
    Platform(
        "Keila",
        ("data status external_id", "first_name last_name data status"),
        status_columns=("status",),
    ),
    Platform(
        "MailerLite",
        ("subscriber sent opens",),
        markers={"unsubscribed_at": "unsubscribed"},
        why_unsaid="MailerLite's export does not show which list it came from",
    ),
    Platform(
        "beehiiv",
        ("status tier created_at stripe_customer_id",),
        weak_signatures=("status unsubscribed_at", "status tier"),
        status_columns=("status",),
    ),
    Platform(
        "Kit",
        ("first_name created_at status tags city state country",),
        weak_signatures=("status tags city state",),
        details=("state",),
        status_columns=("status",),
    ),
)


def recognize(titles: list[str]) -> Platform:
    for platform in PLATFORMS:
        if _has_any(platform.signatures, titles):
            return platform
    for platform in PLATFORMS:
        if _has_any(platform.weak_signatures, titles):
            return replace(platform, is_certain=False)
    return ANY


def _has_any(signatures: tuple[str, ...], titles: list[str]) -> bool:
    return any(set(signature.split()) <= set(titles) for signature in signatures)
