"""A letter's editor and its review.

The editor's buttons save the text first, and then do their own work. The review is the last look at
a saved letter, and its button sends exactly that text.
"""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from typing import Any

from flask import Response, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import BooleanField

from ... import clock, i18n, state
from ...actions import letters as actions
from ...emails.previews import letter_checks
from ...emails.render.rendering import Content
from ...errors import InvalidInput, TemplateError
from ...mailings import letters
from ...mailings.letters import MAX_REVISION, Conflict, Letter, Text
from ...outbox.states import Kind
from ...store import admin_settings, session
from ...store.columns import storable
from ...subscribers.preferences import MAX_TOPICS
from ...values import topic_keys
from .. import preference_fields
from ..forms import TextField, TopicsField
from . import test_results
from .blueprint import done, groups_on_offer, page, topic_names, zone
from .forms import ActionForm, GroupsField


class LetterForm(ActionForm):
    """It takes an unfinished letter too. `letter_checks` says whether one may be sent."""

    title = TextField()
    markdown = TextField()
    topics = TopicsField(default=())
    groups = GroupsField(default=())
    language = TextField()
    public = BooleanField()
    at = TextField()  # when to send it, in the site's time zone; empty means now
    nonce = TextField(filters=[lambda nonce: nonce or secrets.token_hex(16)])
    seen = TextField()  # the revisions that the page has shown or saved, separated by spaces
    # The page's script names each revision itself, so it knows its own work if an answer is lost.
    revision = TextField()

    @classmethod
    def showing(cls, letter: Letter) -> "LetterForm":
        text = letter.text
        form = cls()
        form.title.data = text.title
        form.markdown.data = text.markdown
        form.topics.data = list(text.topics)
        form.groups.data = list(text.groups)
        form.language.data = text.language or ""
        form.public.data = text.public
        form.seen.data = str(letter.latest.revision)
        if text.send_at:
            form.at.data = f"{text.send_at.astimezone(zone()):%Y-%m-%dT%H:%M}"
        return form

    def text(self) -> Text:
        """Raises for what no draft can hold, which a browser does not send."""
        if len(self.title.data) > letter_checks.MAX_TITLE:
            raise InvalidInput(f"A subject has at most {letter_checks.MAX_TITLE} characters.")
        if len(self.topics.keys) > MAX_TOPICS:
            raise InvalidInput(f"A letter can have at most {MAX_TOPICS} topics.")
        topics = topic_keys(self.topics.keys)
        language = state.config().post_language(self.language.data)
        audience = (self.groups.keys, language, self.public.data)
        return Text(self.title.data, self.markdown.data, topics, self.moment(), *audience)

    def readers(self) -> int:
        try:
            return letters.readers(self.text())
        except InvalidInput:
            return 0

    def moment(self) -> datetime | None:
        """None also for a time that cannot be read, as while its year is being typed."""
        try:
            local = datetime.fromisoformat(self.at.data).replace(tzinfo=zone())
        except ValueError:
            return None
        return local.astimezone(UTC) if 2000 <= local.year < 3000 else None

    def check_time(self) -> None:
        if self.at.data and not self.moment():
            raise InvalidInput("The time to send is not a date and time.")

    def reference(self) -> str:
        """For a new letter. It is the same for all that one page sends."""
        return hashlib.sha256(self.nonce.data.encode()).hexdigest()

    def seen_revisions(self) -> list[int]:
        return _revisions(self.seen.data)

    def new_revision(self) -> int | None:
        return next(iter(_revisions(self.revision.data)), None)


def _revisions(text: str) -> list[int]:
    return [
        number for number in map(int, re.findall("[0-9]{1,10}", text)) if number <= MAX_REVISION
    ]


def letter() -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(None)
    return _editor(LetterForm(), None)


def edit_letter(id: int) -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(id)
    found = letters.find(id)
    if not found:
        return _no_such_letter()
    if found.why_closed and not found.changes:
        message = f"{found.why_closed} It cannot be edited, but you can copy it."
        return done(message, "mailing", good=False, id=found.row.id)
    return _editor(LetterForm.showing(found), found)


def copy_letter(id: int) -> ResponseReturnValue:
    found = letters.find(id)
    if not found:
        return _no_such_letter()
    return _copy(Letter(found.row).text._replace(send_at=None))


def preview_letter() -> Response:
    form = LetterForm()
    readers = f"{form.readers():,}"
    try:
        content = _preview(form)
    except (InvalidInput, TemplateError) as error:
        return jsonify(readers=readers, error=str(error))
    shown = {name: getattr(content, name) for name in ("subject", "text", "html", "warnings")}
    return jsonify(readers=readers, **shown)


def _no_such_letter() -> ResponseReturnValue:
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
        groups=groups_on_offer(map(storable, form.groups.data or ())),
        post_languages=i18n.post_languages(),
        readers=form.readers(),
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
    except InvalidInput as error:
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


def _copy(text: Text) -> ResponseReturnValue:
    with session.transaction():
        copy = actions.copy(text)
    return done("This is the copy. It is a draft.", "edit_letter", id=copy.row.id)


def _delete(form: LetterForm, id: int) -> ResponseReturnValue:
    with session.transaction():
        was = actions.delete(id, form.seen_revisions())
    if was.changes:
        return done("Your changes are discarded.", "mailing", id=was.row.id)
    return done("The draft is deleted.", "letter")


def review_letter(id: int) -> ResponseReturnValue:
    letter = letters.find(id)
    if not letter:
        return _no_such_letter()
    try:
        content = actions.review(letter)
        if request.method == "POST":
            with session.transaction():
                message = actions.schedule(letter, LetterForm().seen_revisions())
            return done(message, "mailing", id=letter.row.id)
    except (InvalidInput, TemplateError) as error:
        return _refuse_review(id, error)
    text, names = letter.text, topic_names()
    due_at = letters.due_at(text.send_at)
    return page(
        "review",
        letter=letter,
        content=content,
        readers=letters.readers(text),
        language=i18n.post_languages().get(text.language or ""),
        names=[names.get(key, key) for key in text.topics],
        due_at=due_at if due_at > clock.now() else None,
        is_held=due_at != text.send_at,
    )


def _refuse_review(id: int, error: Exception) -> ResponseReturnValue:
    letter = letters.find(id)
    if not letter:
        return _no_such_letter()
    has_draft = letter.latest.status == "draft"
    endpoint = "edit_letter" if has_draft else "mailing"
    return done(f"{error} Nothing new was scheduled.", endpoint, good=False, id=letter.row.id)
