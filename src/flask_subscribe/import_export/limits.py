"""How much one import may hold. Within these limits, only a few rows are in memory at a time."""

import re
import zipfile
from fnmatch import fnmatch

from ..errors import InvalidInput

MAX_BYTES = 1_000_000_000
MAX_TABLES = 1_000
MAX_MEMBERS = 200  # tables of one ZIP
MAX_LINES = 20_000_000
MAX_SHEET_LINES = 1_048_576  # as in Excel
MAX_COLUMNS = 1_000
MAX_ROW = 1_000_000  # characters
MAX_KEY = MAX_ROW // MAX_COLUMNS  # in JSON, with the keys of the objects around it
TOO_WIDE = f"has more than the limit of {MAX_COLUMNS:,} columns"
TOO_LONG = f"has more than the limit of {MAX_ROW:,} characters in one row"

# openpyxl reads a workbook's rows and strings one by one, and all else whole, such as its styles
# and a sheet's links. Excel allows about 65,000 of either, and a style has up to four tags.
MAX_TAGS_AT_ONCE = 300_000
MAX_BYTES_AT_ONCE = 30_000_000
_ROW_OR_STRING = re.compile(rb"[<:/]row[\s>]|[/:]si>")
_UNREAD_PARTS = (
    *("xl/calcChain.xml", "xl/comments*", "xl/drawings/*", "xl/embeddings/*"),
    *("xl/externalLinks/*", "xl/media/*", "xl/model/*", "xl/pivotCache/*"),
)


class SizeLimit:
    """What one import has read so far."""

    def __init__(self, limit: int = MAX_BYTES) -> None:
        self._limit = limit
        self._bytes = self._characters = self._tables = 0

    def add_file(self, name: str, unpacked_size: int) -> None:
        self._bytes += unpacked_size
        self._check(name, self._bytes)

    def add_table(self, name: str) -> None:
        self._tables += 1
        if self._tables > MAX_TABLES:
            raise InvalidInput(f"{name} takes this import past its limit of {MAX_TABLES:,} tables.")

    def add_row(self, name: str, number: int, cells: list[str]) -> None:
        """It counts as a line of CSV would. JSON and xlsx leave empty cells out, and xlsx stores
        a repeated text once, so a small file of theirs can hold a vast table.
        """
        length = sum(map(len, cells))
        if len(cells) > MAX_COLUMNS:
            raise InvalidInput(f"{name} {TOO_WIDE}.")
        if length > MAX_ROW:
            raise InvalidInput(f"{name}, line {number}, {TOO_LONG}.")
        self._characters += length + len(cells)
        self._check(name, self._characters)

    def _check(self, name: str, size: int) -> None:
        if size > self._limit:
            raise InvalidInput(
                f"{name} takes this import past its limit of {self._limit // 10**6:,} MB, unpacked."
            )


def check_packing(name: str, members: list[zipfile.ZipInfo]) -> None:
    """`zipfile` unpacks bzip2 and LZMA with no bound on memory, whatever size they declare."""
    usual = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(member.compress_type not in usual for member in members):
        raise InvalidInput(f"{name} is compressed in an unusual way. Unpack it first.")


def check_workbook(name: str, archive: zipfile.ZipFile) -> None:
    for member in archive.infolist():
        if any(fnmatch(member.filename, pattern) for pattern in _UNREAD_PARTS):
            continue
        tags = size = 0
        with archive.open(member) as part:
            while piece := part.read(65_536):
                if _ROW_OR_STRING.search(piece):
                    tags = size = 0
                tags += piece.count(b"<")
                size += len(piece)
                if tags > MAX_TAGS_AT_ONCE or size > MAX_BYTES_AT_ONCE:
                    raise InvalidInput(
                        f"{name} has a row, a text or formatting that is too large to read."
                        " Save it as CSV."
                    )
