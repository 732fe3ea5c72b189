"""The editable settings, beside a preview that shows them before they are saved."""

from typing import Any

from flask import Response, abort, jsonify
from flask.typing import ResponseReturnValue

from ... import i18n, state
from ...config import parsers
from ...delivery import send_test as test_email
from ...emails import list_mail, samples
from ...emails.render import Content
from ...errors import TemplateError
from ...outbox.states import BULK_MAIL, Status
from ...relays.relay import Relay, relay_of
from ...store import admin_settings, session
from .blueprint import done, page
from .settings_form import SettingsForm, TestForm


def _sample(form: SettingsForm) -> Content:
    return samples.sample(form.kind, form.config(), form.language)


def _show(form: SettingsForm, status: int = 200, /, **variables: Any) -> Response:
    try:
        variables["content"] = _sample(form)
    except TemplateError as error:
        variables["broken"] = str(error)
    owner = state.config().owner_email
    return page(
        "settings",
        status,
        form=form,
        to=TestForm(to=owner.address if owner else "").to.typed,
        kinds=list_mail.KINDS,
        languages=i18n.languages(),
        weekdays=parsers.WEEKDAYS,
        **variables,
    )


def settings() -> ResponseReturnValue:
    form = SettingsForm()
    if not form.is_submitted() or form.refresh.raw_data:
        return _show(form)
    if form.reset.data:
        return _reset(form, form.reset.data)
    if form.error:
        return _show(form, 400, error=f"Nothing was saved. {form.error}")
    with session.transaction():
        for field in form.settings:
            if field.is_default:
                admin_settings.reset(field.key)
            else:
                admin_settings.save(field.key, field.data)
    return done("Saved.", "settings", language=form.language or None, kind=form.kind)


def _reset(form: SettingsForm, name: str) -> Response:
    """Reset one field. What is typed in the others stays on the page, unsaved."""
    field = next((field for field in form.settings if field.name == name), None) or abort(400)
    with session.transaction():
        admin_settings.reset(field.key)
    field.clear_edit()
    message = f"{field.label.text} is back at its default. Other changes are not saved."
    return _show(form, success=message)


def preview() -> Response:
    form = SettingsForm()
    try:
        return jsonify(error=form.error, **vars(_sample(form)))
    except TemplateError as error:
        return jsonify(error=str(error))


def send_test() -> Response:
    form, test_form = SettingsForm(), TestForm()
    if mistake := test_form.find_mistake():
        return _show(form, 400, error=mistake.message)
    try:
        content = _sample(form)
    except TemplateError as error:
        return _show(form, 400, error=str(error))
    config = admin_settings.load()
    sender = config.bulk_sender if form.kind in BULK_MAIL else config.prompt_sender
    relay = relay_of(sender, config)
    result = test_email.send(test_form.to.address, content, relay, sender)
    if result.status == Status.SENT:
        return _show(form, success=_where_it_went(result, relay))
    if result.error:
        return _show(form, error=f"The test was not sent: {result.error}")
    queued = "The test is queued. It goes once the budget has room and sending is not paused."
    return _show(form, error=queued)


def _where_it_went(result: test_email.Result, relay: Relay) -> str:
    if relay.is_local_inbox:
        return "The test is in the local inbox."
    return f"The relay took the test: {result.reply}"
