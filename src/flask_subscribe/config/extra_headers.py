"""Headers that the host adds to mail: to one email, or in the settings to all of a sender's."""

import json
import re
from collections.abc import Mapping
from email.header import Header
from itertools import groupby
from typing import Any
from urllib.parse import quote

from .. import addresses
from ..characters import is_one_line

_RESERVED = re.compile(
    r"from|to|cc|bcc|sender|reply-to|subject|date|message-id|mime-version|return-path"
    r"|content-(type|transfer-encoding)|resent-.*",
    re.IGNORECASE,
)
# List mail has its own. A transactional email has none, so it may be given them.
_OF_LIST_MAIL = re.compile(r"list-.*|precedence|auto-submitted", re.IGNORECASE)

MAX_LINE = 998  # characters, by RFC 5322
_WORD = re.compile(r" *+[^ ]+")  # with the spaces before it, where a line may be folded
_NOT_ASCII = re.compile(r"[^ -~]+")
_URL = re.compile(r"<\w+:[^<> ]*>")
_JSON_STRING_OR_COMMA = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*+")|, *')


def check(name: str, value: object) -> None:
    """Raises ValueError. It never quotes the value, which may be a secret."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", name):
        raise ValueError(f"{name!r:.80} is not a header's name")
    if _RESERVED.fullmatch(name):
        raise ValueError(f"the header {name} is reserved")
    if not isinstance(value, str) or not is_one_line(value):
        raise ValueError(f"the header {name} must be text with no line break")
    if max(map(len, written(name, value).split("\r\n"))) > MAX_LINE:
        raise ValueError(
            f"the header {name} needs a space at which to fold it,"
            f" since a line of an email has at most {MAX_LINE} characters"
        )


def written(name: str, value: str) -> str:
    """The header's lines. A program reads them, so they change only where mail cannot carry them."""
    value = value.strip(" ")
    room = MAX_LINE - len(name) - len(": ")
    if value.isascii() and len(value) <= room:
        return f"{name}: {value}\r\n"
    value = _as_ascii_json(value, room) if _is_json(value) else _as_ascii_text(value)
    lines = [folded for line in value.split("\n") for folded in _folded(line, room)]
    return f"{name}: " + "\r\n".join(lines) + "\r\n"


def _is_json(value: str) -> bool:
    try:
        return isinstance(json.loads(value), dict | list)
    except (ValueError, RecursionError):
        return False


def _as_ascii_json(value: str, room: int) -> str:
    """The same data. If it is too long, it has a line for each item."""
    value = _NOT_ASCII.sub(lambda found: json.dumps(found[0]).strip('"'), value)
    if len(value) <= room:
        return value
    return _JSON_STRING_OR_COMMA.sub(lambda found: found["string"] or ",\n ", value)


def _as_ascii_text(value: str) -> str:
    """Only words outside ASCII are encoded, so that addresses and links stay readable."""
    value = _URL.sub(lambda url: _NOT_ASCII.sub(lambda found: quote(found[0]), url[0]), value)
    name, address = addresses.split_name(value)
    if not name.isascii() and address.isascii() and "@" in address:
        return f"{_encoded(name)}\n <{address}>"
    lines = []
    for is_ascii, words in groupby(_WORD.findall(value), key=str.isascii):
        text = "".join(words)
        lines.append(text if is_ascii else " " + _encoded(text.removeprefix(" ")))
    return "\n".join(lines).removeprefix(" ")


def _encoded(text: str) -> str:
    return Header(text, "utf-8", maxlinelen=60).encode()


def _folded(line: str, room: int) -> list[str]:
    lines: list[str] = []
    for word in _WORD.findall(line):
        if lines and len(lines[-1]) + len(word) <= room:
            lines[-1] += word
        else:
            lines.append(word)
    return lines


def parse(raw: Any) -> dict[str, str]:
    """The setting. A header with no value counts as unset."""
    if not isinstance(raw, Mapping):
        raise ValueError("it must be a dict")
    headers: dict[str, str] = {}
    for key, value in raw.items():
        if value in (None, ""):
            continue
        name = _name(str(key))
        if not isinstance(value, str):
            value = json.dumps(value)  # as it was, before `from_prefixed_env` read it as JSON
        check(name, value)
        if _OF_LIST_MAIL.fullmatch(name):
            raise ValueError(f"the header {name} is reserved for list mail")
        if name.lower() in map(str.lower, headers):
            raise ValueError(f"the header {name} is there twice")
        headers[name] = value
    return headers


def _name(key: str) -> str:
    """An environment variable can have no hyphen in its name, so X_TAG stands for X-TAG."""
    if key.isupper() and "-" not in key:
        return key.replace("_", "-")
    return key


def merged(senders: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """An email's own header wins over its sender's, in whatever case it is spelled."""
    taken = {name.lower() for name in own}
    kept = {name: value for name, value in senders.items() if name.lower() not in taken}
    return {**kept, **own}
