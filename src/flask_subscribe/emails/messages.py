"""One recipient's email, as parts or as MIME. Neither is made until a transport asks for it."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from ..values import Attachment
from . import mime
from .render.rendering import Content

_ADDRESSED = re.compile(r"^(To|Cc):", re.MULTILINE)


class Shared:
    """A rendering and its header lines, with a slot for each value that is a recipient's own."""

    def __init__(self, content: Content, headers: list[str], encoder: mime.Encoder) -> None:
        self.content, self.headers, self._encoder = content, headers, encoder

    @cached_property
    def draft(self) -> mime.Draft:
        return mime.Draft(self.content, self.headers, self._encoder)


class Values(dict[str, str]):
    """What goes in the slots. A token is signed when the first slot asks for it."""

    def __init__(self, token: Callable[[str], str], **texts: str) -> None:
        super().__init__(texts)
        self._token = token

    def __missing__(self, purpose: str) -> str:
        self[purpose] = self._token(purpose)
        return self[purpose]


class Addressed:
    """What a `Message` reads its parts from. `own_headers` are lines, with To and Cc among them."""

    def __init__(self, shared: Shared, own_headers: str, values: Mapping[str, str]) -> None:
        self._shared, self._own_headers, self._values = shared, own_headers, values
        self._data: bytes | None = None

    def redirected(self, address: str) -> "Addressed":
        originals = _ADDRESSED.sub(r"X-Original-\1:", self._own_headers)
        return Addressed(self._shared, f"To: {address}\r\n{originals}", self._values)

    def make_ready(self, as_mime: bool) -> int:
        """Make now what the transport will read, since that can fail. Returns its size in bytes."""
        if as_mime:
            return len(self.data)
        texts = (self.subject, self.text, self.html or "", *self.headers.values())
        return sum(len(text.encode()) for text in texts) + sum(
            len(a.data) for a in self.attachments
        )

    @property
    def data(self) -> bytes:
        if self._data is None:
            self._data = self._shared.draft.splice(self._own_headers, self._values)
        return self._data

    @cached_property
    def subject(self) -> str:
        return mime.on_one_line(mime.filled(self._shared.content.subject, self._values))

    @cached_property
    def text(self) -> str:
        return mime.filled(self._shared.content.text, self._values)

    @cached_property
    def html(self) -> str | None:
        html = self._shared.content.html
        return html and mime.filled(html, self._values, is_html=True)

    @cached_property
    def headers(self) -> dict[str, str]:
        lines = self._own_headers + mime.filled("".join(self._shared.headers), self._values)
        unfolded = lines.replace("\r\n ", " ").split("\r\n")
        return {name: value for name, _, value in (h.partition(": ") for h in unfolded if h)}

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return self._shared.content.attachments
