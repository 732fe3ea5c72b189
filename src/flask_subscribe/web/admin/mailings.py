"""Posts, digest runs and letters on their way out, each with its email and a test of it."""

from typing import Any

import sqlalchemy as sa
from flask import Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import BooleanField, IntegerField
from wtforms.validators import AnyOf, NumberRange, Optional

from ... import clock, i18n, state
from ...actions import mailings as actions
from ...config import Config
from ...emails.previews import of_mailing
from ...emails.render.rendering import Content
from ...errors import MessageError, Refused, SubscribeError
from ...mailings import letters
from ...mailings.states import State
from ...monitoring import progress
from ...monitoring.progress import ListedSend
from ...outbox.audience import edition_of
from ...store import admin_settings, session
from ...store.row_types import MailingRow
from ...store.tables import mailings as table
from ..blueprint import MAX_ID
from ..forms import Form, TextField
from . import test_results
from .blueprint import PAGE_SIZE, done, number, page, topic_names

SHOWN = 20
ACTIONS = ("pause", "resume", "cancel", "send", "retry", "resend", "show", "hide")


class SteerForm(Form):
    action = TextField(validators=[AnyOf(ACTIONS)])
    send = IntegerField(validators=[Optional(), NumberRange(1, MAX_ID)])  # to send again
    sure = BooleanField()  # the admin has answered the question that the action asks


def mailings() -> Response:
    where = [progress.listed_after(before)] if (before := number("before")) else []
    if held := "held" in request.args:
        where += [table.c.status == State.HELD]
    found = progress.of_mailings(admin_settings.load(), *where, limit=SHOWN + 1)
    older = found[SHOWN - 1].mailing.id if len(found) > SHOWN else None
    return page("mailings", mailings=found[:SHOWN], older=older, held=held)


def mailing(id: int) -> ResponseReturnValue:
    found = progress.of_mailings(admin_settings.load(), table.c.id == id, limit=1)
    if not found:
        if session.exists(sa.select(table.c.id).filter_by(id=id, status=State.DRAFT)):
            return redirect(url_for(".edit_letter", id=id))
        abort(404)
    troubles = progress.failures(id, number("after"), PAGE_SIZE + 1)
    deferred = progress.deferred(id, number("deferred_after"), PAGE_SIZE + 1)
    letter = letters.find(id)
    is_refresh = "live" in request.args  # which needs only the figures
    return page(
        "mailing",
        progress=found[0],
        troubles=troubles[:PAGE_SIZE],
        further=_next_page_after(troubles),
        deferred=deferred[:PAGE_SIZE],
        further_deferred=_next_page_after(deferred),
        topic_names=topic_names(),
        post_languages=i18n.post_languages(),
        has_unconfirmed_changes=bool(letter and letter.changes),
        is_refresh=is_refresh,
        # A refresh leaves the email that the page shows, so its buttons go on naming that one.
        seen=request.args.get("live", found[0].mailing.revision, type=int),
        unlisted=found[0].failed - progress.failures_on_record(id) if found[0].failed else 0,
        now=clock.now(),
        counts_clicks=state.config().count_clicks,
        **({} if is_refresh else _email_variables(id)),
    )


def _next_page_after(sends: list[ListedSend]) -> int | None:
    return sends[PAGE_SIZE - 1].id if len(sends) > PAGE_SIZE else None


def steer_mailing(id: int) -> ResponseReturnValue:
    form = SteerForm()
    if not form.validate():
        abort(400)
    if not session.exists(sa.select(table.c.id).filter_by(id=id)):
        abort(404)
    try:
        with session.transaction():
            message = _steer(id, form)
    except Refused as refusal:
        return done(f"Nothing was changed. {refusal}", "mailing", good=False, id=id)
    return done(message, "mailing", id=id)


def _steer(mailing_id: int, form: SteerForm) -> str:
    seen = request.args.get("seen", type=int)
    match form.action.data:
        case "pause":
            return actions.pause(mailing_id)
        case "resume":
            return actions.resume(mailing_id, seen)
        case "cancel":
            return actions.cancel(mailing_id)
        case "send":
            return actions.send_now(mailing_id, before_its_date=form.sure.data, seen=seen)
        case "show" | "hide":
            return actions.mark_public(mailing_id, form.action.data == "show")
        case "retry":
            return actions.retry(mailing_id)
    return actions.resend(mailing_id, form.send.data or 0)


def _email_variables(mailing_id: int) -> dict[str, Any]:
    """For `admin/mailing_email.html`. They are under one name, as the page has others."""
    mailing = _mailing(mailing_id)
    email: dict[str, Any] = {"mailing": mailing, "test": test_results.fields(), "content": None}
    email |= {"has_teaser": bool(mailing.groups) and edition_of(mailing_id).audience.has_teaser}
    email |= {"is_teaser": _asks_for_teaser()}
    try:
        email["content"] = _content(mailing, admin_settings.load())
    except SubscribeError as error:
        email["problem"] = str(error)
    return {"email": email}


def _asks_for_teaser() -> bool:
    return "teaser" in request.args


def test_mailing(id: int) -> ResponseReturnValue:
    message, good = _send_test(_mailing(id))
    return done(message, "mailing", good, id=id, teaser=1 if _asks_for_teaser() else None)


def _send_test(mailing: MailingRow) -> tuple[str, bool]:
    form, config = test_results.TestForm(), admin_settings.load()
    if mistake := form.find_mistake():
        return f"The test was not sent: {mistake.message}", False
    try:
        content = _content(mailing, config)
    except SubscribeError as error:
        return f"The test was not sent: {error}", False
    return test_results.send(
        form, mailing.kind, content, config, typed=(mailing.id, _asks_for_teaser())
    )


def _mailing(mailing_id: int) -> MailingRow:
    return session.first(MailingRow, sa.select(table).filter_by(id=mailing_id)) or abort(404)


def _content(mailing: MailingRow, config: Config) -> Content:
    """Whatever is wrong with the email, its page must open, so that the mailing can be stopped."""
    try:
        return of_mailing.email_of(mailing, config, teaser=_asks_for_teaser())
    except (SubscribeError, sa.exc.SQLAlchemyError):
        raise
    except Exception as error:
        state.log.exception("The email of mailing %d could not be made.", mailing.id)
        raise MessageError(f"{type(error).__name__}: {error}") from error
