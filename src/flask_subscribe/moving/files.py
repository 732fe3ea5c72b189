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
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import IO, Any

import ijson

from ..errors import InvalidInput
from .cells import to_cell
from .platforms import ONLY_MEMBERS

MAX_BYTES = 1_000_000_000
MAX_LINES = 20_000_000
MAX_LINE = 1_000_000
MAX_MEMBERS = 200

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_ALONE = re.compile(r"\s*([^<>@]*<[^<>]+>|[^,;|\t]+)[\s,;]*")
_UNREADABLE = (OSError, EOFError, KeyError, RuntimeError, SyntaxError, ValueError, zlib.error)

Line = tuple[int, list[str]]


@dataclass
class Sheet:
    name: str  # as shown in messages
    lines: Iterator[Line]  # those that are not empty
    one_of_several: bool = False


class Allowance:
    """How many more bytes one import may read, counting ZIPs as unpacked."""

    def __init__(self, limit: int = MAX_BYTES) -> None:
        self._limit = self._left = limit

    def spend(self, name: str, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise InvalidInput(
                f"{name} takes this import past its limit of {self._limit // 10**6:,} MB, unpacked."
            )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except (*_UNREADABLE, zipfile.BadZipFile, ijson.JSONError) as error:
        raise InvalidInput(f"{name} cannot be read: {error}") from None


def sheets(
    name: str, file: IO[bytes], allowance: Allowance, inside: bool = False
) -> Iterator[Sheet]:
    """Each sheet is to be read before the next is asked for."""
    with _reading(name):
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        zipped = file.read(2) == b"PK" and zipfile.is_zipfile(file)
        if not zipped:
            allowance.spend(name, 0 if inside else size)
            file.seek(0)
            yield Sheet(name, _filled(name, _text(name, file)), inside)
            return
        archive = zipfile.ZipFile(file)
        if "xl/workbook.xml" in archive.namelist():
            allowance.spend(name, sum(member.file_size for member in archive.infolist()))
            yield from _workbook(name, file, inside)
        elif not inside:
            yield from _archive(name, archive, allowance)


def _archive(name: str, archive: zipfile.ZipFile, allowance: Allowance) -> Iterator[Sheet]:
    named = [(PurePosixPath(member.filename).name.lower(), member) for member in archive.infolist()]
    tables = [(base, member) for base, member in named if base.endswith(_TABLES) and base[0] != "."]
    only = [member for base, member in tables if any(fnmatch(base, one) for one in ONLY_MEMBERS)]
    members = only or [member for _, member in tables]
    if len(members) > MAX_MEMBERS:
        raise InvalidInput(f"{name} holds more than {MAX_MEMBERS} tables. Unpack the one you need.")
    allowance.spend(name, sum(member.file_size for member in members))
    for member in members:
        with archive.open(member) as packed, tempfile.TemporaryFile() as unpacked:
            shutil.copyfileobj(packed, unpacked)
            yield from sheets(f"{name}/{member.filename}", unpacked, allowance, inside=True)


def _workbook(name: str, file: IO[bytes], inside: bool) -> Iterator[Sheet]:
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    several = len(book.worksheets) > 1
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # type: ignore[union-attr, attr-defined, unused-ignore]
        rows = ([_cell(value) for value in row] for row in sheet.iter_rows(values_only=True))
        title = f"{name}/{sheet.title}" if several else name
        yield Sheet(title, _filled(title, enumerate(rows, 1)), inside or several)


def _cell(value: Any) -> str:
    return "" if value is None else str(value)


def _filled(name: str, lines: Iterable[Line]) -> Iterator[Line]:
    with _reading(name):
        for number, cells in lines:
            if number > MAX_LINES:
                raise InvalidInput(f"{name} has more than the limit of {MAX_LINES:,} lines.")
            if any(cells := [cell.strip() for cell in cells]):
                yield number, cells


def _text(name: str, file: IO[bytes]) -> Iterator[Line]:
    import chardet

    encoding = chardet.detect(file.read(200_000), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InvalidInput(f"{name} is not a CSV, xlsx, ZIP or text file. Save it as CSV.")
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="replace")
    sample = text.read(20_000).replace("\0", "")
    text.seek(0)
    try:
        if re.match(r"\s*\[\s*[{\]]", sample):
            file.seek(0)
            yield from _json(file)
        else:
            lines = (line.replace("\0", "") for line in iter(lambda: text.readline(MAX_LINE), ""))
            yield from _delimited(name, lines, _delimiter(sample))
    finally:
        if not file.closed:
            text.detach()  # the file is its owner's to close


def _delimiter(sample: str) -> str | None:
    """None for a list with one address a line, where a comma may be part of a name."""
    import clevercsv

    lines = [line for line in sample.split("\n")[:60] if line.strip()]
    addressed = [line for line in lines if "@" in line]
    headed = (
        bool(lines)
        and "@" not in lines[0]
        and re.search(r"mail.*[,;|\t]\w|\w[,;|\t].*mail", lines[0].lower())
    )
    if (
        addressed
        and not headed
        and sum(bool(_ALONE.fullmatch(ln)) for ln in addressed) > 0.7 * len(addressed)
    ):
        return None
    try:
        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=[",", ";", "\t", "|"])
    except clevercsv.Error as error:
        raise ValueError(error) from None
    return (dialect and dialect.delimiter) or ","


def _delimited(name: str, lines: Iterator[str], delimiter: str | None) -> Iterator[Line]:
    if delimiter is None:
        yield from ((n, [line.strip().strip(",;")]) for n, line in enumerate(lines, 1))
        return
    # Strict, or a quote that is never closed would swallow every row after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(
            f"{name}, line {number}: a quote or a field does not end as it should ({error})."
        ) from None


def _json(file: IO[bytes]) -> Iterator[Line]:
    """An array of objects, such as our own export. The first one's keys are the header."""
    header: list[str] = []
    for number, item in enumerate(ijson.items(file, "item"), 2):
        if not isinstance(item, dict):
            raise ValueError(f"item {number - 1} is not an object")
        if not header:
            yield 1, (header := list(item))
        yield number, [to_cell(item.get(key)) for key in header]
