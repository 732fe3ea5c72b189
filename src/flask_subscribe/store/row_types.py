"""Rows as named tuples, so that mypy checks every column that is read.

`session.rows(SubscriberRow, query)` picks a type's fields from the query by name. These are the
types that several packages share. One that serves a single query stands beside that query.
`tables.py` says what the columns mean.
"""

from datetime import datetime
from typing import NamedTuple


class IdRow(NamedTuple):
    id: int


class NamedValue(NamedTuple):
    name: str
    value: str


class SubscriberRow(NamedTuple):
    id: int
    email: str
    secret: str
    status: str
    cadence: str
    topics: tuple[str, ...]
    timezone: str | None
    language: str | None
    revision: int
    digest_at: datetime | None
    paused_until: datetime | None
    source: str | None
    created_at: datetime
    confirmed_at: datetime | None
    left_at: datetime | None
    reason: str | None
    detail: str | None
    prior_status: str | None
    left_from: int | None
    name: str | None
    joined_at: datetime | None
    groups: tuple[str, ...]


class ConfirmationRow(NamedTuple):
    id: int
    status: str
    cadence: str
    topics: tuple[str, ...]
    timezone: str | None
    language: str | None
    source: str | None
    name: str | None
    new_email: str | None
    created_at: datetime
    reminded_at: datetime | None


class MailingRow(NamedTuple):
    """A mailing of any kind, without its text."""

    id: int
    kind: str
    reference: str
    status: str
    prior_status: str | None
    note: str | None
    released_at: datetime | None
    fanned_to: int | None
    revision: int
    title: str
    url: str | None
    public: bool
    topics: tuple[str, ...]
    groups: tuple[str, ...]
    language: str | None
    notify: bool
    published_at: datetime | None
    due_at: datetime | None
    created_at: datetime


class PostRow(NamedTuple):
    """A mailing that is a post, with its text."""

    id: int
    reference: str
    generation: int
    status: str
    prior_status: str | None
    note: str | None
    approved: bool
    due_at: datetime | None
    released_at: datetime | None
    revision: int
    notify: bool
    created_at: datetime
    title: str
    url: str
    published_at: datetime
    excerpt: str | None
    html: str | None
    author: str | None
    image: str | None
    accent: str | None
    topics: tuple[str, ...]
    subject: str | None
    image_alt: str | None
    groups: tuple[str, ...]
    teaser: str | None
    language: str | None


class RelayRow(NamedTuple):
    name: str
    stopped: bool
    paused_at: datetime | None
    reason: str | None
    cause: str | None
    probe_at: datetime | None
    probes: int
    recoveries: int
    streak: str | None
    paced_at: datetime | None
    charged: int
    charged_form: int
    greylisting: str | None
    greylisting_seen_at: datetime | None
    charged_at: datetime | None
    reserved: str | None


class Version(NamedTuple):
    """What one reader is shown of a mailing."""

    mailing_id: int
    revision: int
    is_teaser: bool = False


class ClaimedSend(NamedTuple):
    """A send that a tick has claimed, with its subscriber's columns if it has one."""

    id: int
    kind: str
    lane: int
    recipient: str
    sender: str | None
    message_id: str
    dated_at: datetime
    request_key: str | None
    attempts: int
    setbacks: int
    doubted: int | None
    subscriber_id: int | None
    mailing_id: int | None
    confirmation_id: int | None
    cadence: str | None
    maybe_sent: bool
    template: str | None
    weight: int
    outcomes: str | None
    erased: bool
    category_id: int | None
    attachment_token: str | None
    secret: str | None  # its subscriber's, or its category's
    topics: tuple[str, ...]
    groups: tuple[str, ...]
    reader_cadence: str | None
    paused: bool
    language: str | None
    name: str | None
    reader_status: str | None
    wanted: bool  # whether the reader still wants it
    as_teaser: bool | None  # at its last claim
    # The claim's review decides these.
    version: Version | None = None  # of its own mailing
    posts: tuple[Version, ...] = ()  # those that its email lists, newest first
    more: int = 0  # how many did not fit in a digest
    category: str | None = None
