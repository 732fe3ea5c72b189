"""The form of a letter's editor and of its review."""

import hashlib
import re
import secrets
from datetime import UTC, datetime

from ...emails.previews.letter_checks import MAX_TITLE
from ...errors import InvalidInput
from ...mailings.letters import MAX_REVISION, Letter, Text
from ...subscribers.preferences import MAX_TOPICS
from ...values import topic_keys
from ..forms import TextField, TopicsField
from .blueprint import zone
from .forms import ActionForm


class LetterForm(ActionForm):
    """It takes an unfinished letter too. `letter_checks` says whether one may be sent."""

    title = TextField()
    markdown = TextField()
    topics = TopicsField(default=())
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
        form.seen.data = str(letter.latest.revision)
        if text.send_at:
            form.at.data = f"{text.send_at.astimezone(zone()):%Y-%m-%dT%H:%M}"
        return form

    def text(self) -> Text:
        """Raises for what no draft can hold, which a browser does not send."""
        if len(self.title.data) > MAX_TITLE:
            raise InvalidInput(f"A subject has at most {MAX_TITLE} characters.")
        if len(self.topics.keys) > MAX_TOPICS:
            raise InvalidInput(f"A letter can have at most {MAX_TOPICS} topics.")
        topics = topic_keys(self.topics.keys)
        return Text(self.title.data, self.markdown.data, topics, self.moment())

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
