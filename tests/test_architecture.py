"""Rules of docs/architecture.md that import-linter cannot see."""

import ast
import importlib
import re
from pathlib import Path

import pytest

import flask_subscribe
from flask_subscribe.config import PROVIDERS

PACKAGE = Path(flask_subscribe.__file__).parent
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): ast.unparse(ast.parse(path.read_text("utf-8")))
    for path in PACKAGE.rglob("*.py")
    if "migrations" not in path.parts
}


def packages_with(pattern):
    return {name.partition("/")[0] for name, code in SOURCES.items() if re.search(pattern, code)}


@pytest.mark.parametrize(
    ("table", "owner"),
    [
        ("sends", "outbox"),
        ("subscribers", "subscribers"),
        ("relays", "relays"),
    ],
)
def test_one_package_writes_a_table(table, owner):
    by_method = rf"\b{table}\.(insert|update|delete)\(\)"
    by_function = rf"\b(insert\w*|update|delete|lock_or_insert)\((\w+, )?{table}[,)]"
    assert packages_with(f"{by_method}|{by_function}") == {owner}


def test_one_file_writes_a_mailing():
    writing = (
        r"\bmailings\.(insert|update|delete)\(|\b(insert\w*|update|delete)\((\w+, )?mailings[,)]"
    )
    assert [name for name, code in SOURCES.items() if re.search(writing, code)] == [
        "mailings/transitions.py"
    ]


def test_only_subscribers_and_actions_lock_readers():
    """A verb locks the row that it checks, so that the check still holds when it acts."""
    assert packages_with(r"\brows\.lock") == {"subscribers", "actions"}


def test_only_forms_read_what_was_submitted():
    readers = {name for name, code in SOURCES.items() if re.search(r"request\.(form|files)", code)}
    assert readers == {"web/forms.py"}


def test_every_provider_has_a_module_of_the_same_shape():
    modules = {path.stem for path in (PACKAGE / "bounces/webhooks").glob("[a-z]*.py")}
    assert modules - {"base"} == set(PROVIDERS)
    for name in PROVIDERS:
        provider = importlib.import_module(f"flask_subscribe.bounces.webhooks.{name}")
        assert callable(provider.authentic) and callable(provider.notices)
