"""Finding subscribers, and acting for one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from ... import addresses, i18n, state
from ...actions import subscribers as actions
from ...errors import Refused
from ...store import session
from ...store.columns import storable
from ...store.row_types import SubscriberRow
from ...subscribers import address_change, lifecycle, preferences, privacy, rows, search
from ...subscribers.preferences import Preferences
from ...values import CADENCES
from .. import preference_fields
from .blueprint import PAGE_SIZE, done, groups_on_offer, number, page, topic_names
from .forms import ActionForm, ChangeAddressForm, EditSubscriberForm, GroupsForm, NewSubscriberForm

GONE = (
    "That reader is no longer here. They were erased, or deleted after leaving or never confirming."
)


def subscribers() -> Response:
    return _show_list()


def _show_list(status: int = 200, error: str | None = None) -> Response:
    filters = search.Filters(*(request.args.get(name, "")[:300] for name in search.Filters._fields))
    if request.args.get("everything") == "1":
        filters = filters._replace(topic=search.EVERYTHING)
    found = search.search(filters, before=number("before"), limit=PAGE_SIZE + 1)
    return page(
        "subscribers",
        status,
        error=error,
        everything=search.EVERYTHING,
        subscribers=found[:PAGE_SIZE],
        older=found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None,
        filters=filters._asdict(),
        groups=groups_on_offer(filter(None, [storable(filters.group)])),
        post_languages=i18n.post_languages(),
        statuses=search.STATUSES,
        cadences=CADENCES,
        topic_names=topic_names(),
    )


def add_subscriber() -> ResponseReturnValue:
    default = Preferences(state.config().first_cadence)
    form = NewSubscriberForm(default)

    def show(status: int, chosen: Preferences, **variables: object) -> Response:
        typed = {"email": form.email.typed, "consent": form.consent.data}
        ticked = [] if form.groups.errors else form.groups.data or []
        typed |= {"groups": groups_on_offer(ticked), "chosen_groups": ticked}
        return page("add", status, **typed, **_fields(chosen, default), **variables)

    if not form.is_submitted():
        return show(200, default)
    if mistake := form.find_mistake():
        return show(400, form.typed(), error=mistake.message)
    email, chosen = form.email.address, form.preferences()
    lifted = ""
    if form.lift.data:
        with suppress(Refused), session.transaction():
            lifted = actions.lift(email)
    try:
        with session.transaction():
            message = actions.add(email, asdict(chosen), confirmed=form.consent.data, by="admin")
            actions.change_groups(email, add=form.groups.keys)
            if form.groups.keys:
                message += f" They are in {', '.join(form.groups.keys)}."
            row = rows.find(email)
    except Refused as refusal:
        error = str(refusal)
        if lifted:
            error = f"The suppression is lifted, but nobody was added. {error}"
        return show(400, chosen, error=error, barred=lifecycle.barred(email, rows.find(email)))
    assert row
    return done(f"{lifted} {message}".strip(), "subscriber", id=row.id)


def _fields(chosen: Preferences, stored: Preferences) -> dict[str, object]:
    topics = preference_fields.topics_on_offer(stored.topics, for_admin=True)
    return {"chosen": chosen, "topics": topics, "cadences": CADENCES, "languages": i18n.languages()}


def subscriber(id: int) -> Response:
    row = rows.by_id(id)
    if row is None:
        return _show_list(404, GONE)
    return _show_one(row, chosen=Preferences.of(row), shown=Preferences.of(row))


def _show_one(
    row: SubscriberRow,
    chosen: Preferences,
    shown: Preferences,
    status: int = 200,
    error: str | None = None,
    new_email: str = "",
) -> Response:
    """`chosen` fills the form, and Save compares what it then holds with `shown`."""
    return page(
        "subscriber",
        status,
        row=row,
        seen=actions.standing(row),
        history=privacy.history(row.id, PAGE_SIZE),
        shown=shown,
        groups=groups_on_offer(row.groups),
        new_email=new_email,
        error=error,
        **_fields(chosen, Preferences.of(row)),
    )


@dataclass
class _NotSaved(Exception):
    """Has what the page needs to show the form again, with the admin's changes in it."""

    reason: str
    row: SubscriberRow
    chosen: Preferences
    shown: Preferences
    new_email: str = ""


def _edit(row: SubscriberRow) -> str:
    present = Preferences.of(row)
    form = EditSubscriberForm(present)
    shown = form.shown()
    if mistake := form.find_mistake():
        raise _NotSaved(mistake.message, row, form.typed(), shown)
    changes = form.preferences().changes_from(shown)
    try:
        return actions.update(row.email, changes, shown)
    except Refused as refusal:
        raise _NotSaved(str(refusal), row, present.changed(**changes), shown=present) from None


def _regroup(row: SubscriberRow) -> str:
    """Only what the admin changed, since the site's own billing may have changed others."""
    form = GroupsForm()
    if mistake := form.find_mistake():
        raise Refused(f"Nothing was saved. {mistake.message}")
    ticked, shown = set(form.groups.keys), set(form.shown_groups.keys)
    actions.change_groups(row.email, add=ticked - shown, remove=shown - ticked)
    return "The groups are saved."


def _move(row: SubscriberRow) -> str:
    form, present = ChangeAddressForm(), Preferences.of(row)
    if mistake := form.find_mistake():
        raise _NotSaved(mistake.message, row, present, present, form.new_email.typed)
    seen = request.args.get("seen")
    try:
        return actions.change_email(
            row.email, form.new_email.address, "admin", seen, form.other_seen.data
        )
    except actions.WouldMerge:
        raise
    except Refused as refusal:
        raise _NotSaved(str(refusal), row, present, present, form.new_email.typed) from None


def _ask_about_merge(row: SubscriberRow, other: SubscriberRow) -> Response:
    if other.status != "confirmed":
        outcome = Preferences.of(row)
    elif row.status == "confirmed":
        outcome = address_change.merged_choices(row, other)
    else:
        outcome = Preferences.of(other)
    return page(
        "merge",
        row=row,
        other=other,
        outcome=outcome,
        seen=actions.standing(row),
        other_seen=actions.standing(other),
        topic_names=topic_names(),
    )


_BUTTONS: dict[str, Callable[[SubscriberRow], str]] = {
    "edit": _edit,
    "groups": _regroup,
    "move": _move,
    "resend": lambda row: actions.send_confirmation(row.email, request.args.get("seen")),
    "unsubscribe": lambda row: actions.unsubscribe(row.email, by="admin", again=False),
    "lift": lambda row: actions.lift(row.email, request.args.get("seen")),
    "erase": lambda row: actions.erase(row.email),
}


def change_subscriber(id: int) -> ResponseReturnValue:
    button = ActionForm().action.data
    act = _BUTTONS.get(button) or abort(400)
    try:
        with session.transaction():
            row = preferences.lock_for_change(id)
            if row is None:
                return done(f"Nothing was done. {GONE}", "subscribers", good=False)
            message = act(row)
    except actions.WouldMerge as asked:
        return _ask_about_merge(rows.by_id(id) or abort(404), asked.other)
    except Refused as refusal:
        return done(str(refusal), "subscriber", good=False, id=id)
    except _NotSaved as why:
        error = f"Nothing was saved. {why.reason}"
        return _show_one(why.row, why.chosen, why.shown, 400, error, why.new_email)
    if button == "erase":
        return done(message, "subscribers")
    if button == "move":  # which may have merged this row into another
        moved = rows.find(addresses.normalize(ChangeAddressForm().new_email.data))
        id = moved.id if moved else id
    return done(message, "subscriber", id=id)
