"""Reading every file before anything is changed. Rows wait on disk, so memory stays flat."""

import io
import json
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from .. import addresses
from ..errors import InvalidAddress, InvalidInput
from . import formats, mapping, platforms, sheet_names, sources
from . import vocabulary as v
from .answers import SHEET_MEANINGS, STATUS_OF_MEANING, Answers
from .profiles import tidy
from .rows import Entry, RowReader
from .sources import Source
from .table import Table

Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and of how much
PROGRESS_EVERY = 2_000
_SCHEMA = """
CREATE TABLE seen (
    email TEXT, rank INT, sheet INT, line INT, name, joined, left, origin, topics, own
);
CREATE TABLE left_out (sheet INT, line INT, outcome TEXT, reason TEXT);
CREATE TABLE stopped (email TEXT PRIMARY KEY);
"""


class Staged(NamedTuple):
    email: str
    status: str
    source: Source
    line: int
    name: str | None  # one line, of at most `rows.MAX_NAME` characters
    joined: str
    left: str
    origin: str
    topics: str
    own: list[str]


class Stage:
    def __init__(
        self, status: str | None, answers: Answers, limit: int, progress: Progress
    ) -> None:
        self._status, self._answers, self._progress = status, answers, progress
        self._size_limit = formats.SizeLimit(limit)
        self._db = sqlite3.connect("")  # a temporary file, deleted when it is closed
        self._db.executescript(_SCHEMA)
        self.row_count = 0
        self.sources: list[Source] = []

    def close(self) -> None:
        self._db.close()

    def read(self, name: str, file: IO[bytes]) -> None:
        first, size = len(self.sources), file.seek(0, io.SEEK_END)
        for sheet in formats.sheets(name, file, self._size_limit):
            with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
                table = Table(sheet, self._answers, spool)
                if table.address_columns:
                    table.read(lambda: self._progress("Reading", file.tell(), size))
                    rows = self._sift(table, self._add_source(table))
                    self._db.executemany("INSERT INTO seen VALUES (?,?,?,?,?,?,?,?,?,?)", rows)
        if len(self.sources) == first:
            raise InvalidInput(f"{name} has no column of email addresses.")
        sources.pass_over_side_tables(self.sources[first:])

    def _add_source(self, table: Table) -> Source:
        answer = self._answers.meaning_of(tidy(table.name), SHEET_MEANINGS)
        source = Source(table.name, table.platform, table.columns, table.address_columns, answer)
        source.headings = table.headings.found
        self.sources.append(source)
        return source

    def _sift(self, table: Table, source: Source) -> Iterator[tuple[object, ...]]:
        number = self.sources.index(source)
        at_least, if_unsaid = self._said_of_sheet(source)
        for done, entry in enumerate(RowReader(table).entries()):
            if done % PROGRESS_EVERY == 0:
                self._progress("Checking", done, table.line_count)
            if email := self._address(entry, source):
                rank = max(v.RANK[entry.status or if_unsaid], v.RANK[at_least])
                if heading := table.headings.above(entry.line):
                    rank = max(rank, v.RANK[STATUS_OF_MEANING.get(heading.answer or "")])
                    heading.statuses.add(v.ROW_STATUSES[rank])
                source.statuses.add(v.ROW_STATUSES[rank])
                source.dates.note(entry.joined)
                self.row_count += 1
                own = json.dumps(entry.own) if entry.own else None
                details = (entry.name, entry.joined, entry.left, entry.origin, entry.topics, own)
                yield email, max(rank, v.RANK["confirmed"]), number, entry.line, *details

    def _said_of_sheet(self, source: Source) -> tuple[str | None, str | None]:
        """The status that all its rows have at least, and the one for rows that do not say."""
        if source.answer:
            return STATUS_OF_MEANING.get(source.answer), None
        at_least = sheet_names.status_on_platform(source.name, source.platform)
        if self._status:
            return at_least, None  # if its name is at odds with that, the user is asked
        return at_least, sheet_names.plain_status(source.name)

    def _address(self, entry: Entry, source: Source) -> str | None:
        try:
            email = addresses.normalize(entry.address)
        except InvalidAddress as error:
            reason = str(error) if entry.address else "It has no address."
            self.leave_out(source, entry.line, "bad row", reason)
            return None
        if email.endswith(platforms.PLACEHOLDER_DOMAINS):
            self.leave_out(source, entry.line, "deleted account", "")
            return None
        return email

    def settle(self) -> list[mapping.Item]:
        """After the last file. Returns what was made of each column, or raises OpenQuestions."""
        names = [column.name for source in self.sources for column in source.columns]
        self._answers.check_all_used(dict.fromkeys(names))
        items = sources.items_to_show(self.sources, self._status)
        status_needed = [] if self._status else sources.reasons_for_status(self.sources)
        if status_needed or any(item.question for item in items):
            raise mapping.OpenQuestions(items, status_needed)
        self._drop_unused()
        self._apply_status()
        return items

    def _drop_unused(self) -> None:
        for number, source in enumerate(self.sources):
            if not source.used:
                self._db.execute("DELETE FROM seen WHERE sheet = ?", [number])
                self._db.execute("DELETE FROM left_out WHERE sheet = ?", [number])

    def _apply_status(self) -> None:
        if self._status in (None, "confirmed"):
            return  # rows that do not say were staged as confirmed
        for source in sources.taking_status(self.sources, self._status):
            self._db.execute(
                "UPDATE seen SET rank = :rank WHERE sheet = :sheet AND rank < :rank",
                {"rank": v.RANK[self._status], "sheet": self.sources.index(source)},
            )

    def leave_out(self, source: Source, line: int, outcome: str, reason: str) -> None:
        row = (self.sources.index(source), line, outcome, reason[:400])
        self._db.execute("INSERT INTO left_out VALUES (?,?,?,?)", row)

    def note_stopped(self, reader: str) -> bool:
        """False if another row has stopped this reader, by another of their addresses."""
        return self._db.execute("INSERT OR IGNORE INTO stopped VALUES (?)", [reader]).rowcount > 0

    def strictest(self) -> Iterator[Staged]:
        """Each address once: the first of the rows that give it its strictest status."""
        previous, ordered = None, "SELECT * FROM seen ORDER BY email, rank DESC, rowid"
        for row in self._db.execute(ordered):
            email, rank, sheet, line, name, joined, left, origin, topics, own = row
            source, status = self.sources[sheet], v.ROW_STATUSES[rank]
            assert status is not None  # rows that do not say were staged as confirmed
            if email == previous:
                self.leave_out(source, line, "repeated", "")
            elif status in (v.NEVER, v.INACTIVE):
                self.leave_out(source, line, status, "")
            elif status == v.UNKNOWN:
                self.leave_out(
                    source, line, status, f"It is not clear whether {email} is subscribed."
                )
            else:
                extra = json.loads(own) if own else []
                yield Staged(
                    email, status, source, line, name or None, joined, left, origin, topics, extra
                )
            previous = email

    def left_out(self) -> Counter[str]:
        return Counter(dict(self._db.execute("SELECT outcome, count(*) FROM left_out GROUP BY 1")))

    def problems(self) -> Iterator[str]:
        query = "SELECT sheet, line, reason FROM left_out WHERE reason <> '' ORDER BY sheet, line"
        for sheet, line, reason in self._db.execute(query):
            yield f"{self.sources[sheet].name}, line {line}: {reason}"
