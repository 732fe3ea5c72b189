"""`pytest --quick`: a sample of every test file, with no servers, for use while editing.

The sample is the first case of a file's first two tests, so put a file's plainest tests first.
"""

import subprocess
from collections import defaultdict

import pytest

TESTS_IN_A_FILE = 2
SERVERS = {"postgres", "mariadb", "redis", "postfix_sink", "browser"}


def needs_a_server(item):
    database = item.callspec.params.get("database") if hasattr(item, "callspec") else None
    return not SERVERS.isdisjoint([database, *item.fixturenames])


def pytest_collection_modifyitems(config, items):
    chosen = defaultdict(dict)
    for item in items:
        of_its_file = chosen[item.path]
        if len(of_its_file) < TESTS_IN_A_FILE and not needs_a_server(item):
            of_its_file.setdefault(item.originalname, item)
    sample = [item for of_a_file in chosen.values() for item in of_a_file.values()]
    config.hook.pytest_deselected(items=list(set(items) - set(sample)))
    items[:] = sample


@pytest.fixture(autouse=True)
def no_processes(monkeypatch):
    def skip(*arguments, **options):
        pytest.skip("--quick starts no process")

    monkeypatch.setattr(subprocess.Popen, "__init__", skip)
