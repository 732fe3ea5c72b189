"""Finding subscribers, and acting for one."""

from collections.abc import Callable

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from ... import i18n, state
from ...errors import InvalidInput
from ...outbox.states import Lane
from ...store import session
from ...store.row_types import SubscriberRow
from ...subscribers import lifecycle, preferences, privacy, rows, search, signup
from ...subscribers.preferences import Preferences
from ...values import CADENCES
from .. import preference_fields
from .blueprint import PAGE_SIZE, done, number, page, topic_names
from .forms import ActionForm, NewSubscriberForm, SubscriberForm


def subscribers() -> Response:
    filters = {
        name: request.args.get(name, "")[:300] for name in ("text", "status", "cadence", "topic")
    }
    found = search.search(**filters, before=number("before"), limit=PAGE_SIZE + 1)
    return page(
        "subscribers",
        subscribers=found[:PAGE_SIZE],
        older=found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None,
        filters=filters,
        statuses=search.STATUSES,
        cadences=CADENCES,
        topic_names=topic_names(),
    )


def add_subscriber() -> ResponseReturnValue:
    chosen = Preferences(state.config().first_cadence)
    form = NewSubscriberForm(chosen)

    def show(status: int, **variables: object) -> Response:
        return page("add", status, email=form.email.typed, **_fields(chosen), **variables)

    if not form.is_submitted():
        return show(200)
    mistake = form.find_mistake()
    if mistake is None or list(form.errors) == ["email"]:
        chosen = form.preferences()
    if mistake:
        return show(400, error=mistake.message)
    email = form.email.address
    if answer := _add(email, chosen, vouched=form.consent.data, lift=form.lift.data):
        return answer
    barred = lifecycle.barred(email, rows.find(email))
    return show(400, error=lifecycle.WHY_BARRED[barred or "unsubscribed"], barred=barred)


def _add(email: str, chosen: Preferences, vouched: bool, lift: bool) -> ResponseReturnValue | None:
    """None if an opt-out or a suppression is in the way."""
    known = rows.find(email)
    if known and known.status == "confirmed":
        return done("That address is subscribed already.", "subscriber", id=known.id)
    with session.transaction():
        if lift:
            lifecycle.lift(email)
        if vouched:
            added = signup.add_confirmed(email, chosen, signup.ADMIN_SOURCE)
        else:
            added = signup.request(email, chosen, signup.ADMIN_SOURCE, Lane.HOST, limited=False)
    if added and (row := rows.find(email)):
        return done(
            "Added." if vouched else "A confirmation is on its way.", "subscriber", id=row.id
        )
    return None


def _fields(chosen: Preferences) -> dict[str, object]:
    topics = preference_fields.topics_on_offer(chosen.topics)
    return {"chosen": chosen, "topics": topics, "cadences": CADENCES, "languages": i18n.languages()}


def subscriber(id: int) -> Response:
    row = rows.by_id(id) or abort(404)
    history = privacy.history(id, PAGE_SIZE)
    return page("subscriber", row=row, history=history, **_fields(Preferences.of(row)))


def _edit(row: SubscriberRow) -> str:
    form = SubscriberForm(Preferences.of(row))
    if mistake := form.find_mistake():
        raise InvalidInput(mistake.message)
    preferences.change(row.email, **form.data)
    return "Saved."


def _resend(row: SubscriberRow) -> str:
    if not signup.request(
        row.email, Preferences.of(row), signup.ADMIN_SOURCE, Lane.HOST, limited=False
    ):
        raise InvalidInput(lifecycle.WHY_BARRED["complaint"])
    return "An email with a link is on its way."


def _unsubscribe(row: SubscriberRow) -> str:
    lifecycle.unsubscribe(row.email, by="admin")
    return "Unsubscribed."


def _lift(row: SubscriberRow) -> str:
    lifecycle.lift(row.email)
    return "The suppression is lifted."


def _erase(row: SubscriberRow) -> str:
    privacy.erase(row.email)
    return "Erased. A keyed hash stays, so that no import brings the address back."


_ACTIONS: dict[str, Callable[[SubscriberRow], str]] = {
    "edit": _edit,
    "resend": _resend,
    "unsubscribe": _unsubscribe,
    "lift": _lift,
    "erase": _erase,
}


def change_subscriber(id: int) -> ResponseReturnValue:
    row = rows.by_id(id) or abort(404)
    act = _ACTIONS.get(ActionForm().action.data) or abort(400)
    try:
        with session.transaction():
            message = act(row)
    except InvalidInput as error:
        return done(str(error), "subscriber", good=False, id=id)
    if act is _erase:
        return done(message, "subscribers")
    return done(message, "subscriber", id=id)
