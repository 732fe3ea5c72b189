"""Reading every file before anything is changed. Rows wait on disk, so memory stays flat."""

import io
import json
import re
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import IO, Any, NamedTuple

from .. import addresses
from ..errors import InvalidAddress, InvalidInput
from . import formats, platforms, questions
from . import vocabulary as v
from .answers import STATUS_OF_MEANING, Answers
from .limits import SizeLimit
from .rows import Entry, RowReader
from .table import Table

Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and of how much
PROGRESS_EVERY = 2_000
# `rank` is that of a row's status. `prior` is that of what it says apart from any suppression.
_SCHEMA = """
CREATE TABLE seen (email, rank, prior, sheet, line, name, joined, left, origin, topics, own, keys);
CREATE TABLE left_out (sheet, line, outcome, reason);
CREATE TABLE stopped (email TEXT PRIMARY KEY);
"""


class Staged(NamedTuple):
    email: str
    status: str
    prior: str  # the status that it would have without its suppression
    table: Table
    line: int
    name: str
    joined: str
    left: str
    origin: str
    topics: str
    own: dict[str, str]
    groups: str  # from all of its rows


@lru_cache
def _judge(*said: str | None) -> tuple[str | None, int, int]:
    """A row's status, with its `rank` and `prior`."""
    or_else = {*said, "confirmed"}  # for a row that does not say, until --status is applied
    unsuppressed = or_else.difference(v.SUPPRESSIONS)
    return v.strictest(said), v.RANK[v.strictest(or_else)], v.RANK[v.strictest(unsuppressed)]


class Stage:
    def __init__(
        self, status: str | None, answers: Answers, limit: int, progress: Progress
    ) -> None:
        self._status, self._answers, self._progress = status, answers, progress
        self._size_limit = SizeLimit(limit)
        self._db = sqlite3.connect("")  # a temporary file, deleted when it is closed
        self._db.executescript(_SCHEMA)
        self.row_count = 0
        self.tables: list[Table] = []
        self.skipped: list[Table] = []

    def close(self) -> None:
        self._db.close()

    def read(self, name: str, file: IO[bytes]) -> None:
        found, size = [], file.seek(0, io.SEEK_END)
        for sheet in formats.sheets(name, file, self._size_limit):
            with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
                table = Table(sheet, self._answers, spool)
                if table.address_columns:
                    found.append(table)
                if table.address_columns and table.whole.answer == "skip":
                    self.skipped.append(table)
                elif table.address_columns:
                    self.tables.append(table)
                    table.read(lambda: self._progress("Reading", file.tell(), size))
                    insert = "INSERT INTO seen VALUES (?,?,?,?,?,?,?,?,?,?,?,?)"
                    self._db.executemany(insert, self._sift(table))
        if not found:
            raise InvalidInput(f"{name} has no column of email addresses.")
        for table in found:
            table.shares_its_file = len(found) > 1

    def _sift(self, table: Table) -> Iterator[tuple[object, ...]]:
        number, of_table = self.tables.index(table), self._said_of(table)
        for done, entry in enumerate(RowReader(table).entries()):
            if done % PROGRESS_EVERY == 0:
                self._progress("Checking", done, table.line_count)
            email = self._address(entry, table)
            if email is None:
                continue
            heading = table.headings.above(entry.line)
            of_heading = STATUS_OF_MEANING.get(heading.answer or "") if heading else None
            status, rank, prior = _judge(of_table, of_heading, *entry.said)
            table.whole.statuses.add(status)
            if heading:
                heading.statuses.add(status)
            if (status or self._status) in v.MAY_BE_MAILED:
                for column, note in entry.notes:
                    column.unread.add(note)
            table.dates.note(entry.joined)
            self.row_count += 1
            own = json.dumps(entry.own) if entry.own else ""
            details = (entry.name, entry.joined, entry.left, entry.origin, entry.topics)
            yield email, rank, prior, number, entry.line, *details, own, entry.groups

    def _said_of(self, table: Table) -> str | None:
        """The status that all its rows have at least, by the user's word or by its name."""
        if table.whole.answer:
            return STATUS_OF_MEANING.get(table.whole.answer)
        for part in table.name.split("/"):
            name = v.slug(re.sub(r"\.\w{3,4}$", "", part))
            for pattern, status in table.platform.file_names.items():
                if re.match(pattern, name):
                    return status
            # A name that says nothing else, such as unsubscribed.csv. If --status or a column
            # says more, the user is asked.
            flag = v.flag_titled(name)
            has_consent = any(column.reading.otherwise for column in table.columns)
            if flag in (v.LEFT, v.BOUNCED) and not (self._status or has_consent):
                return flag.yes
        return None

    def _address(self, entry: Entry, table: Table) -> str | None:
        try:
            email = addresses.normalize(entry.address)
        except InvalidAddress as error:
            reason = str(error) if entry.address else "It has no address."
            if entry.address and v.strictest(entry.said) in v.STOPPED:
                reason += " This row says not to mail somebody, so mend it."
            self.leave_out(table, entry.line, "bad row", reason)
            return None
        if email.endswith(platforms.PLACEHOLDER_DOMAINS):
            self.leave_out(table, entry.line, "deleted account", "")
            return None
        return email

    def settle(self) -> list[questions.Item]:
        """After the last file. Returns what was made of each column, or raises OpenQuestions."""
        names = [column.name for table in self.tables for column in table.columns]
        self._answers.check_all_used(dict.fromkeys(names))
        items = questions.check(self.tables, self.skipped, self._status)
        if self._status not in (None, "confirmed"):
            raise_rank = "SET rank = max(rank, :rank), prior = max(prior, :rank)"
            for table in questions.taking_status(self.tables, self._status):
                values = {"rank": v.RANK[self._status], "sheet": self.tables.index(table)}
                self._db.execute(f"UPDATE seen {raise_rank} WHERE sheet = :sheet", values)
        return items

    def leave_out(self, table: Table, line: int, outcome: str, reason: str) -> None:
        row = (self.tables.index(table), line, outcome, reason[:400])
        self._db.execute("INSERT INTO left_out VALUES (?,?,?,?)", row)

    def note_problem(self, table: Table, line: int, reason: str) -> None:
        """With a row that is not left out."""
        self.leave_out(table, line, "", reason)

    def note_stopped(self, reader: str) -> bool:
        """False if another row has stopped this reader, by another of their addresses."""
        return self._db.execute("INSERT OR IGNORE INTO stopped VALUES (?)", [reader]).rowcount > 0

    def strictest(self) -> Iterator[Staged]:
        """Each address once, unless it is left out."""
        ordered = self._db.execute("SELECT * FROM seen ORDER BY email, rank DESC, rowid")
        for email, its_rows in groupby(ordered, key=itemgetter(0)):
            entry = self._first_of(its_rows)
            if entry.status == v.UNKNOWN:
                reason = f"It is not clear whether {email} is subscribed."
                self.leave_out(entry.table, entry.line, entry.status, reason)
            elif entry.status in (v.NEVER, v.INACTIVE):
                self.leave_out(entry.table, entry.line, entry.status, "")
            else:
                yield entry

    def _first_of(self, rows: Iterator[tuple[Any, ...]]) -> Staged:
        """Of one address's rows. The others can still give it a name, groups or a stricter `prior`."""
        email, rank, prior, sheet, line, name, *details, own, groups = next(rows)
        for _, _, other_prior, other_sheet, other_line, other_name, *_, other_groups in rows:
            groups += f",{other_groups}"
            self.leave_out(self.tables[other_sheet], other_line, "repeated", "")
            prior, name = max(prior, other_prior), name or other_name
        status, prior = str(v.ROW_STATUSES[rank]), str(v.ROW_STATUSES[prior])
        table, own = self.tables[sheet], json.loads(own) if own else {}
        return Staged._make((email, status, prior, table, line, name, *details, own, groups))

    def left_out(self) -> Counter[str]:
        query = "SELECT outcome, count(*) FROM left_out WHERE outcome <> '' GROUP BY 1"
        return Counter(dict(self._db.execute(query)))

    def problems(self) -> Iterator[str]:
        query = "SELECT sheet, line, reason FROM left_out WHERE reason <> '' ORDER BY sheet, line"
        for sheet, line, reason in self._db.execute(query):
            yield f"{self.tables[sheet].name}, line {line}: {reason}"
