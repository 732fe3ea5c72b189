"""An admin's test email. It takes the real queue, budget and relay, while the admin waits."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from ..emails.render import Content
from ..outbox import enqueue
from ..outbox.states import Kind, Lane, Status
from ..relays import relay_rows
from ..relays.relay import Relay
from ..store import session
from ..store.tables import sends
from .dispatcher import Dispatcher
from .tick_run import TickRun

TIME_BOX = 25  # seconds


class Result(NamedTuple):
    status: str  # still queued, if the budget or an operator keeps it waiting
    error: str | None
    reply: str | None


def send(to: str, content: Content, relay: Relay, sender: str) -> Result:
    with session.transaction():
        relay_rows.try_now(relay.name)
        send_id = enqueue.queue(
            Kind.TEST,
            Lane.HOST,
            recipient=to,
            sender=sender,
            subject=content.subject,
            html=content.html,
            text=content.text,
        )
    run = TickRun(TIME_BOX)
    Dispatcher(run, (Lane.HOST,), only=send_id).run()
    while True:  # a worker may have claimed it before we could
        result = session.one(Result, sa.select(sends).filter_by(id=send_id))
        session.stop_reading()
        if result.status != Status.SENDING or run.over:
            return result
        time.sleep(0.1)
