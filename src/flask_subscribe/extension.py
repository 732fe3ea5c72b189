"""`Subscribe`: the wiring, the decorators, and the public methods, which call `actions`."""

from collections.abc import (
    AsyncIterable,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar, overload

from flask import Flask, has_app_context, request_finished, request_started
from flask.globals import current_app

from . import addresses, cli, hooks, signals, state, web
from .actions import emails, mailings, sending, subscribers
from .config import DEFAULT, Config
from .emails.kinds import transactional
from .errors import ConfigError, InvalidInput, Refused
from .jobs import runners
from .mailings.posts import publishing
from .mailings.watch import listeners, memory
from .monitoring import progress
from .outbox import lookup
from .outbox.eligibility import Condition
from .store import admin_settings, database, host_schema, session
from .store.tables import sends
from .subscribers import rows, search
from .values import (
    Attachment,
    Mailing,
    Post,
    Preview,
    Send,
    Subscriber,
    Tick,
    Topic,
    TransportFunction,
    group_keys,
)

Topics = TypeVar(
    "Topics",
    bound=Callable[[], Iterable[Topic] | AsyncIterable[Topic] | Awaitable[Iterable[Topic]]],
)
Check = TypeVar("Check", bound=Callable[[], object])
Reader = TypeVar("Reader", bound=Callable[[], str | Awaitable[str | None] | None])
Rewriter = TypeVar("Rewriter", bound=Callable[[str], str | Awaitable[str | None] | None])
Deliver = TypeVar("Deliver", bound=TransportFunction)
Token = TypeVar("Token", bound=Callable[[], str | Awaitable[str | None] | None])
Watcher = TypeVar("Watcher", bound=Callable[[Any], Post | Sequence[Post] | None])


class Subscribe:
    """Email subscriptions for a Flask app.

    The methods that write join the host's `db.session`, and never commit it. With
    `SUBSCRIBE_DATABASE_URL`, each commits for itself.
    """

    def __init__(self, app: Flask | None = None) -> None:
        self._hooks = state.Hooks()
        if app is not None:
            self.init_app(app)

    def init_app(self, app: Flask) -> None:
        if "subscribe" in app.extensions:
            raise ConfigError("This app has flask-subscribe already.")
        config = Config(app)
        config.check()
        db = None if config.database_url else app.extensions.get("sqlalchemy")
        if db is None and not config.database_url:
            raise ConfigError(
                "flask-subscribe needs a database. To share yours, set up Flask-SQLAlchemy first:"
                " db.init_app(app), then Subscribe(app). Or let it keep its own:"
                " SUBSCRIBE_DATABASE_URL = 'sqlite:///subscribe.db'"
            )
        app.extensions["subscribe"] = state.State(app, db, self._hooks, runners.wake)
        host_schema.register(app, db)
        if db is not None:
            database.track_writes(db.session)
        web.register(app)
        app.cli.add_command(cli.commands)
        app.before_request(runners.before_request)
        request_started.connect(runners.note_start, app)
        request_finished.connect(runners.send_after_response, app)
        app.teardown_request(database.close_own_session)
        app.teardown_appcontext(database.close_own_session)
        app.teardown_appcontext(database.warn_if_uncommitted)

    def watch(self, model: type) -> Callable[[Watcher], Watcher]:
        """Register the function that makes a Post or a list of them of a row, or None of a draft.

        Committing a change to such a row then publishes, corrects or withdraws its post.
        """
        listeners.listen_to(model)

        def register(function: Watcher) -> Watcher:
            hooks.check_callable("watch", function, "row")
            self._hooks.watchers[model] = function
            return function

        return register

    def topics_loader(self, function: Topics) -> Topics:
        """Register the function that lists what readers can follow."""
        hooks.check_callable("topics_loader", function)
        self._hooks.topics_loader = function
        return function

    def admin_guard(self, function: Check) -> Check:
        """Register the function that says whether this request may use the admin area."""
        hooks.check_callable("admin_guard", function)
        self._hooks.admin_guard = function
        return function

    def reader_loader(self, function: Reader) -> Reader:
        """Register the function that gives the signed-in reader's verified address, or None."""
        hooks.check_callable("reader_loader", function)
        self._hooks.reader_loader = function
        return function

    def captcha_verifier(self, function: Check) -> Check:
        """Register the function that says whether this request passed the host's captcha."""
        hooks.check_callable("captcha_verifier", function)
        self._hooks.captcha_verifier = function
        return function

    def image_rewriter(self, function: Rewriter) -> Rewriter:
        """Register the function that swaps an image's URL for one that mail clients show."""
        hooks.check_callable("image_rewriter", function, "url")
        self._hooks.image_rewriter = function
        return function

    @overload
    def transport(self, sender: str = DEFAULT) -> Callable[[Deliver], Deliver]: ...

    @overload
    def transport(self, sender: Deliver) -> Deliver: ...

    def transport(self, sender: str | Deliver = DEFAULT) -> Callable[[Deliver], Deliver] | Deliver:
        """Register the function that delivers a sender's mail, in place of SMTP."""
        if not isinstance(sender, str):  # the decorator was used without parentheses
            return self.transport(DEFAULT)(sender)

        def register(function: Deliver) -> Deliver:
            hooks.check_callable("transport", function, "message")
            self._hooks.transports[sender.lower()] = function
            return function

        return register

    @overload
    def smtp_token(self, sender: str = DEFAULT) -> Callable[[Token], Token]: ...

    @overload
    def smtp_token(self, sender: Token) -> Token: ...

    def smtp_token(self, sender: str | Token = DEFAULT) -> Callable[[Token], Token] | Token:
        """Register the function that gives an OAuth access token, for each login to a relay."""
        if not isinstance(sender, str):  # the decorator was used without parentheses
            return self.smtp_token(DEFAULT)(sender)

        def register(function: Token) -> Token:
            hooks.check_callable("smtp_token", function)
            self._hooks.smtp_tokens[sender.lower()] = function
            return function

        return register

    def add(
        self,
        email: str,
        topics: Sequence[str] = (),
        cadence: str | None = None,
        confirmed: bool = False,
        *,
        timezone: str | None = None,
        language: str | None = None,
        name: str | None = None,
        groups: Sequence[str] = (),
    ) -> Subscriber | None:
        """Mail a confirmation, or with `confirmed` vouch for the consent. An opt-out still wins."""
        email = addresses.normalize(email)
        choices = _choices(cadence, topics or None, timezone, language, name)
        groups = group_keys(groups)
        with session.public_write():
            with suppress(Refused):
                subscribers.add(email, choices, confirmed=confirmed, by="host")
            if groups:
                with suppress(Refused):
                    subscribers.change_groups(email, add=groups)
            return rows.latest(email)

    def resubscribe(self, email: str) -> Subscriber | None:
        """Its verified owner has just asked for it. That undoes an opt-out, but no suppression."""
        email = addresses.normalize(email)
        with session.public_write():
            with suppress(Refused):
                subscribers.resubscribe(email)
            return rows.latest(email)

    def get(self, email: str) -> Subscriber | None:
        with session.public_read():
            row = rows.find(addresses.normalize(email))
        return rows.public(row) if row else None

    def update(
        self,
        email: str,
        *,
        cadence: str | None = None,
        topics: Sequence[str] | None = None,
        timezone: str | None = None,
        language: str | None = None,
        name: str | None = None,
        groups: Sequence[str] | None = None,
    ) -> Subscriber | None:
        """Change a subscriber's choices. Returns None if the address is unknown."""
        email = addresses.normalize(email)
        changes = _choices(cadence, topics, timezone, language, name)
        groups = None if groups is None else group_keys(groups)
        with session.public_write():
            with suppress(Refused):
                subscribers.update(email, changes)
            if groups is not None:
                subscribers.set_groups(email, groups)
        return self.get(email)

    def change_email(self, old: str, new: str) -> Subscriber | None:
        """Move a subscription to an address that you have verified. Its opt-out still wins.

        Returns None, and changes nothing, if `old` is unknown or `new` must not be mailed.
        """
        old, new = addresses.normalize(old), addresses.normalize(new)
        with session.public_write(), suppress(Refused):
            subscribers.change_email(old, new, by="host")
            return rows.latest(new)
        return None

    def unsubscribe(self, email: str) -> None:
        email = addresses.normalize(email)
        with session.public_write():
            subscribers.unsubscribe(email, by="host")

    def erase(self, email: str) -> None:
        """Delete what we have about an address. A keyed hash stays, as for any opt-out."""
        email = addresses.normalize(email)
        with session.public_write():
            subscribers.erase(email, by="host")

    def count(
        self, topic: str | None = None, *, group: str | None = None, language: str | None = None
    ) -> int:
        """How many readers are confirmed or, with a topic, would get a post on it now."""
        with session.public_read():
            return search.count_readers(topic, group, language)

    def subscribers(self, status: str | None = None) -> Iterator[Subscriber]:
        """Everybody, or those with a status, oldest first and read a page at a time."""
        if status is not None and status not in search.STATUSES:
            raise InvalidInput(f"A status is one of {', '.join(search.STATUSES)}, not {status!r}.")
        return (rows.public(row) for row in search.for_the_host(status))

    def preview(self, post: Post, *, teaser: bool = False) -> Preview:
        """A post's email as it would be sent. Nothing is stored."""
        from .emails.previews import of_text  # which loads the renderer

        with session.public_read():
            config = admin_settings.load()
        return of_text.preview(post, config, teaser)

    def send_test(self, post: Post, to: str, *, teaser: bool = False) -> Send:
        """Queue a post's email, with sample links, for one address. The post is not stored."""
        to = addresses.normalize(to)
        with session.public_write():
            return sending.queue_test(post, to, teaser)

    def send_letter(
        self,
        subject: str,
        markdown: str,
        topics: Sequence[str] = (),
        send_at: datetime | None = None,
        *,
        groups: Sequence[str] = (),
        language: str | None = None,
        public: bool = False,
    ) -> int:
        """Schedule a one-off letter to the list, and return its mailing's id."""
        from .actions import letters  # which loads the renderer

        with session.public_write():
            return letters.send(subject, markdown, topics, send_at, groups, language, bool(public))

    def get_mailing(self, post_id: object) -> Mailing | None:
        """How a post's mail stands now. None for a post that we were never told of.

        Here and in the methods below, a watched row can stand for its post's id. If it has several
        posts, they act on all, and return the first one's mailing.
        """
        with session.public_read():
            first = memory.references_of(post_id)[0]
            found = progress.of_post(first, admin_settings.load())
        return found.public() if found else None

    def mailings(self, kind: str | None = None) -> Iterator[Mailing]:
        """Posts and letters, or one kind of them, newest first and read a page at a time."""
        if kind not in (None, "post", "letter"):
            raise InvalidInput(f"A kind is 'post' or 'letter', not {kind!r:.40}.")
        return (found.public() for found in progress.for_the_host(kind))

    def release(self, post_id: object) -> Mailing | None:
        """Send a held post. This and the next three return what `get_mailing` then does."""
        return self._steer(mailings.approve, post_id)

    def pause(self, post_id: object) -> Mailing | None:
        """Keep a post's unsent mail waiting, in digests too."""
        return self._steer(mailings.pause, post_id)

    def resume(self, post_id: object) -> Mailing | None:
        return self._steer(mailings.resume, post_id)

    def cancel(self, post_id: object) -> Mailing | None:
        """Cancel a post's unsent mail, for good."""
        return self._steer(mailings.cancel, post_id)

    def _steer(self, action: Callable[[int], str], post_id: object) -> Mailing | None:
        """If the action does not apply, nothing changes, and the status says why."""
        with session.public_write():
            for row in filter(None, map(publishing.latest, memory.references_of(post_id))):
                with suppress(Refused):
                    action(row.id)
        return self.get_mailing(post_id)

    def send_email(
        self,
        to: transactional.Addresses,
        template: str | None = None,
        subject: str | None = None,
        variables: Mapping[str, Any] | None = None,
        *,
        html: str | None = None,
        text: str | None = None,
        cc: transactional.Addresses | None = None,
        bcc: transactional.Addresses | None = None,
        reply_to: transactional.Addresses | None = None,
        headers: Mapping[str, str] | None = None,
        sender: str | None = None,
        send_at: datetime | None = None,
        key: str | None = None,
        attachments: Sequence[Attachment] | None = None,
        category: str | None = None,
    ) -> Send:
        """Queue a transactional email. With a `key` that was used, return that send."""
        columns = transactional.Columns(
            recipient=transactional.address_list(to),
            cc=transactional.address_list(cc),
            bcc=transactional.address_list(bcc),
            reply_to=transactional.address_list(reply_to),
            subject=subject,
            headers=transactional.as_json("headers", headers),
            template=template,
            variables=transactional.as_json("variables", variables),
            html=html,
            text=text,
        )
        with session.public_write():
            return emails.send(
                columns,
                sender=sender,
                send_at=send_at,
                key=key,
                files=attachments or (),
                category=category,
            )

    def cancel_send(self, id: int | None = None, *, key: str | None = None) -> Send | None:
        """Take back an email that has not started. Returns what `get_send` then does."""
        which = _send_named(id, key)
        with session.public_write():
            return emails.cancel(which)

    def tick(self, seconds: float | None = None, max_emails: int | None = None) -> Tick:
        """Do what is due and fits the budget, in transactions of its own. Commit yours first."""
        return sending.tick(seconds, max_emails)

    def get_send(self, id: int | None = None, *, key: str | None = None) -> Send | None:
        """How a send stands now, by its id or its key."""
        which = _send_named(id, key)
        with session.public_read():
            found = lookup.public_sends(which)
        return found[0] if found else None


def _send_named(id: int | None, key: str | None) -> Condition:
    if (id is None) == (key is None):
        raise InvalidInput("Name a send by either its id or its key.")
    return sends.c.id == id if key is None else sends.c.send_key == key


def _choices(*values: object) -> dict[str, object]:
    return dict(zip(("cadence", "topics", "timezone", "language", "name"), values, strict=True))


def _check_context(sender: object) -> None:
    """The sender may be the app or `current_app`, and the session must be that app's."""
    app = getattr(sender, "extensions", None)
    if not has_app_context() or (app is not None and app is not current_app.extensions):
        raise ConfigError("Send this signal inside the context of the app that is its sender.")


@signals.on_published.connect
def _publish(sender: object, post: Post, first: bool | None = None) -> None:
    _check_context(sender)
    with session.public_write():
        mailings.publish(post, first=None if first is None else bool(first))


@signals.on_unpublished.connect
def _withdraw(sender: object, post_id: object) -> None:
    _check_context(sender)
    with session.public_write():
        mailings.withdraw(post_id)
