"""Writing and sending letters. Importing this loads the renderer, since a check renders the text.

`seen` is the revisions that the writer's page has had. If the letter has a newer one, or has begun
to go out, a verb raises `Conflict`.
"""

from collections.abc import Collection, Sequence
from datetime import datetime

from .. import clock, state
from ..emails.previews import letter_checks
from ..emails.render.rendering import Content
from ..errors import InvalidInput
from ..mailings import letters
from ..mailings.letters import Conflict, Letter, Text
from ..values import group_keys, topic_keys


def send(
    subject: str,
    markdown: str,
    topics: Sequence[str],
    send_at: datetime | None,
    groups: Sequence[str],
    language: str | None,
    public: bool,
) -> int:
    """Write and schedule a letter in one step. Returns its mailing's id."""
    if not isinstance(subject, str) or not isinstance(markdown, str):
        raise InvalidInput("A letter's subject and markdown must be text.")
    if not isinstance(send_at, datetime | None):
        raise InvalidInput("send_at must be a datetime.")
    if send_at and not send_at.tzinfo:
        send_at = clock.as_utc(send_at)
    language = state.config().post_language(language)
    text = Text(
        subject, markdown, topic_keys(topics), send_at, group_keys(groups), language, public
    ).tidied()
    letter_checks.check(text)
    draft = letters.create(text).row
    return letters.schedule(draft.reference, [draft.revision]).row.id


def start(text: Text, reference: str, seen: Collection[int], revision: int | None) -> Letter:
    """Save a new draft. A reference that comes again saves to the same one."""
    letters.create(text, reference, revision)
    return letters.save(reference, text, seen, revision)


def save(letter_id: int, text: Text, seen: Collection[int], revision: int | None) -> Letter:
    return letters.save(_find(letter_id).row.reference, text, seen, revision)


def copy(text: Text) -> Letter:
    return letters.create(text)


def delete(letter_id: int, seen: Collection[int]) -> Letter:
    """Delete a draft, or a scheduled letter's changes. Returns the letter as it was."""
    return letters.delete_draft(_find(letter_id).row.reference, seen)


def review(letter: Letter) -> Content:
    """Its email, if the letter is fit to be scheduled. It takes no lock, as rendering is slow."""
    letters.require_schedulable(letter)
    return letter_checks.check(letter.text)


def schedule(reviewed: Letter, seen: Collection[int]) -> str:
    """Let a text go at its time, if it is both the one that passed `review` and one seen."""
    letter = letters.schedule(reviewed.row.reference, {reviewed.latest.revision}.intersection(seen))
    if letter.is_paused:
        return "The letter is changed. It is paused, so it waits until you resume."
    if letter.row.due_at and letter.row.due_at > clock.now():
        return "The letter is scheduled."
    return "The letter is queued."


def unschedule(letter: Letter) -> None:
    letters.unschedule(letter.row.reference)


def _find(letter_id: int) -> Letter:
    found = letters.find(letter_id)
    if not found:
        raise Conflict("This draft was deleted.")
    return found
