"""Writing a letter: compose, review, send."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from flask import Response, jsonify, request
from flask.typing import ResponseReturnValue

from ... import clock, hooks
from ...emails import samples
from ...emails.render import Content
from ...errors import InvalidInput, TemplateError
from ...mailings import letters
from ...store import admin_settings, session
from ...store.columns import storable
from ...values import topic_keys
from .blueprint import area, done, page, topic_names, zone


@dataclass(frozen=True)
class _Letter:
    """The form as typed."""

    title: str
    markdown: str
    topics: list[str]
    at: str
    nonce: str

    @classmethod
    def typed(cls) -> "_Letter":
        title, markdown, at, nonce = (
            storable(request.form.get(n, "")) for n in ("title", "markdown", "at", "nonce")
        )
        return cls(
            title, markdown, request.form.getlist("topics"), at, nonce or secrets.token_hex(16)
        )

    def keys(self) -> tuple[str, ...]:
        if not set(self.topics) <= set(topic_names()):
            raise InvalidInput("One of those topics is no longer on offer.")
        return topic_keys(self.topics)

    def moment(self) -> datetime | None:
        if not self.at:
            return None
        try:
            moment = datetime.fromisoformat(self.at).replace(tzinfo=zone())
        except ValueError:
            raise InvalidInput("The time to send is not a date and time.") from None
        if not timedelta(minutes=-10) < moment - clock.now() < timedelta(days=366):
            raise InvalidInput("Choose a time within the next year, or leave it empty to send now.")
        return moment

    def content(self) -> Content:
        letters.check(self.title, self.markdown)
        return samples.letter(self.title, self.markdown, admin_settings.load())

    def reference(self) -> str:
        """The same for a double click, and for a reload. A letter that was edited since is new."""
        parts = (self.nonce, self.title, self.markdown.split(), sorted(self.topics), self.at)
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def _compose(letter: _Letter, status: int = 200, **variables: Any) -> Response:
    return page("letter", status, letter=letter, topics=hooks.topics(), **variables)


@area.route("/letters/new", methods=["GET", "POST"])
def letter() -> ResponseReturnValue:
    typed, action = _Letter.typed(), request.form.get("action")
    if action not in ("review", "send"):
        return _compose(
            typed, readers=letters.readers(tuple(set(typed.topics) & set(topic_names())))
        )
    try:
        keys, moment, content = typed.keys(), typed.moment(), typed.content()
    except (InvalidInput, TemplateError) as error:
        return _compose(typed, 400, error=str(error), readers=None)
    if action == "review":
        readers = letters.readers(keys)
        offered = topic_names()
        names = [offered[key] for key in keys]
        return page(
            "review", letter=typed, content=content, readers=readers, moment=moment, names=names
        )
    with session.transaction():
        mailing_id = letters.schedule(typed.reference(), typed.title, typed.markdown, keys, moment)
    return done(
        "The letter is scheduled." if moment else "The letter is queued.", "mailing", id=mailing_id
    )


@area.post("/letters/preview")
def preview_letter() -> Response:
    typed = _Letter.typed()
    try:
        readers = f"{letters.readers(typed.keys()):,}"
        title, markdown = typed.title or "Your subject", typed.markdown[: letters.MAX_MARKDOWN]
        content = samples.letter(title, markdown, admin_settings.load())
    except (InvalidInput, TemplateError) as error:
        return jsonify(error=str(error))
    return jsonify(readers=readers, **vars(content))
