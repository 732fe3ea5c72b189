"""The subjects, intros and footer line that a host can reword, and their placeholders."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import languages, merge_tags, parsers

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
NAME = re.compile(r"\{\{ *name *(?:\|(?P<fallback>[^{}\n]*))?\}\}")  # the reader's
MAX_LENGTH = 1000


class Wording(NamedTuple):
    default: str
    placeholders: tuple[str, ...] = ("site", "name")


def N_(message: str) -> str:
    """Mark a message for translation where it is used."""
    return message


_POST = ("site", "name", "title", "author")
_DIGEST = ("site", "name", "period", "new_posts", "count")

WORDS = {
    "post_subject": Wording("{{title}}", _POST),
    "post_intro": Wording("", _POST),
    "digest_subject": Wording(N_("{{period}} from {{site}}: {{new_posts}}"), _DIGEST),
    "digest_intro": Wording(N_("{{period}} from {{site}}: {{new_posts}}"), _DIGEST),
    "confirm_subject": Wording(N_("Confirm your subscription to {{site}}")),
    "confirm_intro": Wording(
        N_("One more step: confirm that you want new posts from {{site}} at this address.")
    ),
    "reminder_subject": Wording(N_("Reminder: confirm your subscription to {{site}}")),
    "reminder_intro": Wording(
        N_("You asked for new posts from {{site}}. They start once you confirm this address.")
    ),
    "manage_subject": Wording(N_("Your subscription to {{site}}")),
    "manage_intro": Wording(N_("Here is your link to see and change what you get from {{site}}.")),
    "welcome_subject": Wording(N_("Welcome to {{site}}")),
    "welcome_intro": Wording(N_("Thank you for subscribing to {{site}}.")),
    "change_subject": Wording(N_("Confirm your new address for {{site}}")),
    "change_intro": Wording(
        N_("One more step: confirm that you want your emails from {{site}} at this address.")
    ),
    "moved_subject": Wording(N_("Your subscription to {{site}} has moved")),
    "moved_intro": Wording(
        N_("Your emails from {{site}} now go to another address, and no longer to this one.")
    ),
    "footer": Wording(N_("You get this email because you subscribed to {{site}}.")),
}


def check(name: str, raw: Any) -> str:
    value = " ".join(parsers.text(raw).split())
    if len(value) > MAX_LENGTH or re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f"it must be text of at most {MAX_LENGTH} characters")
    if not value and name.endswith("_subject"):
        raise ValueError("it cannot be empty")
    if name.endswith("_subject") and is_only_a_name(value):
        raise ValueError("it needs more than {{name}}, since a reader may have none")
    allowed = WORDS[name].placeholders
    without_ours = fill(NAME.sub("", value), dict.fromkeys(allowed, ""))
    if stray := merge_tags.ANY.search(without_ours):
        known = ", ".join(f"{{{{{word}}}}}" for word in allowed)
        tag = PLACEHOLDER.sub(r"{{\1}}", stray[0])
        raise ValueError(f"it has no placeholder {tag}; it has {known}")
    return value


def is_only_a_name(text: str) -> bool:
    """Whether no word would be left for a reader who has no name."""
    without_name, count = NAME.subn(r"\g<fallback>", text)
    return count > 0 and not without_name.strip(" ,.:;!?")


def parse(raw: Any) -> dict[tuple[str, str], str]:
    """Overrides by name and language; the language "" stands for all."""
    parsed = {}
    for name, value in parsers.mapping(raw, tuple(WORDS)).items():
        by_language = value if isinstance(value, Mapping) else {"*": value}
        for code, text in by_language.items():
            language = "" if code == "*" else languages.code(code)
            try:
                parsed[name, language] = check(name, text)
            except ValueError as error:
                raise ValueError(str(error).replace("it", name, 1)) from None
    return parsed


def fill(text: str, values: Mapping[str, object]) -> str:
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), text)
