"""Writing a letter: compose, review, send."""

from types import SimpleNamespace
from typing import Any

from flask import Response, jsonify
from flask.typing import ResponseReturnValue

from ... import hooks
from ...emails import samples
from ...errors import InvalidInput, TemplateError
from ...mailings import letters
from ...store import admin_settings, session
from .blueprint import done, page, topic_names
from .forms import LetterForm


def _page(name: str, form: LetterForm, status: int = 200, **variables: Any) -> Response:
    return page(name, status, letter=SimpleNamespace(**form.data), **variables)


def _refuse(form: LetterForm, error: str) -> Response:
    return _page("letter", form, 400, topics=hooks.topics(), readers=None, error=error)


def letter() -> ResponseReturnValue:
    form = LetterForm()
    if form.action.data not in ("review", "send"):
        readers = letters.readers(form.topics.keys) if form.topics.validate(form) else None
        return _page("letter", form, topics=hooks.topics(), readers=readers)
    if mistake := form.find_mistake():
        return _refuse(form, mistake.message)
    title, markdown = form.title.data, form.markdown.data
    keys, moment = form.topic_keys(), form.moment()
    try:
        letters.check(title, markdown)
        content = samples.letter(title, markdown, admin_settings.load())
    except (InvalidInput, TemplateError) as error:
        return _refuse(form, str(error))

    if form.action.data == "review":
        offered = topic_names()
        names = [offered[key] for key in keys]
        readers = letters.readers(keys)
        return _page("review", form, content=content, readers=readers, moment=moment, names=names)
    with session.transaction():
        mailing_id = letters.schedule(form.reference(), title, markdown, keys, moment)
    message = "The letter is scheduled." if moment else "The letter is queued."
    return done(message, "mailing", id=mailing_id)


def preview_letter() -> Response:
    form = LetterForm()
    if not form.topics.validate(form):
        return jsonify(error=form.topics.errors[0])
    title = form.title.data or "Your subject"
    markdown = form.markdown.data[: letters.MAX_MARKDOWN]
    try:
        content = samples.letter(title, markdown, admin_settings.load())
    except (InvalidInput, TemplateError) as error:
        return jsonify(error=str(error))
    readers = f"{letters.readers(form.topic_keys()):,}"
    return jsonify(readers=readers, subject=content.subject, text=content.text, html=content.html)
