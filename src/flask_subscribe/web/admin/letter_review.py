"""The last look at a saved letter, and the button that sends exactly that text."""

from flask import request
from flask.typing import ResponseReturnValue

from ... import clock
from ...actions import letters as actions
from ...errors import InvalidInput, TemplateError
from ...mailings import letters
from ...mailings.letters import Conflict
from ...store import session
from .blueprint import done, page, topic_names
from .letter_form import LetterForm
from .letters import no_such_letter


def review_letter(id: int) -> ResponseReturnValue:
    letter = letters.find(id)
    if not letter:
        return no_such_letter()
    try:
        content = actions.review(letter)
        if request.method == "POST":
            with session.transaction():
                message = actions.schedule(letter, LetterForm().seen_revisions())
            return done(message, "mailing", id=letter.row.id)
    except (Conflict, InvalidInput, TemplateError) as error:
        return _refuse(id, error)
    text, names = letter.text, topic_names()
    due_at = letters.due_at(text.send_at)
    return page(
        "review",
        letter=letter,
        content=content,
        readers=letters.readers(text.topics),
        names=[names.get(key, key) for key in text.topics],
        due_at=due_at if due_at > clock.now() else None,
        is_held=due_at != text.send_at,
    )


def _refuse(id: int, error: Exception) -> ResponseReturnValue:
    letter = letters.find(id)
    if not letter:
        return no_such_letter()
    has_draft = letter.latest.status == "draft"
    endpoint = "edit_letter" if has_draft else "mailing"
    return done(f"{error} Nothing new was scheduled.", endpoint, good=False, id=letter.row.id)
