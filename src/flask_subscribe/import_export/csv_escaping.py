"""How our own export writes a value in a cell, and reads it back."""

import json
import re
from datetime import datetime

# A spreadsheet may split a line at any of , ; and tab, whatever we meant and however we quoted.
_RUNS = re.compile(r"""(^|[,;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠]|')""")
_GUARDED = re.compile(r"(^|[,;\t\r\n])'")


def to_cell(value: object) -> str:
    """An apostrophe goes before whatever could run as a formula."""
    if isinstance(value, list | tuple):
        awkward = any(re.search(r"^[\[\s]|\||\s$", str(key)) for key in value)
        value = json.dumps(value, default=str) if awkward else "|".join(map(str, value))
    text = value.isoformat() if isinstance(value, datetime) else "" if value is None else str(value)
    return _RUNS.sub(r"\1'", text)


def from_cell(text: str) -> str:
    return _GUARDED.sub(r"\1", text) if "'" in text else text


def keys_from(text: str) -> list[str]:
    if text.startswith("["):
        return list(json.loads(text))
    return text.split("|") if text else []
