"""The email on a mailing's page, and its test."""

from typing import Any

import sqlalchemy as sa
from flask import abort
from flask.typing import ResponseReturnValue

from ... import state
from ...config import Config
from ...emails.previews import of_mailing
from ...emails.render.rendering import Content
from ...errors import MessageError, SubscribeError
from ...store import admin_settings, session
from ...store.row_types import MailingRow
from ...store.tables import mailings
from . import test_results
from .blueprint import done


def variables(mailing_id: int) -> dict[str, Any]:
    """For `admin/mailing_email.html`. They are under one name, as the page has others."""
    mailing = _mailing(mailing_id)
    email: dict[str, Any] = {"mailing": mailing, "test": test_results.fields(), "content": None}
    try:
        email["content"] = _content(mailing, admin_settings.load())
    except SubscribeError as error:
        email["problem"] = str(error)
    return {"email": email}


def test_mailing(id: int) -> ResponseReturnValue:
    message, good = _send_test(_mailing(id))
    return done(message, "mailing", good, id=id)


def _send_test(mailing: MailingRow) -> tuple[str, bool]:
    form, config = test_results.TestForm(), admin_settings.load()
    if mistake := form.find_mistake():
        return f"The test was not sent: {mistake.message}", False
    try:
        content = _content(mailing, config)
    except SubscribeError as error:
        return f"The test was not sent: {error}", False
    return test_results.send(form, mailing.kind, content, config, typed=mailing.id)


def _mailing(mailing_id: int) -> MailingRow:
    return session.first(MailingRow, sa.select(mailings).filter_by(id=mailing_id)) or abort(404)


def _content(mailing: MailingRow, config: Config) -> Content:
    """Whatever is wrong with the email, its page must open, so that the mailing can be stopped."""
    try:
        return of_mailing.email_of(mailing, config)
    except (SubscribeError, sa.exc.SQLAlchemyError):
        raise
    except Exception as error:
        state.log.exception("The email of mailing %d could not be made.", mailing.id)
        raise MessageError(f"{type(error).__name__}: {error}") from error
