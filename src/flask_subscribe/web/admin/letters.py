"""A letter's editor. Its buttons save the text first, and then do their own work."""

from typing import Any

from flask import Response, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ...actions import letters as actions
from ...emails.previews import letter_checks
from ...emails.render.rendering import Content
from ...errors import InvalidInput, TemplateError
from ...mailings import letters
from ...mailings.letters import Conflict, Letter
from ...outbox.states import Kind
from ...store import admin_settings, session
from .. import preference_fields
from . import test_results
from .blueprint import done, page
from .letter_form import LetterForm


def letter() -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(None)
    return _editor(LetterForm(), None)


def edit_letter(id: int) -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(id)
    found = letters.find(id)
    if not found:
        return no_such_letter()
    if found.why_closed and not found.changes:
        message = f"{found.why_closed} It cannot be edited, but you can copy it."
        return done(message, "mailing", good=False, id=found.row.id)
    return _editor(LetterForm.showing(found), found)


def copy_letter(id: int) -> ResponseReturnValue:
    found = letters.find(id)
    if not found:
        return no_such_letter()
    row = found.row
    return _copy(letters.Text(row.title, row.markdown, row.topics, send_at=None))


def preview_letter() -> Response:
    form = LetterForm()
    readers = f"{letters.readers(form.topics.keys):,}"
    try:
        content = _preview(form)
    except (InvalidInput, TemplateError) as error:
        return jsonify(readers=readers, error=str(error))
    shown = {name: getattr(content, name) for name in ("subject", "text", "html", "warnings")}
    return jsonify(readers=readers, **shown)


def no_such_letter() -> ResponseReturnValue:
    return done("There is no such letter. It may have been deleted.", "letter", good=False)


def _preview(form: LetterForm) -> Content:
    text = form.text().tidied()
    markdown = text.markdown if text.markdown.strip() else "Your text goes here."
    return letter_checks.render(
        text._replace(title=text.title or "Your subject", markdown=markdown)
    )


def _editor(form: LetterForm, found: Letter | None, status: int = 200, **shown: Any) -> Response:
    try:
        shown["content"] = _preview(form)
    except (InvalidInput, TemplateError) as error:
        shown["broken"] = str(error)
    return page(
        "letter",
        status,
        form=form,
        letter=found,
        # A topic that is no longer on offer keeps its box. Without it, the letter would go to all.
        topics=preference_fields.topics_on_offer(
            found.text.topics if found else (), for_admin=True
        ),
        readers=letters.readers(form.topics.keys),
        drafts=[] if found else letters.drafts(),
        test=test_results.fields(),
        **shown,
    )


def _submit(id: int | None) -> ResponseReturnValue:
    form = LetterForm()
    action = form.action.data
    try:
        if action == "copy":
            return _copy(form.text())
        if action == "delete" and id is not None:
            return _delete(form, id)
        saved = _save(form, id, and_unschedule=action == "unschedule")
    except (Conflict, InvalidInput) as error:
        return _refuse(form, id, error)
    if action == "autosave":
        url = url_for(".edit_letter", id=saved.row.id)
        return jsonify(revision=saved.latest.revision, url=url)
    try:
        return _after_saving(form, saved)
    except (InvalidInput, TemplateError) as error:
        return done(f"Your text is saved. {error}", "edit_letter", good=False, id=saved.row.id)


def _save(form: LetterForm, id: int | None, and_unschedule: bool) -> Letter:
    text, seen, revision = form.text(), form.seen_revisions(), form.new_revision()
    with session.transaction():
        if id is None:
            saved = actions.start(text, form.reference(), seen, revision)
        else:
            saved = actions.save(id, text, seen, revision)
        if and_unschedule:
            actions.unschedule(saved)
    return saved


def _refuse(form: LetterForm, id: int | None, error: Exception) -> ResponseReturnValue:
    """Show the typed text again, since it is stored nowhere."""
    undone = "Nothing was deleted." if form.action.data == "delete" else "Your text is not saved."
    message, status = f"{error} {undone}", 400
    if isinstance(error, Conflict):
        message, status = f"{message} To keep what is on this page, save it as a copy.", 409
    if form.action.data == "autosave":
        return jsonify(error=message), status
    found = letters.find(id) if id is not None else None
    return _editor(form, found, status, error=message)


def _after_saving(form: LetterForm, saved: Letter) -> ResponseReturnValue:
    id = saved.row.id
    if form.action.data == "unschedule":
        return done("The letter is a draft again, and will not be sent.", "edit_letter", id=id)
    if form.action.data == "test":
        message, good = _send_test(saved)
        return done(message, "edit_letter", good=good, id=id)
    form.check_time()
    if form.action.data == "review":
        return redirect(url_for(".review_letter", id=id), 303)
    return done("Saved.", "edit_letter", id=id)


def _send_test(saved: Letter) -> tuple[str, bool]:
    form = test_results.TestForm()
    if mistake := form.find_mistake():
        raise InvalidInput(f"No test was sent. {mistake.message}")
    content = letter_checks.render(saved.text)
    return test_results.send(form, Kind.LETTER, content, admin_settings.load(), saved.text)


def _copy(text: letters.Text) -> ResponseReturnValue:
    with session.transaction():
        copy = actions.copy(text)
    return done("This is the copy. It is a draft.", "edit_letter", id=copy.row.id)


def _delete(form: LetterForm, id: int) -> ResponseReturnValue:
    with session.transaction():
        was = actions.delete(id, form.seen_revisions())
    if was.changes:
        return done("Your changes are discarded.", "mailing", id=was.row.id)
    return done("The draft is deleted.", "letter")
