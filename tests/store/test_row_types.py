"""A row type must tell the truth about its table's columns, or mypy checks a fiction."""

from datetime import datetime
from typing import get_args, get_type_hints

import pytest

from flask_subscribe.store import columns, row_types, tables


def python_type(column):
    own = {columns.LongText: str, columns.Moment: datetime, columns.Keys: tuple[str, ...]}
    return own.get(type(column.type)) or column.type.python_type


@pytest.mark.parametrize(
    ("row_type", "table", "always_set"),
    [
        (row_types.SubscriberRow, tables.subscribers, {"groups"}),
        (row_types.ConfirmationRow, tables.confirmations, set()),
        (row_types.MailingRow, tables.mailings, {"groups"}),
        (row_types.PostRow, tables.mailings, {"url", "published_at", "groups"}),
        (row_types.RelayRow, tables.relays, set()),
    ],
)
def test_fields_have_their_columns_types(row_type, table, always_set):
    for name, hint in get_type_hints(row_type).items():
        column = table.c[name]
        optional = type(None) in get_args(hint)
        assert optional == (column.nullable and name not in always_set), name
        assert hint == (python_type(column) | None if optional else python_type(column)), name
