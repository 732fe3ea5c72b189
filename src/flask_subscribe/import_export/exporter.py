"""Everybody, as CSV or JSON, a page of rows at a time."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter

from ..store import session
from ..subscribers import search
from .csv_escaping import to_cell

FORMATS = ("csv", "json")
COLUMNS = (
    *("email", "status", "cadence", "topics", "timezone", "language"),
    *("created_at", "confirmed_at", "left_at", "paused_until", "reason", "source", "name"),
    *("prior_status", "groups"),
)


def _pages() -> Iterator[list[tuple[object, ...]]]:
    last = 0
    while rows := search.page_after(last):
        session.stop_reading()  # a slow download must not hold the database
        last = rows[-1].id
        yield list(map(attrgetter(*COLUMNS), rows))


def export(format: str) -> Iterator[str]:
    session.connection()  # a missing schema is said before the first byte
    return _as_json() if format == "json" else _as_csv()


def _cell(value: object) -> str:
    """Most cells are empty, a time or a word, and need no search for formulas."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str) and value.isalpha():
        return value
    return to_cell(value)


def _as_csv() -> Iterator[str]:
    yield ",".join(COLUMNS) + "\r\n"
    for rows in _pages():
        buffer = io.StringIO()
        csv.writer(buffer).writerows(map(_cell, row) for row in rows)
        yield buffer.getvalue()


def _as_json() -> Iterator[str]:
    yield "["
    encode = json.JSONEncoder(default=datetime.isoformat).encode
    for number, rows in enumerate(_pages()):
        items = (dict(zip(COLUMNS, row, strict=True)) for row in rows)
        yield (",\n" if number else "\n") + ",\n".join(map(encode, items))
    yield "\n]\n"
