"""An opt-out wins over `add(confirmed=True)` and imports, in either order, at any isolation level."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from support.servers import wait_until

from flask_subscribe.store import session
from flask_subscribe.subscribers import lifecycle, privacy

READER, NEW = "reader@example.com", "new@example.org"
LEVELS = ("READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE")
LOCK_WAITS = {
    "postgresql": "SELECT count(*) FROM pg_locks WHERE NOT granted",
    "mysql": "SELECT count FROM information_schema.innodb_metrics"
    " WHERE name = 'lock_row_lock_current_waits'",
}

pytestmark = pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)


@pytest.fixture(params=LEVELS)
def blog(make_blog, time, request):
    return make_blog({"SQLALCHEMY_ENGINE_OPTIONS": {"isolation_level": request.param}})


@contextmanager
def host_transaction(blog):
    """Its snapshot is taken at once. The database may refuse it, as strict levels do in a race."""
    try:
        with blog.transaction():
            blog.db.session.execute(sa.text("SELECT count(*) FROM subscribe_settings"))
            yield
    except sa.exc.OperationalError as error:
        assert "could not serialize" in str(error)
        raise TryAgain from error


class TryAgain(Exception):
    pass


def as_host(blog, call, meanwhile=lambda: None):
    """Do as a host does at a strict level: repeat a transaction that the database refused."""
    try:
        with host_transaction(blog):
            meanwhile()
            call()
    except TryAgain:
        as_host(blog, call)


@contextmanager
def rival():
    """Yields a function that starts other work, and returns when that ends or waits for a lock."""
    futures = []
    with ThreadPoolExecutor(1) as pool:

        def start(blog, work):
            futures.append(pool.submit(work))
            engine = sa.create_engine(blog.config["SQLALCHEMY_DATABASE_URI"], poolclass=sa.NullPool)
            with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as watcher:
                waits = sa.text(LOCK_WAITS[engine.name])
                wait_until(lambda: futures[-1].done() or int(watcher.scalar(waits)))

        yield start
    for future in futures:
        future.result()


def ours(blog, function, *arguments):
    with blog.app.app_context(), session.transaction():
        function(*arguments)


def vouch(blog):
    blog.subscribe.add(READER, confirmed=True)


def import_as(blog, status):
    path = blog.folder / "list.txt"
    path.write_text(f"{READER}\n")
    result = blog.cli("import", path, "--status", status)
    assert result.exit_code == 0, result.output


def assert_stays_out(blog, relay):
    blog.call("add", READER, confirmed=True)
    blog.publish()
    blog.tick()
    assert getattr(blog.get(READER), "status", None) in (None, "unsubscribed", "suppressed")
    assert relay.mail == []


OPT_OUTS = {
    "unsubscribe": lambda blog: as_host(blog, lambda: blog.subscribe.unsubscribe(READER)),
    "complaint": lambda blog: ours(blog, lifecycle.suppress, READER, "complaint", "Spam"),
    "import": lambda blog: import_as(blog, "unsubscribed"),
}


@pytest.mark.parametrize("way", [*OPT_OUTS, "erase"])
def test_an_opt_out_that_commits_after_the_host_began(blog, relay, way):
    opt_out = OPT_OUTS.get(way, lambda blog: ours(blog, privacy.erase, READER))
    if way == "erase":
        blog.add()
    with rival() as start:
        as_host(blog, lambda: vouch(blog), meanwhile=lambda: start(blog, lambda: opt_out(blog)))
    assert_stays_out(blog, relay)


@pytest.mark.parametrize("way", OPT_OUTS)
def test_an_opt_out_that_arrives_before_the_hosts_add_commits(blog, relay, way):
    with rival() as start, blog.transaction():
        vouch(blog)
        start(blog, lambda: OPT_OUTS[way](blog))
    assert_stays_out(blog, relay)


@pytest.mark.parametrize("adding", ["add", "confirmed", "pending"])
def test_an_add_or_import_that_arrives_before_the_opt_out_commits(blog, relay, adding):
    def add():
        if adding == "add":
            as_host(blog, lambda: vouch(blog))
        else:
            import_as(blog, adding)

    with rival() as start, blog.transaction():
        blog.subscribe.unsubscribe(READER)
        start(blog, add)
    assert_stays_out(blog, relay)


def test_an_opt_out_whose_snapshot_is_older_than_the_add(blog, relay):
    with rival() as start:
        as_host(
            blog,
            lambda: blog.subscribe.unsubscribe(READER),
            meanwhile=lambda: start(blog, blog.add),
        )
    assert_stays_out(blog, relay)


def test_an_imported_opt_out_that_crosses_a_sign_up(blog, relay):
    blog.call("unsubscribe", "somebody@example.com")
    with rival() as start, blog.transaction():
        blog.subscribe.add(READER)
        start(blog, lambda: import_as(blog, "unsubscribed"))
    assert_stays_out(blog, relay)


def move(blog):
    blog.subscribe.change_email(READER, NEW)


@pytest.mark.parametrize("merges", [False, True])
def test_an_opt_out_whose_snapshot_is_older_than_a_move(blog, merges):
    blog.add()
    if merges:
        blog.add(NEW)
    with rival() as start:
        as_host(
            blog,
            lambda: blog.subscribe.unsubscribe(READER),
            meanwhile=lambda: start(blog, lambda: as_host(blog, lambda: move(blog))),
        )
    assert blog.get(NEW).status == "unsubscribed"


def test_an_add_whose_snapshot_is_older_than_a_move(blog):
    blog.add()
    with rival() as start:
        as_host(
            blog,
            lambda: vouch(blog),
            meanwhile=lambda: start(blog, lambda: as_host(blog, lambda: move(blog))),
        )
    assert blog.get(READER) is None


def test_a_complaint_that_arrives_before_a_move_commits(blog):
    blog.add()
    with rival() as start, blog.transaction():
        move(blog)
        start(blog, lambda: OPT_OUTS["complaint"](blog))
    assert blog.get(NEW).reason == "complaint"
