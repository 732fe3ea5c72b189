"""From a claimed send to its bytes, rendering each distinct email only once."""

import time
from collections.abc import Callable, Hashable
from datetime import UTC, datetime
from email.utils import format_datetime
from functools import lru_cache
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import sqlalchemy as sa

from .. import clock, i18n
from ..addresses import Mailbox
from ..config import Config, Sender
from ..errors import MessageError
from ..mailings import digests
from ..store import session
from ..store.tables import Row, mailings
from ..subscribers import links
from . import list_mail, mime, post_html, transactional
from .remote_templates import RemoteLoader
from .render import Content, Renderer

T = TypeVar("T")

FRESH_FOR = 0.25  # seconds until posts are read again, for corrections and withdrawals
MAX_DRAFTS = 200
WELCOME_POSTS = 5


class NothingToSay(Exception):
    """A digest has no posts left."""


class Composer:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._renderer = Renderer()
        self._remote: dict[str, Renderer] = {}
        self._writer = list_mail.Writer(config, self._renderer)
        self._drafts: dict[Hashable, mime.Draft] = {}
        self._recent: dict[Hashable, Any] = {}
        self._read_at = 0.0

    def list_mail_bytes(self, send: Row, sender: Sender) -> bytes:
        """`send` is a claimed row, with its subscriber's columns."""
        identity, write = self._plan(send)
        key = (send.kind, identity, send.language, sender.name)
        if (draft := self._drafts.pop(key, None)) is None:
            with i18n.speaking(send.language):
                draft = mime.Draft(write(), self._headers(send.kind, sender))
            if len(self._drafts) >= MAX_DRAFTS:
                del self._drafts[next(iter(self._drafts))]
        self._drafts[key] = draft
        tokens = {
            purpose: links.sign(purpose, send.subscriber_id, send.secret, send.confirmation_id)
            for purpose in draft.purposes
        }
        return draft.splice(f"To: {send.recipient}\r\n{self._stamp(send)}", tokens)

    def transactional_bytes(self, send: Row, email: transactional.Email, sender: Sender) -> bytes:
        reply_to = email.reply_to or ([sender.reply_to] if sender.reply_to else [])
        addressed = {"From": [sender.from_], "To": email.to, "Cc": email.cc, "Reply-To": reply_to}
        headers = [mime.address_header(name, boxes) for name, boxes in addressed.items()]
        headers += [mime.text_header(name, value) for name, value in email.headers.items()]
        return mime.Draft(self._transactional_content(email, sender), headers).splice(
            self._stamp(send), {}
        )

    def _transactional_content(self, email: transactional.Email, sender: Sender) -> Content:
        if not email.template:
            return Content(
                email.subject, email.text or post_html.as_text(email.html or ""), email.html
            )
        renderer = self._renderer
        if sender.template_url and not renderer.has(email.template):
            if sender.name not in self._remote:
                loader = RemoteLoader(sender.template_url, sender.template_headers, self.config)
                self._remote[sender.name] = Renderer(loader)
            renderer = self._remote[sender.name]
        with i18n.speaking(None):
            shared = {**list_mail.site_variables(self.config), "subject": email.subject}
            return renderer.render(email.template, email.subject, shared | email.variables)

    def _plan(self, send: Row) -> tuple[Hashable, Callable[[], Content]]:
        """What tells this email from others of its kind, and how to write it."""
        writer, kind = self._writer, send.kind
        if kind == "post":
            seen = self._lately(send.mailing_id, lambda: _revision(send.mailing_id))
            return (send.mailing_id, seen), lambda: writer.post(_mailing(send.mailing_id))
        if kind == "letter":
            return send.mailing_id, lambda: writer.letter(*_letter(send.mailing_id))
        if kind == "digest":
            posts = self._posts(send.after_number, send.upto_number, send.topics)
            if not posts:
                raise NothingToSay
            shown, count = posts[: list_mail.DIGEST_LIMIT], len(posts)
            identity = (shown, count, send.cadence)
            return identity, lambda: writer.digest(_listed(shown), count, send.cadence)
        if kind == "welcome":
            recent = self._posts(0, send.settled, send.topics)[:WELCOME_POSTS]
            return recent, lambda: writer.welcome(_listed(recent))
        if kind in ("confirm", "manage"):
            return None, getattr(writer, kind)
        raise MessageError(f"{kind!r} is not a kind of send.")

    def _posts(self, after: int, upto: int, topics: tuple[str, ...]) -> tuple[tuple[int, int], ...]:
        """The ids and revisions of a reader's posts in a range."""

        def matching() -> tuple[tuple[int, int], ...]:
            posts = self._lately((after, upto), lambda: digests.posts_between(after, upto))
            return tuple((p.id, p.revision) for p in posts if digests.matches(topics, p.topics))

        return self._lately((after, upto, topics), matching)

    def _lately(self, key: Hashable, read: Callable[[], T]) -> T:
        if time.monotonic() - self._read_at > FRESH_FOR:
            self._recent, self._read_at = {}, time.monotonic()
        if key not in self._recent:
            value = read()
            self._recent[key] = value
        return cast(T, self._recent[key])

    def _stamp(self, send: Row) -> str:
        return f"Message-ID: {send.message_id}\r\nDate: {_date(int(clock.now().timestamp()))}\r\n"

    def _headers(self, kind: str, sender: Sender) -> list[str]:
        headers = [
            mime.address_header("From", [sender.from_]),
            mime.address_header("Reply-To", [sender.reply_to] if sender.reply_to else []),
        ]
        if kind not in list_mail.BULK:
            return [*headers, "Auto-Submitted: auto-generated\r\n"]
        list_id = Mailbox(self.config.site_name, f"subscribe.{urlsplit(self.config.root).hostname}")
        return [
            *headers,
            mime.address_header("List-Id", [list_id]),
            # On one line and never encoded, or mail clients ignore it.
            f"List-Unsubscribe: <{list_mail.unsubscribe_url()}>\r\n",
            "List-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n",
            "Precedence: bulk\r\n",
        ]


@lru_cache(maxsize=1)
def _date(timestamp: int) -> str:
    return format_datetime(datetime.fromtimestamp(timestamp, UTC))


def _mailing(mailing_id: int) -> Row:
    return session.first(sa.select(mailings).filter_by(id=mailing_id))


def _revision(mailing_id: int) -> int:
    return int(session.scalar(sa.select(mailings.c.revision).filter_by(id=mailing_id)))


def _letter(mailing_id: int) -> tuple[str, str]:
    row = _mailing(mailing_id)
    return row.title, row.markdown


def _listed(posts: tuple[tuple[int, int], ...]) -> list[Row]:
    """Posts for a list, which needs only the start of each body."""
    m, ids = mailings.c, [post_id for post_id, _ in posts]
    opening = sa.func.substr(m.html, 1, 20_000).label("html")
    query = sa.select(m.id, m.title, m.url, m.published_at, m.author, m.image, m.excerpt, opening)
    return sorted(session.rows(query.where(m.id.in_(ids))), key=lambda row: ids.index(row.id))
