"""Which form and page a sign-up came from. A visitor sends both, so neither is kept as it came."""

import re
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from flask import request

from ... import state
from ...characters import as_one_line
from ...subscribers.sources import Source
from .. import visitors

MAX_NAME = 100
MAX_URL = 200
MAX_RECORD = 200
_MAX_READ = 2_000
_MASK = "…"
_WORD = re.compile(r"[^/\s]+")
_ADDRESS_OR_PARAMETER = re.compile(r".(@|%40)|=")
_CHANGE_OF_KIND = re.compile(r"(?=[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z])")


class SignupSource(NamedTuple):
    """Fit to be stored, and to be put in the form again. Either is empty if it is not known."""

    name: str
    url: str

    @classmethod
    def cleaned(cls, name: str, url: str) -> Self:
        return cls(clean_name(name), _clean_url(url))

    def to_count(self) -> Source:
        """A page of this site is known by its path, and any other by its host too."""
        parts = urlsplit(self.url)
        if parts.netloc in (request.host, urlsplit(state.config().root).netloc):
            return Source(self.name, parts.path)
        return Source(self.name, parts.netloc + parts.path)

    def consent_record(self) -> str:
        where = "form"
        if self.name:
            where += f" “{self.name[:40]}”"
        if self.url:
            where += f" on {self.url}"
        address = visitors.address()
        who = f" from {address}"[:60] if address else ""
        return where[: MAX_RECORD - len(who)] + who


def clean_name(name: str) -> str:
    return _without_secrets(name)[:MAX_NAME].strip()


def _clean_url(url: str) -> str:
    try:
        parts = urlsplit(url[:_MAX_READ])
    except ValueError:
        return ""
    host = parts.netloc.rpartition("@")[2].lower()
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[a-z0-9.:_-]{1,100}", host):
        return ""
    path = _without_secrets(parts.path or "/")
    # Our own pages, below the form's, have a reader's token in their path.
    prefix = state.config().url_prefix
    if f"{prefix}/" in path:
        path = path.partition(f"{prefix}/")[0] + prefix
    return f"{parts.scheme}://{host}{path}"[:MAX_URL].strip()


def _without_secrets(text: str) -> str:
    """A footer's form is on every page, the host's password reset included."""
    text = as_one_line(unquote(text[:_MAX_READ]), "").partition("?")[0]
    return _WORD.sub(lambda word: _MASK if _is_secret(word[0]) else word[0], text).strip()


def _is_secret(word: str) -> bool:
    if _ADDRESS_OR_PARAMETER.search(word):
        return True
    # A random token keeps changing between digits, small letters and capitals. A slug does not.
    changes = len(_CHANGE_OF_KIND.findall(word))
    return len(word) >= 16 and changes >= min(len(word) / 7, 8)
