"""How our own export writes a value in a cell, and reads it back."""

import json
import re
from datetime import datetime

# A spreadsheet may split a line at any of , ; and tab, whatever we meant and however we quoted.
_RUNS = re.compile(r"""(^|[,;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠]|')""")
_GUARDED = re.compile(r"(^|[,;\t\r\n])'")


def to_cell(value: object) -> str:
    """An apostrophe goes before whatever could run as a formula."""
    return _RUNS.sub(r"\1'", as_text(value))


def as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat()
    if not isinstance(value, list | tuple):
        return str(value)
    # Topic keys are joined by bars, unless one would not survive that.
    if any(re.search(r"^[\[\s]|\||\s$", str(key)) for key in value):
        return json.dumps(value, default=str)
    return "|".join(map(str, value))


def from_cell(text: str) -> str:
    return _GUARDED.sub(r"\1", text) if "'" in text else text


def keys_from(text: str) -> list[str]:
    if text.startswith("["):
        return list(json.loads(text))
    return text.split("|") if text else []
