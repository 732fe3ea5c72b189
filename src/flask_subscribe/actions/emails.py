"""Queueing one of the host's own emails, and taking it back."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from .. import clock, state
from ..characters import is_one_line
from ..emails.kinds import transactional
from ..errors import InvalidInput
from ..outbox import attachments, enqueue, lookup, transitions
from ..outbox.eligibility import Condition
from ..outbox.states import CancelReason, Kind, Lane, Status
from ..relays.relay import check_attachments, default_sender
from ..store import by_key, session
from ..store.tables import sends
from ..subscribers import categories, lifecycle
from ..values import Attachment, Send, category_key


def send(
    columns: transactional.Columns,
    *,
    sender: str | None,
    send_at: datetime | None,
    key: str | None,
    files: Iterable[Attachment],
    category: str | None,
) -> Send:
    """With a `key` that was used, return that send. Nothing is written until all is checked."""
    email = _checked_email(columns)
    files = transactional.checked_files(files)
    sender = None if sender is None else _checked_sender(sender)
    if not isinstance(send_at, datetime | None):
        raise InvalidInput("send_at must be a datetime.")
    if key is not None and not (isinstance(key, str) and is_one_line(key) and 0 < len(key) <= 200):
        raise InvalidInput("key must be one line of 1 to 200 characters.")
    lane = Lane.HOST if category is None else Lane.BULK
    if files:
        config = state.config()
        check_attachments(files, sender or default_sender(lane, config), config)
    values = {**columns._asdict(), "sender": sender, "due_at": clock.as_utc(send_at or clock.now())}
    if category is None:
        return _queue(lane, key, files, values)
    return _queue_in_category(category_key(category), email, key, files, values)


def _checked_email(columns: transactional.Columns) -> transactional.Email:
    email = transactional.read(columns)
    if columns.html and not columns.text:  # which we will have to parse, to make the text
        from ..emails import post_html

        post_html.check_cost(columns.html)
    return email


def _checked_sender(sender: str) -> str:
    name = str(sender).lower()
    if name not in state.config().sender_names:
        raise InvalidInput(f"The sender {name!r} is not in SUBSCRIBE_SENDERS.")
    return name


def _queue_in_category(
    name: str,
    email: transactional.Email,
    key: str | None,
    files: list[Attachment],
    values: dict[str, Any],
) -> Send:
    if len(email.to + email.cc + email.bcc) > 1:
        raise InvalidInput("An email with a category has one recipient, whose link it carries.")
    if any(header.lower().startswith("list-unsubscribe") for header in email.headers):
        raise InvalidInput("An email with a category gets its List-Unsubscribe headers from us.")
    (address,) = email.recipients
    category = categories.of(address, name)
    queued = _queue(Lane.BULK, key, files, {**values, "category_id": category.id})
    if category.stopped or lifecycle.suppressed_for("complaint", [address]):
        its_own = (sends.c.id == queued.id) & (sends.c.category_id == category.id)
        return _take_back(CancelReason.UNWANTED, its_own) or queued
    return queued


def _queue(lane: Lane, key: str | None, files: list[Attachment], values: dict[str, Any]) -> Send:
    if files:
        values["attachment_token"] = secrets.token_hex(16)
    if key is None:
        send_id = enqueue.queue(Kind.TRANSACTIONAL, lane, **values)
        kind, status = Kind.TRANSACTIONAL.value, Status.QUEUED.value
        queued = Send(send_id, kind, values["recipient"], status, 0, error=None, message_id=None)
    else:
        queued = enqueue.queue_once(key, Kind.TRANSACTIONAL, lane, **values)
    if files and _is_new(queued, values["attachment_token"]):
        attachments.store(queued.id, files)
    return queued


def _is_new(queued: Send, attachment_token: str) -> bool:
    """Or else its key had been used, and it has the files of that call."""
    return session.exists(
        sa.select(sends.c.id).filter_by(id=queued.id, attachment_token=attachment_token)
    )


def cancel(which: Condition) -> Send | None:
    """Returns the send as it then stands. One that has started or finished stays as it is."""
    return _take_back(CancelReason.BY_HOST, which)


def _take_back(reason: CancelReason, which: Condition) -> Send | None:
    # Found first, since on MariaDB a locking read that finds nothing locks the gap.
    send_id = session.scalar(sa.select(sends.c.id).where(which))
    if send_id is None:
        return None
    reached_nobody = ~sends.c.maybe_sent & sends.c.reply.is_(None)
    transitions.take_back(reason, [send_id], reached_nobody)
    latest = by_key.lock(lookup.SendRow, sends, id=send_id)
    return latest.public() if latest else None
