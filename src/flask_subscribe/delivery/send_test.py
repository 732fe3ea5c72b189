"""An admin's test email. It takes the real queue, budget and relay, while the admin waits."""

import time

import sqlalchemy as sa

from ..emails.render import Content
from ..outbox import enqueue
from ..outbox.states import Lane
from ..relays import circuit_breaker
from ..relays.relay import Relay
from ..store import session
from ..store.tables import Row, sends
from .dispatcher import Dispatcher
from .tick_run import TickRun

PATIENCE = 25  # seconds


def send(to: str, content: Content, route: Relay, sender: str) -> Row:
    """Returns the send's row. It is still queued if the budget or an operator holds it back."""
    bodies = {"subject": content.subject, "html": content.html, "text": content.text}
    with session.transaction():
        circuit_breaker.probe_now(route.name)
        send_id = enqueue.queue("test", Lane.HOST, to, sender=sender, **bodies)
    run = TickRun(PATIENCE)
    Dispatcher(run, (Lane.HOST,), only=send_id).run()
    while True:
        row: Row = session.first(sa.select(sends).filter_by(id=send_id))
        session.stop_reading()
        if row.status != "sending" or run.over:  # a worker may have been quicker than we were
            return row
        time.sleep(0.1)
