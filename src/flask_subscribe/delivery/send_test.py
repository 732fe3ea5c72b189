"""A test email. It takes the real queue, budget and relay."""

import hashlib
import secrets
import time
from typing import NamedTuple

import sqlalchemy as sa

from ..config import Config
from ..config.senders import Sender
from ..emails.kinds import test_mail
from ..emails.previews import of_text
from ..emails.render.rendering import Content
from ..outbox import enqueue
from ..outbox.states import BULK_MAIL, Kind, Lane, Status
from ..relays import relay_rows
from ..relays.relay import Relay
from ..store import admin_settings, session
from ..store.tables import sends
from ..values import Post, Send
from .dispatcher import Dispatcher
from .tick_run import TickRun

TIME_BOX = 25  # seconds


class Result(NamedTuple):
    status: str  # still queued, if the budget or an operator keeps it waiting
    error: str | None
    reply: str | None
    is_repeat: bool  # its key had been used, so this is the earlier test's result


def sender_for(kind: str, config: Config) -> str:
    """The name of the sender of a kind of list mail."""
    return config.bulk_sender if kind in BULK_MAIL else config.prompt_sender


def queue_post(post: Post, to: str, teaser: bool) -> Send:
    """In the caller's transaction. A tick sends it."""
    config = admin_settings.load()
    content = of_text.draft(post, config, teaser=teaser)
    return _queue(to, content, config.sender(config.bulk_sender), _send_key(None))


def send(to: str, content: Content, relay: Relay, sender: str, key: str | None = None) -> Result:
    """Send it while the caller waits. The same `key` makes one test, however often it comes.

    The sender's name and reply-to are those of the relay's config, which need not be saved.
    """
    send_key = _send_key(key)
    with session.transaction():
        relay_rows.try_now(relay.name)
        is_repeat = session.exists(sa.select(sends.c.id).filter_by(send_key=send_key))
        send_id = _queue(to, content, relay.senders[sender], send_key).id
    run = TickRun(TIME_BOX)
    Dispatcher(run, (Lane.HOST,), only=sends.c.id == send_id).run()
    query = sa.select(sends.c.status, sends.c.error, sends.c.reply).filter_by(id=send_id)
    while True:  # a worker may have claimed it before we could
        status, error, reply = session.execute(query).one()
        session.stop_reading()
        if status != Status.SENDING or run.over:
            return Result(status, error, reply, is_repeat)
        time.sleep(0.1)


def describe(result: Result, relay: Relay) -> tuple[str, bool]:
    """What to tell whoever asked for the test, and whether it is good news."""
    is_sent = result.status == Status.SENT
    if is_sent and relay.is_local_inbox:
        message = "The test is in the local inbox."
    elif is_sent:
        message = f"The relay took the test: {result.reply}"
    elif result.error:
        message = f"The test was not sent: {result.error}"
    elif result.status == Status.SENDING:
        message = "The test is on its way, but the relay has not answered yet."
    else:
        message = "The test is queued. It goes once the budget has room and sending is not paused."
    if result.is_repeat:
        message = f"The same request came twice, so no second test was made. {message}"
    return message, is_sent


def _send_key(key: str | None) -> str:
    return "test:" + hashlib.sha256((key or secrets.token_hex()).encode()).hexdigest()


def _queue(to: str, content: Content, sender: Sender, send_key: str) -> Send:
    columns = test_mail.columns(content, sender)._asdict()
    return enqueue.queue_once(send_key, Kind.TEST, Lane.HOST, recipient=to, **columns)
