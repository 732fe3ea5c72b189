"""From a file as somebody saved it to rows of text: CSV, xlsx, JSON, a plain list, or a ZIP.

The larger libraries are imported on use, since every web process and worker loads this module.
"""

import csv
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import PurePosixPath
from typing import IO, Any

from ..errors import InvalidInput
from . import json_rows, limits
from .limits import MAX_MEMBERS, MAX_ROW, SizeLimit
from .platforms import ONLY_MEMBERS
from .vocabulary import KNOWN_COLUMNS, STATUS_WORDS, slug

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".zip")
_ALONE = re.compile(r"\s*+([^<>@]*+<[^<>]++>|[^,;|\t]++)[\s,;]*+")
_ADDRESS = re.compile(r"(?<![^\s,;|<>\"])[^\s,;|<>\"@]+@[^\s,;|<>\"]+")
_NAME = re.compile(r"\"[^\"]{0,200}\"(?=\s*<)|[^<>@,;]{1,200}+(?=<)")
_MAILBOX = re.compile(rf"(?:{_NAME.pattern})\s*<{_ADDRESS.pattern}>|{_ADDRESS.pattern}")
# MailPoet quotes every field, and writes a quote inside one as \". A spreadsheet doubles that quote.
_BACKSLASHED_QUOTE = re.compile(r'\\"(?!,"|$|"(?!,"|$))')
_UNREADABLE = (OSError, EOFError, KeyError, RuntimeError, SyntaxError, ValueError, zlib.error)

Line = tuple[int, list[str]]


@dataclass
class Sheet:
    name: str  # as shown in messages
    lines: Iterator[Line]  # those that are not empty
    is_json: bool = False


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except (*_UNREADABLE, zipfile.BadZipFile) as error:
        raise InvalidInput(f"{name} cannot be read: {error}") from None


def sheets(name: str, file: IO[bytes], size_limit: SizeLimit, depth: int = 0) -> Iterator[Sheet]:
    """Each sheet is to be read before the next is asked for."""
    with _reading(name):
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if not (file.read(2) == b"PK" and zipfile.is_zipfile(file)):
            size_limit.add_file(name, 0 if depth else size)
            is_json = json_rows.is_json(file)
            lines = enumerate(json_rows.read(name, file), 1) if is_json else _text(name, file)
            yield Sheet(name, _filled(name, lines, size_limit, limits.MAX_LINES), is_json)
            return
        archive = zipfile.ZipFile(file)
        if "xl/workbook.xml" in archive.namelist():
            size_limit.add_file(name, sum(member.file_size for member in archive.infolist()))
            limits.check_packing(name, archive.infolist())
            limits.check_workbook(name, archive)
            yield from _workbook(name, file, size_limit)
        elif depth < 2:
            yield from _archive(name, archive, size_limit, depth)
        else:
            raise InvalidInput(f"{name} is a ZIP within ZIPs. Unpack it first.")


def _archive(
    name: str, archive: zipfile.ZipFile, size_limit: SizeLimit, depth: int
) -> Iterator[Sheet]:
    bases = {member: PurePosixPath(member.filename).name.lower() for member in archive.infolist()}
    members = [m for m, base in bases.items() if base.endswith(_TABLES) and base[0] != "."]
    if any(fnmatch(bases[member], ONLY_MEMBERS[0]) for member in members):
        members = [m for m in members if any(fnmatch(bases[m], one) for one in ONLY_MEMBERS)]
    if len(members) > MAX_MEMBERS:
        raise InvalidInput(f"{name} holds more than {MAX_MEMBERS} tables. Unpack the one you need.")
    size_limit.add_file(name, sum(member.file_size for member in members))
    limits.check_packing(name, members)
    for member in members:
        with archive.open(member) as packed, tempfile.TemporaryFile() as unpacked:
            shutil.copyfileobj(packed, unpacked)
            yield from sheets(f"{name}/{member.filename}", unpacked, size_limit, depth + 1)


def _workbook(name: str, file: IO[bytes], size_limit: SizeLimit) -> Iterator[Sheet]:
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # type: ignore[union-attr, attr-defined, unused-ignore]
        rows = map(_cells, sheet.iter_rows(values_only=True))
        title = f"{name}/{sheet.title}"
        yield Sheet(title, _filled(title, enumerate(rows, 1), size_limit, limits.MAX_SHEET_LINES))


def _cells(row: Sequence[Any]) -> list[str]:
    # A row that is coloured to the sheet's edge has 16,384 cells.
    beyond = row[limits.MAX_COLUMNS :]
    if beyond.count(None) == len(beyond):
        row = row[: limits.MAX_COLUMNS]
    return ["" if value is None else str(value) for value in row]


def _filled(name: str, lines: Iterable[Line], size_limit: SizeLimit, most: int) -> Iterator[Line]:
    size_limit.add_table(name)
    with _reading(name):
        for number, cells in lines:
            if number > most:
                raise InvalidInput(f"{name} has more than the limit of {most:,} lines.")
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                size_limit.add_row(name, number, cells)
                yield number, cells


def _text(name: str, file: IO[bytes]) -> Iterator[Line]:
    import charset_normalizer

    file.seek(0)
    matches = charset_normalizer.from_bytes(_start_of(file), cp_isolation=_ENCODINGS, threshold=10)
    # Windows-1252 fits any bytes, and may score better than UTF-8 whose only signs are ticks.
    is_utf_8 = any(match.encoding == "utf_8" for match in matches)
    match = next((m for m in matches if not (is_utf_8 and m.encoding == "cp1252")), None)
    if match is None:
        raise InvalidInput(f"{name} is not a CSV, xlsx, ZIP or text file. Save it as CSV.")
    file.seek(0)
    text = io.TextIOWrapper(file, match.encoding, errors="replace")
    sample = _without_marks(text.read(20_000))
    text.seek(0)
    try:
        lines = _lines(name, text)
        if ',"Global status"' in sample.partition("\n")[0]:
            lines = (_BACKSLASHED_QUOTE.sub('""', line) for line in lines)
        yield from _delimited(name, lines, _delimiter(sample))
    finally:
        if not file.closed:
            text.detach()  # the file is its owner's to close


def _start_of(file: IO[bytes]) -> bytes:
    """It is never cut in the middle of a character, in UTF-8 or in UTF-16."""
    data = file.read(200_000)
    end = len(data)
    if file.read(1):
        while not data[end - 2 : end].isascii():
            end -= 2
    return data[:end]


def _without_marks(text: str) -> str:
    return text.replace("\0", "").removeprefix("\ufeff")


def _lines(name: str, text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_ROW):
        if len(line) == MAX_ROW:
            raise InvalidInput(f"{name} {limits.TOO_LONG}.")
        yield _without_marks(line)


def _is_list(lines: list[str]) -> bool:
    """Addresses with nothing but names between them, typed or pasted from a mail client."""
    addressed = [line for line in lines if "@" in line]
    above = list(takewhile(lambda line: "@" not in line, lines))
    for line in above:
        titles = [slug(title) for title in re.split(r"[,;|\t]", line) if title.strip()]
        if len(titles) > 1 and KNOWN_COLUMNS.intersection(titles):
            return False
    counts = {line.count("@") for line in addressed}
    if counts == {1} and _has_columns(above, addressed):
        return False  # a table, whose other columns are mostly empty
    if len(addressed) > 1 and len(counts) == 1 and counts != {1}:
        return False  # columns of addresses
    bare = (not re.search(r"\w", _ADDRESS.sub("", _NAME.sub("", line))) for line in addressed)
    plain = [
        only or bool(_ALONE.fullmatch(line)) for only, line in zip(bare, addressed, strict=True)
    ]
    return sum(plain) > 0.7 * len(plain) and not any(_has_status(line) for line in addressed)


def _has_columns(above: list[str], addressed: list[str]) -> bool:
    """Whether the header, or else every row, has a delimiter."""
    if any("<" in line for line in addressed):
        return False  # a comma may be part of a name
    for delimiter in ",;\t|":
        if above and delimiter in above[-1]:
            return True
        if len(addressed) > 1 and all(delimiter in line for line in addressed):
            return True
    return False


def _has_status(line: str) -> bool:
    return any(slug(cell) in STATUS_WORDS for cell in re.split(r"[,;|\t]", line))


def _delimiter(sample: str) -> str | None:
    """None for a plain list, where a comma may be part of a name."""
    lines = [line for line in sample.split("\n")[:60] if line.strip()]
    if _is_list(lines):
        return None
    # Only rows with an address, since a title above the header has no delimiters of its own.
    rows = [line.strip("\r")[:500] for line in lines if "@" in line][-20:]
    try:
        return csv.Sniffer().sniff("\n".join(rows or lines[:1]), delimiters=",;\t|").delimiter
    except csv.Error:  # it has one column, or rows of different lengths
        return max(",;\t|", key="".join(lines).count)


def _delimited(name: str, lines: Iterator[str], delimiter: str | None) -> Iterator[Line]:
    if delimiter is None:
        for number, line in enumerate(lines, 1):
            several = _MAILBOX.findall(line) if line.count("@") > 1 else []
            yield from ((number, [one]) for one in several or [line.strip().strip(",;")])
        return
    padding = re.compile(rf'(?<=") +(?=[{delimiter}]|$)')  # after a closing quote
    lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    number, length = 1, 0  # of the row that is being read

    def measured() -> Iterator[str]:
        """Within quotes, a row goes on over any number of lines."""
        nonlocal length
        for line in lines:
            length += len(line)
            if length > MAX_ROW:
                raise InvalidInput(f"{name}, line {number}, {limits.TOO_LONG}.")
            yield line

    # Strict, or a quote that is never closed would swallow every row after it.
    reader = csv.reader(
        measured(), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True
    )
    try:
        for cells in reader:
            yield number, cells
            number, length = reader.line_num + 1, 0
    except csv.Error as error:
        raise InvalidInput(
            f"{name}, line {number}: a quote or a field does not end as it should ({error})."
        ) from None
