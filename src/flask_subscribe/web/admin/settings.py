"""The editable settings, beside a preview that shows them before they are saved."""

from typing import Any

from flask import Response, abort, jsonify
from flask.typing import ResponseReturnValue

from ... import i18n
from ...config import parsers
from ...emails.kinds import list_mail
from ...emails.previews import of_text
from ...emails.render.rendering import Content
from ...errors import TemplateError
from ...store import admin_settings, session
from . import test_results
from .blueprint import done, page
from .settings_form import SettingsForm


def _sample(form: SettingsForm) -> Content:
    return of_text.sample(form.kind, form.draft.config(), form.language)


def _show(form: SettingsForm, status: int = 200, /, **variables: Any) -> Response:
    try:
        variables["content"] = _sample(form)
    except TemplateError as error:
        variables["broken"] = str(error)
    return page(
        "settings",
        status,
        form=form,
        test=test_results.fields(),
        kinds=list_mail.KINDS,
        languages=i18n.languages(),
        weekdays=parsers.WEEKDAYS,
        **variables,
    )


def settings() -> ResponseReturnValue:
    form = SettingsForm()
    if not form.is_submitted() or form.only_changes_view:
        return _show(form)
    if form.reset.data:
        return _reset(form, form.reset.data)
    if form.error:
        return _show(form, 400, error=f"Nothing was saved. {form.error}")
    with session.transaction():
        message = form.draft.save()
    return done(message, "settings", language=form.language or None, kind=form.kind)


def _reset(form: SettingsForm, name: str) -> Response:
    """Reset one field. What is typed in the others stays on the page, unsaved."""
    field = next((field for field in form.settings if field.name == name), None) or abort(400)
    with session.transaction():
        admin_settings.reset(field.key)
    form.drop_change(field.key)
    message = f"{field.label.text} is back at its default. Other changes are not saved."
    return _show(form, success=message)


def preview() -> Response:
    form = SettingsForm()
    try:
        content = _sample(form)
    except TemplateError as error:
        return jsonify(error=str(error))
    return jsonify(
        error=form.error,
        subject=content.subject,
        text=content.text,
        html=content.html,
        warnings=content.warnings,
    )


def send_test() -> Response:
    """It answers with the page and not a redirect, which would lose what is typed."""
    form, test_form = SettingsForm(), test_results.TestForm()
    if mistake := test_form.find_mistake():
        return _show(form, 400, error=f"The test was not sent: {mistake.message}")
    if form.error:
        return _show(form, 400, error=f"The test was not sent. {form.error}")
    try:
        content = _sample(form)
    except TemplateError as error:
        return _show(form, 400, error=f"The test was not sent: {error}")
    typed = (form.language, sorted(form.draft.changes.items()))
    message, good = test_results.send(test_form, form.kind, content, form.draft.config(), typed)
    return _show(form, success=message) if good else _show(form, error=message)
