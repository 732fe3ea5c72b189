"""MIME bytes. An email is encoded once; each message's own values are then spliced into it."""

import base64
import binascii
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from email.utils import formataddr
from functools import lru_cache, partial
from urllib.parse import quote

from markupsafe import Markup, escape

from ..addresses import Mailbox
from ..transports.base import DotFree
from ..values import Attachment
from .memo import Memo
from .render.rendering import Content
from .render.skeletons import Joined

# Gmail clips HTML at about 102 KB, which would hide the footer.
CLIP_LIMIT = 100_000

_EDGE = f"slot{secrets.token_hex(6)}"
_SLOT = re.compile(rf"{_EDGE}(token|text)_(\w+?){_EDGE}", re.ASCII)
# What stands on both sides of a slot once it is encoded. Nothing else there can be a NUL.
_ENCODED_EDGE = "\0"
_BOUNDARY = "=_part"  # quoted-printable text can never hold "=_"
_RELATED = "=_related"
_MIXED = "=_mixed"
_PLAIN_FILENAME = re.compile(r"[\w .,()-]+", re.ASCII)
_LINE = 76  # the most characters in a line that has encoded text, by RFC 2045 and RFC 2047
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_UNFOLDABLE = re.compile(r"(?<!\S)\S{900}")
_LEADING_DOTS = re.compile(rb"\n\.+")


def _slot(encoding: str, key: str) -> str:
    return f"{_EDGE}{encoding}_{key}{_EDGE}"


def slot(purpose: str) -> str:
    """What stands in a link for a reader's token, until `Draft.splice`."""
    return _slot("token", purpose)


def value_slot(key: str) -> str:
    """What stands for any text, in the subject or in either part, until `Draft.splice`."""
    return _slot("text", key)


def has_a_slot(text: str) -> bool:
    return _EDGE in text


def with_sample_links(text: str) -> str:
    return _SLOT.sub("sample", text)


def filled(text: str, values: Mapping[str, str], is_html: bool = False) -> str:
    """As `Draft.splice` fills it."""
    if is_html:
        return _SLOT.sub(lambda found: str(escape(values[found[2]])), text)
    return _SLOT.sub(lambda found: values[found[2]], text)


def on_one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def text_header(name: str, text: str) -> str:
    """Text that stays text: one logical line, 7-bit, with nothing that reads as an encoding.

    `email.header` is too slow for a subject that is made for each reader.
    """
    text = on_one_line(text)
    room = _LINE - len(name) - len(": ")
    is_plain = text.isascii() and "=?" not in text
    if is_plain and len(text) <= room:
        return f"{name}: {text}\r\n"
    if is_plain and not _UNFOLDABLE.search(text):
        lines = _whole_words(room).findall(text)
    else:
        lines = _encoded_words(text, room)
    return f"{name}: " + "\r\n ".join(lines) + "\r\n"


def _encoded_words(text: str, room: int) -> list[str]:
    chunks = _whole_characters(room).findall(text.encode())
    return [f"=?utf-8?b?{base64.b64encode(chunk).decode()}?=" for chunk in chunks]


@lru_cache
def _whole_words(room: int) -> re.Pattern[str]:
    """Finds as many words as fit in a line, or else one word."""
    return re.compile(rf"\S.{{0,{max(room - 1, 0)}}}(?= |$)|\S+")


@lru_cache
def _whole_characters(room: int) -> re.Pattern[bytes]:
    """Finds as much UTF-8 as fits in an encoded word, which must not split a character."""
    size = (room - len("=?utf-8?b??=")) // 4 * 3
    return re.compile(rb".{1,%d}(?![\x80-\xbf])" % max(size, 4))


def address_header(name: str, mailboxes: Sequence[Mailbox]) -> str:
    if not mailboxes:
        return ""
    return f"{name}: " + ",\r\n ".join(_spelled(name, box) for box in mailboxes) + "\r\n"


def _spelled(header: str, box: Mailbox) -> str:
    if box.name.isascii() and "=?" not in box.name:
        return formataddr(box)
    words = _encoded_words(box.name, _LINE - len(header) - len(": "))
    return "\r\n ".join([*words, f"<{box.address}>"])


def _quoted_lines(text: str) -> bytes:
    """Quoted-printable that starts a line and ends in a soft break, so that any other can follow."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    # The "x" keeps room in the line for the soft break that replaces it.
    data = binascii.b2a_qp(f"{text}x".encode())[:-1]
    if "\n" in text:  # `b2a_qp` encodes a line's last space even where the line has no room for it
        data = data.replace(b"=20\n", b"=\n=20\n").replace(b"=09\n", b"=\n=09\n")
    data = _LEADING_DOTS.sub(_encoded_dots, b"\n" + data)[1:]
    return data.replace(b"\n", b"\r\n") + b"=\r\n"


def _encoded_dots(found: re.Match[bytes]) -> bytes:
    """Each gets a line, since it grows to three characters."""
    return found[0].replace(b".", b"=2E=\n")


def _quoted_piece(value_encoding: str, text: str) -> bytes:
    """Every slot starts a line, so that a value of any length fits."""
    parts: list[bytes] = []
    position = 0
    for found in _SLOT.finditer(text):
        encoding = "token" if found[1] == "token" else value_encoding
        encoded_slot = f"{_ENCODED_EDGE}{encoding}_{found[2]}{_ENCODED_EDGE}".encode()
        parts += (_quoted_lines(text[position : found.start()]), encoded_slot)
        if encoding == "token":  # any other value brings its own soft break
            parts.append(b"=\r\n")
        position = found.end()
    if rest := text[position:]:
        data = _quoted_lines(rest)
        parts.append(data.removesuffix(b"=\r\n") if rest.endswith("\n") else data)
    return b"".join(parts)


def _file_part(file: Attachment, disposition: str) -> bytes:
    content_type = str(file.content_type)
    if content_type.startswith("text/") and "charset=" not in content_type.lower():
        content_type += "; charset=utf-8"
    filename = f'filename="{file.filename}"'
    if not _PLAIN_FILENAME.fullmatch(file.filename):  # RFC 2231
        filename = f"filename*=utf-8''{quote(file.filename, safe='')}"
    headers = [
        f"Content-Type: {content_type}\r\n",
        f"Content-ID: <{file.cid}>\r\n" if file.cid else "",
        f"Content-Disposition: {disposition}; {filename}\r\n",
        "Content-Transfer-Encoding: base64\r\n\r\n",
    ]
    return "".join(headers).encode("ascii") + base64.encodebytes(file.data).replace(b"\n", b"\r\n")


def _multipart(kind: str, boundary: str, parts: list[bytes]) -> bytes:
    header = f'Content-Type: multipart/{kind}; boundary="{boundary}"\r\n'.encode()
    delimiter = f"\r\n--{boundary}".encode()
    return (delimiter + b"\r\n").join([header, *parts]) + delimiter + b"--\r\n"


def with_pictures_inline(html: str, pictures: Iterable[Attachment]) -> str:
    """For a browser, which knows no `cid:`."""
    for picture in pictures:
        html = html.replace(f"cid:{picture.cid}", _data_url(picture))
    return html


def with_pictures_attached(html: str, pictures: Iterable[Attachment]) -> str:
    """Undoes `with_pictures_inline`."""
    for picture in pictures:
        html = html.replace(f'"{_data_url(picture)}"', f'"cid:{picture.cid}"')
    return html


def _data_url(picture: Attachment) -> str:
    return f"data:{picture.content_type};base64,{base64.b64encode(picture.data).decode()}"


class Encoder:
    """Remembers the pieces that emails share. Some are recipients' own, so it lasts for one tick."""

    def __init__(self) -> None:
        self._pieces = {
            "plain": Memo(partial(_quoted_piece, "text")),
            "html": Memo(partial(_quoted_piece, "html")),
        }

    def html_size(self, content: Content) -> int:
        return len(self._quoted("html", content.html or ""))

    def body(self, content: Content) -> bytes:
        body, files = self._part("plain", content.text), content.attachments
        if content.html is not None:
            html = self._part("html", content.html)
            if pictures := [_file_part(file, "inline") for file in files if file.cid]:
                html = _multipart('related; type="text/html"', _RELATED, [html, *pictures])
            body = _multipart("alternative", _BOUNDARY, [body, html])
            files = tuple(file for file in files if not file.cid)
        if not files:
            return body
        parts = [_file_part(file, "attachment") for file in files]
        return _multipart("mixed", _MIXED, [body, *parts])

    def _part(self, subtype: str, text: str) -> bytes:
        return (
            f"Content-Type: text/{subtype}; charset=utf-8\r\n"
            "Content-Transfer-Encoding: quoted-printable\r\n\r\n"
        ).encode() + self._quoted(subtype, text)

    def _quoted(self, subtype: str, text: str) -> bytes:
        # Each piece may cost a soft break, so they are used only if they are long on average.
        if isinstance(text, Joined) and len(text) > _LINE * len(text.pieces):
            pieces = text.pieces
        else:
            pieces = text.splitlines(keepends=True)
        last = [] if text.endswith(("\n", "\r")) else ["\n"]
        return b"".join(map(self._pieces[subtype].__getitem__, pieces + last))


def would_be_clipped(content: Content, encoder: Encoder | None = None) -> bool:
    return (encoder or Encoder()).html_size(content) > CLIP_LIMIT


class Passage(Markup):
    """Finished text or HTML for a slot. Many messages have it, so it is encoded only once."""

    encoded: bytes

    @classmethod
    def of(cls, text: str) -> "Passage":
        passage = cls(text)
        passage.encoded = _quoted_lines(text)
        return passage

    @classmethod
    def of_all(cls, passages: Sequence["Passage"]) -> "Passage":
        passage = cls("".join(passages))
        passage.encoded = b"".join([each.encoded for each in passages])
        return passage


def _encoded_value(encoding: str, value: str) -> bytes:
    if encoding == "token":  # which is short, and safe as it is in a header and in both parts
        return value.encode()
    if isinstance(value, Passage):
        return value.encoded
    return _quoted_lines(str(escape(value)) if encoding == "html" else value)


class Draft:
    """An encoded email that lacks only what is one message's own."""

    def __init__(
        self, content: Content, headers: Iterable[str], encoder: Encoder | None = None
    ) -> None:
        head = "".join(headers).replace(_EDGE, _ENCODED_EDGE) + "MIME-Version: 1.0\r\n"
        rest = _split_at_edges(head.encode("ascii") + (encoder or Encoder()).body(content))
        self._fixed = rest[::2]
        # Each is an encoding and a key.
        self._slots = [tuple(each.decode().split("_", 1)) for each in rest[1::2]]
        self._distinct_slots = set(self._slots)
        # A header is folded and encoded as a whole, so one with a slot is made for each message.
        self._subject_header = ""
        self._subject_format = _as_format(content.subject)
        if not _SLOT.search(content.subject):
            self._subject_header = text_header("Subject", content.subject)

    def splice(self, headers: str, values: Mapping[str, str]) -> DotFree:
        """`values` has a token for each purpose, and a text for the key of each `value_slot`.

        In the HTML part a text is escaped, unless it is `Markup`.
        """
        subject = self._subject_header or text_header("Subject", self._subject_format % values)
        encoded: dict[tuple[str, ...], bytes] = {
            (encoding, key): _encoded_value(encoding, values[key])
            for encoding, key in self._distinct_slots
        }
        pieces = [(headers + subject).encode("ascii"), self._fixed[0]]
        for each, fixed in zip(self._slots, self._fixed[1:], strict=True):
            pieces += (encoded[each], fixed)
        return DotFree(b"".join(pieces))


def _split_at_edges(data: bytes) -> list[bytes]:
    """`bytes.split` takes many times as long as `find` does, for so rare a separator."""
    pieces, start = [], 0
    while (end := data.find(ord(_ENCODED_EDGE), start)) >= 0:
        pieces.append(data[start:end])
        start = end + 1
    return [*pieces, data[start:]]


def _as_format(text: str) -> str:
    """For the `%` operator, with a field for each slot."""
    return _SLOT.sub(lambda found: f"%({found[2]})s", text.replace("%", "%%"))
