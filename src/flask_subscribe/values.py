"""The plain values that cross the public API."""

import mimetypes
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from pathlib import PurePosixPath
from typing import Literal, Protocol

from .characters import is_one_line
from .errors import InvalidInput, SubscribeError

DIGESTS = ("daily", "weekly", "monthly")
CADENCES = ("each", *DIGESTS, "none")
MAX_KEY = 200  # characters, of a topic or a group
MAX_GROUPS = 200

Action = Literal["suppress", "retry", "fail", "pause"]


def topic_keys(keys: Iterable[str]) -> tuple[str, ...]:
    """Check topic keys, and return them sorted and distinct."""
    return _checked_keys(keys, "topic", "project:atlas")


def group_keys(keys: Iterable[str]) -> tuple[str, ...]:
    checked = _checked_keys(keys, "group", "members")
    if len(checked) > MAX_GROUPS:
        raise InvalidInput(f"There can be at most {MAX_GROUPS} groups in one list.")
    return checked


def category_key(key: str) -> str:
    return _checked_keys([key], "category", "replies")[0]


def _checked_keys(keys: Iterable[str], what: str, example: str) -> tuple[str, ...]:
    if isinstance(keys, str):
        raise InvalidInput(f"{what}s is a list of keys, such as [{keys!r}], not a string.")
    if not isinstance(keys, Iterable):
        raise InvalidInput(f"{what}s is a list of keys, such as [{example!r}], not {keys!r:.80}.")
    keys = list(keys)
    for key in keys:
        if not (isinstance(key, str) and is_one_line(key) and 0 < len(key) <= MAX_KEY):
            raise InvalidInput(
                f"A {what} key is one line of 1 to {MAX_KEY} characters,"
                f" such as {example!r}, not {key!r:.80}."
            )
    return tuple(sorted(set(keys)))


@dataclass(frozen=True)
class Topic:
    """Something that a reader can follow."""

    key: str
    name: str
    group: str | None = None

    def __post_init__(self) -> None:
        topic_keys([self.key])


@dataclass(frozen=True)
class Post:
    """What the host tells us about a post. Mail has the full text only if `html` is given."""

    id: object
    title: str
    url: str
    published_at: date
    _: KW_ONLY
    excerpt: str | None = None
    html: str | None = None
    author: str | None = None
    image: str | None = None
    accent: str | None = None
    topics: Sequence[str] = ()
    notify: bool = True
    subject: str | None = None  # of its email, in place of the title
    image_alt: str | None = None
    groups: Sequence[str] = ()  # if it has any, only their readers get it whole
    teaser: str | None = None  # HTML, which all the others get
    language: str | None = None

    def __post_init__(self) -> None:
        if self.id is None:
            raise InvalidInput(
                "Post.id is None. Call db.session.flush() first, so that it has one."
            )
        if not isinstance(self.published_at, date):
            raise InvalidInput(
                f"Post.published_at must be a date or a datetime, not {self.published_at!r:.80}."
            )
        object.__setattr__(self, "topics", topic_keys(self.topics))
        object.__setattr__(self, "groups", group_keys(self.groups))


@dataclass(frozen=True)
class Subscriber:
    """One address, as it stood when it was read."""

    email: str
    status: str
    cadence: str
    topics: list[str]
    timezone: str | None
    language: str | None
    paused_until: datetime | None
    reason: str | None
    name: str | None = None
    groups: list[str] = field(default_factory=list)
    created_at: datetime | None = None
    confirmed_at: datetime | None = None


@dataclass(frozen=True)
class Mailing:
    """How a post's or a letter's mail stood when it was read. The counts are of readers, on any cadence."""

    status: str
    reason: str | None  # why it is held
    total: int
    sent: int
    failed: int  # or bounced at once
    waiting: int
    finishes_at: datetime | None
    waits_for: str | None = None  # why its unsent mail has not gone yet
    bounced: int = 0  # at once, or after it was sent
    complained: int = 0
    unsubscribed: int = 0
    merged: int = 0  # of the sent and the waiting, those for whom it is in a digest
    teasers: int = 0  # of the sent, those who got only its teaser
    kind: str = "post"
    title: str = ""
    url: str | None = None  # of the post, or of the page that a public letter has
    released_at: datetime | None = None
    clicks: dict[str, int] = field(default_factory=dict, hash=False)  # by URL, most first


@dataclass(frozen=True)
class Preview:
    """A post's email, with sample links. The warnings say what mail could not show as it is."""

    subject: str
    html: str
    text: str
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Send:
    """One email, as it stood when it was read."""

    id: int
    kind: str
    recipient: str
    status: str
    attempts: int
    error: str | None
    message_id: str | None


@dataclass(frozen=True)
class Tick:
    """What a tick has done."""

    sent: int
    waiting: int  # emails that are still queued


def extension_of(filename: str) -> str:
    return PurePosixPath(filename).suffix.removeprefix(".").lower()


_ANY_FILE = "application/octet-stream"
_CONTENT_TYPE = re.compile(r'[\w.+-]+/[\w.+-]+(; ?[\w-]+=([\w.+-]+|"[\w .,+-]*"))*', re.ASCII)
_CID = re.compile(r"[\w.@+=-]{1,200}", re.ASCII)


@dataclass(frozen=True)
class Attachment:
    """A file in an email. One with a `cid` is a picture that the HTML names as `cid:…`."""

    filename: str
    data: bytes = field(repr=False)
    _: KW_ONLY
    content_type: str | None = None  # by default, what the name suggests
    cid: str | None = None

    def __post_init__(self) -> None:
        name = self.filename
        if not (isinstance(name, str) and is_one_line(name) and 0 < len(name.encode()) <= 255):
            raise InvalidInput(f"A filename is one line of 1 to 255 bytes, not {name!r:.80}.")
        if not isinstance(self.data, bytes | bytearray | memoryview):
            raise InvalidInput(f"The data of {name!r} must be bytes. Encode text, and read a file.")
        if self.cid is not None and not (isinstance(self.cid, str) and _CID.fullmatch(self.cid)):
            raise InvalidInput(f"A cid is a word such as 'logo', not {self.cid!r:.80}.")
        object.__setattr__(self, "data", bytes(self.data))
        object.__setattr__(self, "content_type", self._checked_type())

    def _checked_type(self) -> str:
        guessed, compression = mimetypes.guess_type(f"file.{extension_of(self.filename)}")
        kind = self.content_type or (None if compression else guessed) or _ANY_FILE
        if not (isinstance(kind, str) and len(kind) <= 200 and _CONTENT_TYPE.fullmatch(kind)):
            raise InvalidInput(f"A content_type is such as 'image/png', not {kind!r:.80}.")
        # MIME does not let a part of these types be encoded, so its bytes would not arrive intact.
        return _ANY_FILE if kind.lower().startswith(("message/", "multipart/")) else kind


class MessageSource(Protocol):
    """What makes a message's parts, when they are first read."""

    @property
    def data(self) -> bytes: ...
    @property
    def subject(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def html(self) -> str | None: ...
    @property
    def headers(self) -> Mapping[str, str]: ...
    @property
    def attachments(self) -> tuple[Attachment, ...]: ...


@dataclass(frozen=True)
class Message:
    """What a transport is given: an envelope, and the email both in parts and as MIME."""

    id: str
    sender: str
    recipients: tuple[str, ...]
    _source: MessageSource = field(repr=False)

    @property
    def data(self) -> bytes:
        """MIME, with CRLF line ends."""
        return self._source.data

    @property
    def subject(self) -> str:
        return self._source.subject

    @property
    def text(self) -> str:
        return self._source.text

    @property
    def html(self) -> str | None:
        return self._source.html

    @property
    def headers(self) -> Mapping[str, str]:
        """All but the subject and MIME's own. Each is one line of ASCII, as mail carries it."""
        return self._source.headers

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return self._source.attachments


class Refusal(SubscribeError):
    """Raised by a transport to say why a message was not taken, and what to do about it."""

    def __init__(self, action: Action, reason: str) -> None:
        if action not in ("suppress", "retry", "fail", "pause"):
            raise InvalidInput(f"A Refusal is suppress, retry, fail or pause, not {action!r}.")
        super().__init__(reason)
        self.action = action


TransportFunction = Callable[[Message], object]
