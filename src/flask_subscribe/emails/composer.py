"""From a claimed send to its email, rendering each distinct email only once."""

import time
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import format_datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast

import sqlalchemy as sa
from markupsafe import Markup

from .. import i18n, state
from ..addresses import Mailbox
from ..bounces import attribution
from ..config import Config, extra_headers, host_names
from ..config.senders import Sender
from ..errors import MessageError
from ..mailings import public_letters
from ..outbox.states import BULK_MAIL, Kind
from ..store import session
from ..store.row_types import ClaimedSend, Version
from ..store.tables import mailings
from ..subscribers import links
from ..values import Attachment
from . import checks, mime
from .kinds import category_mail, list_mail, offers, post_texts, transactional
from .kinds.digest_parts import DigestParts
from .kinds.redirects import Counting, Redirects
from .messages import Addressed, Shared, Values
from .render import names
from .render.rendering import Content, Reader, Renderer
from .render.skeletons import Skeletons

T = TypeVar("T")

FRESH_FOR = 0.25  # seconds until the host's topics and templates are looked up again
MAX_DRAFTS = 200


class _LetterText(NamedTuple):
    title: str
    markdown: str
    language: str | None
    public: bool


class _Plan(NamedTuple):
    identity: Hashable  # what tells an email's rendering from others of its kind
    write: Callable[[], Content]
    values: Mapping[str, str] = {}  # for its slots, beside the reader's name and tokens


class _Drafts:
    """One rendering of an email, for readers who have a name and for those who have none."""

    def __init__(self, content: Content, headers: list[str], encoder: mime.Encoder) -> None:
        self._content, self._headers, self._encoder = content, headers, encoder
        self._has_a_name = content.has_a_name()
        self._by_name: dict[str | None, Shared] = {}

    def for_reader(
        self, name: str | None, token: Callable[[str], str], language: str | None
    ) -> Shared:
        if self._content.for_reader:
            with i18n.speaking(language):
                own = self._content.for_reader(Reader(name, token))
            return self._shared(replace(own, attachments=self._content.attachments))
        slot = mime.value_slot("name") if name and self._has_a_name else None
        if slot not in self._by_name:
            self._by_name[slot] = self._shared(self._content.with_name(slot))
        return self._by_name[slot]

    def _shared(self, content: Content) -> Shared:
        return Shared(content, self._headers, self._encoder)


class Composer:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._providers = tuple(config.webhook_secrets)
        self._renderer = Renderer()
        self._remote: dict[str, Renderer] = {}
        self._writer = list_mail.Writer(config, self._renderer)
        self._encoder = self._writer.encoder
        self._redirects = Redirects(config) if config.count_clicks else None
        self._drafts: dict[Hashable, _Drafts] = {}
        self._literal_html = Skeletons(finish=lambda html: html)
        self._list_headers: dict[tuple[str, str], list[str]] = {}
        self._listed = post_texts.ListedPosts()
        self._digest_parts = DigestParts(self._writer, self._listed, self._counting)
        self._recent: dict[Hashable, Any] = {}
        self._read_at = 0.0

    def mail_to_a_reader(self, send: ClaimedSend, sender: Sender) -> Addressed:
        identity, write, values = self._plan(send)
        key = (send.kind, identity, send.language, sender.name)
        if (drafts := self._drafts.pop(key, None)) is None:
            if (send.kind, sender.name) not in self._list_headers:
                self._list_headers[send.kind, sender.name] = self._headers(send.kind, sender)
            with i18n.speaking(send.language):
                drafts = _Drafts(write(), self._list_headers[send.kind, sender.name], self._encoder)
            if len(self._drafts) >= MAX_DRAFTS:
                del self._drafts[next(iter(self._drafts))]
        self._drafts[key] = drafts  # last in the dict, so the least recently used is first
        # Anybody can type a name beside an address, so only a confirmed one is sent it.
        name = send.name if send.reader_status == "confirmed" else None
        subject_id = send.confirmation_id or send.mailing_id

        def token(purpose: str) -> str:
            assert send.subscriber_id and send.secret  # a notice that has neither has no such link
            return links.sign(purpose, send.subscriber_id, send.secret, subject_id, send.dated_at)

        shared = drafts.for_reader(name or None, token, send.language)
        own_headers = f"To: {send.recipient}\r\n{self._stamp(send, sender.headers)}"
        return Addressed(shared, own_headers, Values(token, name=name or "", **values))

    def transactional_mail(
        self,
        send: ClaimedSend,
        email: transactional.Email,
        sender: Sender,
        content: Content | None = None,
        files: tuple[Attachment, ...] = (),
    ) -> Addressed:
        """A test brings its `content` ready made."""
        headers = []
        if send.category:
            content, url = self._in_category(send, email, sender)
            headers.append(_one_click_headers(url))
        content = content or self._transactional_content(email, sender)
        if files:
            content = replace(content, attachments=files)
        reply_to = email.reply_to or ([sender.reply_to] if sender.reply_to else [])
        addressed = {"From": [sender.from_], "To": email.to, "Cc": email.cc, "Reply-To": reply_to}
        headers += [mime.address_header(name, boxes) for name, boxes in addressed.items()]
        extra = extra_headers.merged(sender.headers, email.headers)
        headers += [extra_headers.written(name, value) for name, value in extra.items()]
        own_headers = self._stamp(send, extra) + "".join(headers)
        return Addressed(Shared(content, [], self._encoder), own_headers, {})

    def _in_category(
        self, send: ClaimedSend, email: transactional.Email, sender: Sender
    ) -> tuple[Content, str]:
        """With its link, which is also returned."""
        assert send.category and send.category_id and send.secret
        token = links.sign("category", send.category_id, send.secret)
        with i18n.speaking(None):
            ours = category_mail.variables(send.category, self.config.site_name, token)
            url = ours["unsubscribe_url"]
            email = replace(email, variables=ours | email.variables | {"unsubscribe_url": url})
            content = self._transactional_content(email, sender)
            return category_mail.with_link(content, ours["footer"], url), url

    def _transactional_content(self, email: transactional.Email, sender: Sender) -> Content:
        if not email.template:
            # As Markup, since all of it may differ from one email to the next.
            text = email.text or self._literal_html.document([Markup(email.html)]).text()
            return Content(email.subject, text, email.html)
        renderer = self._renderer
        if sender.template_url and not self._is_local(email.template):
            if sender.name not in self._remote:
                from .render.remote_templates import RemoteLoader  # which loads httpx

                loader = RemoteLoader(sender.template_url, sender.template_headers, self.config)
                self._remote[sender.name] = Renderer(loader)
            renderer = self._remote[sender.name]
        with i18n.speaking(None):
            shared = {**self._writer.site_variables(), "subject": email.subject}
            shared["reader_name"] = names.RealName("")  # a host's layout may print it
            content = renderer.render(email.template, email.subject, shared | email.variables)
        return content.with_name(None)

    def _is_local(self, template: str) -> bool:
        return self._recently_read(("template", template), lambda: self._renderer.has(template))

    def _plan(self, send: ClaimedSend) -> _Plan:
        writer, version, posts = self._writer, send.version, send.posts
        match send.kind:
            case Kind.POST if version:
                return _Plan((version, posts), lambda: self._write_post(version, posts))
            case Kind.LETTER if version:
                return _Plan(version, lambda: self._write_letter(version.mailing_id))
            case Kind.DIGEST if digest := self._digest_parts.assemble(send):
                return _Plan((send.mailing_id, digest.frame), lambda: digest.content, digest.values)
            case Kind.DIGEST:
                identity = (send.mailing_id, posts, send.cadence, send.more)
                return _Plan(identity, lambda: self._write_digest(send))
            case Kind.WELCOME:
                return _Plan(posts, lambda: writer.welcome(self._listed.texts(posts)))
            case Kind.CONFIRM:
                return _Plan(None, writer.confirm)
            case Kind.REMINDER:
                return _Plan(None, writer.reminder)
            case Kind.MANAGE:
                offered = self._offered_names(send)
                return _Plan(offered, lambda: writer.manage(offered))
            case Kind.CHANGE:
                return _Plan(None, writer.change)
            case Kind.MOVED:
                return _Plan(None, writer.moved)
        raise MessageError(f"{send.kind!r} is not a kind of send.")

    def _offered_names(self, send: ClaimedSend) -> tuple[str, ...] | None:
        keys = offers.offered_topics(send)
        if keys is None:
            return None
        known = self._recently_read(
            ("topic names", send.language), lambda: offers.topic_names(send.language)
        )
        return tuple(name for key, name in known.items() if key in keys)

    def _write_post(self, post: Version, earlier: tuple[Version, ...]) -> Content:
        row, recent = post_texts.in_full(post), self._listed.texts(earlier)
        content = self._writer.post(row, recent, self._counting(post.mailing_id))
        for warning in (*content.warnings, *checks.warnings(content.html or "", self.config)):
            state.log.warning("In the post %r: %s", row.title, warning)
        return content

    def _write_letter(self, mailing_id: int) -> Content:
        text = session.one(_LetterText, sa.select(mailings).filter_by(id=mailing_id))
        url = public_letters.url_of(mailing_id) if text.public else None
        counting = self._counting(mailing_id)
        return self._writer.letter(text.title, text.markdown, text.language, url, counting)

    def _write_digest(self, send: ClaimedSend) -> Content:
        rows, counting = self._listed.texts(send.posts), self._counting(send.mailing_id, send.posts)
        return self._writer.digest(rows, send.cadence or "", send.more, counting)

    def _counting(self, mailing_id: int | None, posts: Sequence[Version] = ()) -> Counting | None:
        """`posts` are those of a digest, whose links count for them too."""
        if self._redirects is None:
            return None
        rows = self._listed.texts(posts)
        by_url = {row.url: post.mailing_id for row, post in zip(rows, posts, strict=True)}
        return self._redirects.counting([mailing_id] if mailing_id else [], by_url)

    def _recently_read(self, key: Hashable, read: Callable[[], T]) -> T:
        """What `read` returns, kept for a moment so that not every message costs a query."""
        if time.monotonic() - self._read_at > FRESH_FOR:
            self._recent, self._read_at = {}, time.monotonic()
        if key not in self._recent:
            value = read()  # which may replace `_recent`
            self._recent[key] = value
        return cast(T, self._recent[key])

    def _stamp(self, send: ClaimedSend, hosts_headers: Collection[str]) -> str:
        date = _date(int(send.dated_at.timestamp()))
        echoed = attribution.echoed_headers(send.message_id, self._providers, hosts_headers)
        return f"Message-ID: {send.message_id}\r\nDate: {date}\r\n{echoed}"

    def _headers(self, kind: str, sender: Sender) -> list[str]:
        headers = [
            mime.address_header("From", [sender.from_]),
            mime.address_header("Reply-To", [sender.reply_to] if sender.reply_to else []),
            *(extra_headers.written(name, value) for name, value in sender.headers.items()),
        ]
        if kind not in BULK_MAIL:
            return [*headers, "Auto-Submitted: auto-generated\r\n"]
        list_id = Mailbox(self.config.site_name, host_names.list_id(self.config.site_host))
        return [
            *headers,
            mime.address_header("List-Id", [list_id]),
            _one_click_headers(list_mail.unsubscribe_url()),
            "Precedence: bulk\r\n",
        ]


def _one_click_headers(url: str) -> str:
    """The URL is on one line and never encoded, or mail clients ignore it."""
    return f"List-Unsubscribe: <{url}>\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n"


@lru_cache(maxsize=1)
def _date(timestamp: int) -> str:
    return format_datetime(datetime.fromtimestamp(timestamp, UTC))
