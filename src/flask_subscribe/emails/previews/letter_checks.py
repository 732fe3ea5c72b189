"""What a letter must be before it goes, from the admin area or from the host's code."""

from datetime import timedelta

from ... import clock, hooks, state
from ...config import merge_tags, wording
from ...errors import InvalidInput
from ...mailings import public_letters
from ...mailings.letters import Text
from ...store import admin_settings
from ...subscribers.preferences import MAX_TOPICS
from ..kinds import letter_markdown
from ..render.rendering import Content
from . import of_text

MAX_TITLE = 200
MAX_MARKDOWN = 50_000
GRACE = timedelta(minutes=10)  # a time may pass while its writer looks at the review
FURTHEST = timedelta(days=366)


def render(text: Text) -> Content:
    """The email with sample links, if its subject and text are fit to send."""
    if not 0 < len(text.title.strip()) <= MAX_TITLE:
        raise InvalidInput(f"A letter needs a subject of at most {MAX_TITLE} characters.")
    if wording.is_only_a_name(text.title):
        raise InvalidInput("A subject needs more than {{name}}, since a reader may have none.")
    if not text.markdown.strip() or len(text.markdown) > MAX_MARKDOWN:
        raise InvalidInput(f"A letter needs a text of at most {MAX_MARKDOWN:,} characters.")
    if stray := merge_tags.WITH_LOGIC.search(wording.NAME.sub("", text.title)):
        raise merge_tags.refusal(stray[0])
    letter_markdown.refuse_merge_tags(text.markdown)
    letter_markdown.refuse_unused_footnotes(text.markdown)
    return of_text.letter(text, admin_settings.load())


def check(text: Text) -> Content:
    """As `render`, if its audience and time are right too."""
    if len(text.topics) > MAX_TOPICS:
        raise InvalidInput(f"A letter can have at most {MAX_TOPICS} topics.")
    if unknown := set(text.topics) - {topic.key for topic in hooks.topics()}:
        raise InvalidInput(f"The topic {min(unknown)!r} is not on offer.")
    if text.public and text.groups:
        raise InvalidInput(public_letters.NOT_FOR_A_GROUP)
    state.config().post_language(text.language)
    if text.send_at and not -GRACE < text.send_at - clock.now() < FURTHEST:
        raise InvalidInput("Choose a time within the next year, or none to send now.")
    return render(text)
