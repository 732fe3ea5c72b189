"""The last look at a saved letter, and the button that sends exactly that text."""

from flask import request
from flask.typing import ResponseReturnValue

from ... import clock
from ...emails.previews import letter_checks
from ...errors import InvalidInput, TemplateError
from ...mailings import letters
from ...mailings.letters import Conflict, Letter
from ...store import session
from .blueprint import done, page, topic_names
from .letter_form import LetterForm
from .letters import no_such_letter


def review_letter(id: int) -> ResponseReturnValue:
    letter = letters.find(id)
    if not letter:
        return no_such_letter()
    try:
        letters.require_schedulable(letter)
        content = letter_checks.check(letter.text)
        if request.method == "POST":
            return _schedule(letter)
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


def _schedule(checked: Letter) -> ResponseReturnValue:
    # The text must be both the one that the writer saw and the one that passed the checks.
    seen = {checked.latest.revision}.intersection(LetterForm().seen_revisions())
    with session.transaction():
        letter = letters.schedule(checked.row.reference, seen)
    row = letter.row
    if letter.is_paused:
        message = "The letter is changed. It is paused, so it waits until you resume."
    elif row.due_at and row.due_at > clock.now():
        message = "The letter is scheduled."
    else:
        message = "The letter is queued."
    return done(message, "mailing", id=row.id)


def _refuse(id: int, error: Exception) -> ResponseReturnValue:
    letter = letters.find(id)
    if not letter:
        return no_such_letter()
    has_draft = letter.latest.status == "draft"
    endpoint = "edit_letter" if has_draft else "mailing"
    return done(f"{error} Nothing new was scheduled.", endpoint, good=False, id=letter.row.id)
