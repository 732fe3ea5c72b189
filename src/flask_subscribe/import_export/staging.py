"""Reading every file before anything is changed. Rows wait on disk, so memory stays flat."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

from ..errors import InvalidAddress, InvalidInput
from . import formats
from . import platforms as p
from .columns import Entry, Table, address_in
from .dates import Dates

PROGRESS_EVERY = 10_000
_SCHEMA = """
CREATE TABLE seen (email TEXT, rank INT, sheet INT, line INT, joined, left, origin, own);
CREATE TABLE left_out (sheet INT, line INT, outcome TEXT, reason TEXT);
"""


@dataclass
class Source:
    """One sheet that was read."""

    name: str
    platform: p.Platform
    dates: Dates
    unsaid: bool = False
    used: bool = True


class Staged(NamedTuple):
    email: str
    status: str
    source: Source
    line: int
    joined: str
    left: str
    origin: str
    own: list[str]


class Stage:
    def __init__(
        self, status: str | None, limit: int, progress: Callable[[str, int], None]
    ) -> None:
        self._status, self._progress = status, progress
        self._size_limit = formats.SizeLimit(limit)
        self._db = sqlite3.connect("")  # a temporary file, deleted when it is closed
        self._db.executescript(_SCHEMA)
        self._rows = 0
        self.sources: list[Source] = []

    def close(self) -> None:
        self._db.close()

    def read(self, name: str, file: IO[bytes]) -> None:
        first = len(self.sources)
        for sheet in formats.sheets(name, file, self._size_limit):
            if (table := Table(sheet)).has_addresses:
                self.sources.append(Source(table.name, table.platform, Dates()))
                self._db.executemany("INSERT INTO seen VALUES (?,?,?,?,?,?,?,?)", self._sift(table))
        found = self.sources[first:]
        if not found:
            raise InvalidInput(f"{name} has no column of email addresses.")
        # Beside a known export, a table that shows no status is about something else.
        known = any(source.platform is not p.ANY for source in found)
        for number, source in enumerate(found, first):
            if known and source.unsaid and source.platform is p.ANY:
                source.used = False
                for table_name in ("seen", "left_out"):
                    self._db.execute(f"DELETE FROM {table_name} WHERE sheet = ?", [number])
            elif source.unsaid and not self._status:
                raise InvalidInput(
                    f"{source.name} cannot show who is subscribed: {source.platform.why_unsaid}."
                    " Say it with --status: confirmed if they all agreed and none has left,"
                    " pending to ask each of them first, or unsubscribed."
                )

    def _sift(self, table: Table) -> Iterator[tuple[object, ...]]:
        number, source = len(self.sources) - 1, self.sources[-1]
        for entry in table.entries():
            self._rows += 1
            if self._rows % PROGRESS_EVERY == 0:
                self._progress("Read", self._rows)
            if email := self._address(entry, source):
                source.unsaid |= entry.status is None
                source.dates.note(entry.joined)
                rank = p.ROW_STATUSES.index(entry.status or "confirmed")
                own = json.dumps(entry.own) if entry.own else None
                yield email, rank, number, entry.line, entry.joined, entry.left, entry.origin, own

    def _address(self, entry: Entry, source: Source) -> str | None:
        try:
            email = address_in(entry.address)
        except InvalidAddress as error:
            reason = str(error) if entry.address else "It has no address."
            self.leave_out(source, entry.line, "bad row", reason)
            return None
        if email.endswith(p.PLACEHOLDER_DOMAINS):
            self.leave_out(source, entry.line, "deleted account", "")
            return None
        return email

    def _apply_status(self) -> None:
        """It is for the files that need it, or if none does, for all. So a list of opt-outs can
        be imported beside an export without opting that out too.
        """
        if self._status in (None, "confirmed"):
            return  # rows that do not say were staged as confirmed
        rank = p.ROW_STATUSES.index(self._status)
        needy = [n for n, source in enumerate(self.sources) if source.unsaid and source.used]
        for sheet in needy or range(len(self.sources)):
            self._db.execute(
                "UPDATE seen SET rank = :rank WHERE sheet = :sheet AND rank < :rank",
                {"rank": rank, "sheet": sheet},
            )

    def leave_out(self, source: Source, line: int, outcome: str, reason: str) -> None:
        row = (self.sources.index(source), line, outcome, reason[:400])
        self._db.execute("INSERT INTO left_out VALUES (?,?,?,?)", row)

    def strictest(self) -> Iterator[Staged]:
        """Each address once: the first of the rows that give it its strictest status."""
        self._apply_status()
        previous, ordered = None, "SELECT * FROM seen ORDER BY email, rank DESC, rowid"
        for email, rank, sheet, line, joined, left, origin, own in self._db.execute(ordered):
            source, status = self.sources[sheet], p.ROW_STATUSES[rank]
            if email == previous:
                self.leave_out(source, line, "repeated", "")
            elif status == p.NEVER:
                self.leave_out(source, line, status, "")
            elif status == p.UNKNOWN:
                self.leave_out(
                    source, line, status, f"It is not clear whether {email} is subscribed."
                )
            else:
                extra = json.loads(own) if own else []
                yield Staged(email, status, source, line, joined, left, origin, extra)
            previous = email

    def left_out(self) -> Counter[str]:
        return Counter(dict(self._db.execute("SELECT outcome, count(*) FROM left_out GROUP BY 1")))

    def problems(self) -> Iterator[str]:
        query = "SELECT sheet, line, reason FROM left_out WHERE reason <> '' ORDER BY sheet, line"
        for sheet, line, reason in self._db.execute(query):
            yield f"{self.sources[sheet].name}, line {line}: {reason}"
