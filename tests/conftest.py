import gc
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import hypothesis
import pytest
import sqlalchemy as sa
from support import quick, servers, speed
from support.admin import Owner
from support.blog import SETTINGS, Blog, Clock
from support.browser import chromium, serving
from support.providers import STAND_INS
from support.relay import Relay
from support.source import Source

from flask_subscribe import clock
from flask_subscribe.delivery import dispatcher
from flask_subscribe.store import schema, tables

DATABASES = ("sqlite", "postgres", "mariadb")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="a sample of each file, with no servers")


def pytest_configure(config):
    config.addinivalue_line("markers", "every_database: run on SQLite, PostgreSQL and MariaDB")
    if config.getoption("quick"):
        config.pluginmanager.register(quick)
    speed.share_url_builders()
    speed.do_not_wait_for_the_disk()


def pytest_collection_finish():
    """Otherwise the collector spends much of the run walking modules and collected tests."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("every_database"):
        metafunc.parametrize("database", DATABASES, indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@contextmanager
def or_skip(manager):
    with ExitStack() as stack:
        try:
            resource = stack.enter_context(manager)
        except servers.Missing as missing:
            pytest.skip(str(missing))
        yield resource


@pytest.fixture(scope="session")
def postgres():
    with or_skip(servers.Postgres.running()) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with or_skip(servers.MariaDB.running()) as server:
        yield server


@pytest.fixture
def pgbouncer(postgres):
    with or_skip(servers.PgBouncer.running(postgres)) as server:
        yield server


@pytest.fixture
def redis():
    with or_skip(servers.RedisServer.running()) as server:
        yield server


@pytest.fixture
def postfix_sink():
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(or_skip(servers.PostfixSink.running(*flags)))


@pytest.fixture
def database(request, tmp_path):
    kind = getattr(request, "param", "sqlite")
    if kind == "memory":
        return "sqlite://"
    if kind == "sqlite":
        return f"sqlite:///{tmp_path}/blog.sqlite"
    return request.getfixturevalue(kind).new_database()


@pytest.fixture
def relay():
    server = Relay()
    yield server
    server.close()


@pytest.fixture
def source():
    server = Source()
    yield server
    server.close()


@pytest.fixture
def time(monkeypatch):
    monkeypatch.setattr(clock, "now", Clock())
    monkeypatch.setattr(dispatcher, "LONGEST_WAIT_FOR_BUDGET", 0)  # waiting moves no such clock
    return clock.now


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """Copying this is quicker than running the migrations for every test."""
    file = tmp_path_factory.mktemp("migrated") / "blog.sqlite"
    schema.upgrade(sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool))
    return file


def install(migrated, file):
    shutil.copy(migrated, file)
    with closing(sqlite3.connect(file)) as connection, connection:
        installed = "UPDATE subscribe_facts SET value = ? WHERE name = 'installed'"
        connection.execute(installed, [clock.now().isoformat()])


@cache
def statements_that_make_the_tables(server):
    """They are quicker than the migrations, which change most tables after making them."""
    engine = sa.create_engine(server.new_database(), poolclass=sa.NullPool)
    schema.upgrade(engine)
    with engine.connect() as connection:
        names = sa.inspect(connection).get_table_names()
        made = [connection.exec_driver_sql(f"SHOW CREATE TABLE {name}").one()[1] for name in names]
        revision = connection.scalar(sa.text(f"SELECT * FROM {schema.VERSION_TABLE}"))
    return [*made, f"INSERT INTO {schema.VERSION_TABLE} VALUES ('{revision}')"]


@cache
def migrated_template(server):
    url = server.new_database()
    schema.upgrade(sa.create_engine(url, poolclass=sa.NullPool))
    return sa.make_url(url).database


def install_on(server, url):
    """As `install` does, in a server's database that nothing has used yet."""
    name, statements = sa.make_url(url).database, ["DELETE FROM subscribe_facts"]
    if isinstance(server, servers.Postgres):
        server.run(f"DROP DATABASE {name}")
        server.run(f"CREATE DATABASE {name} TEMPLATE {migrated_template(server)}")
    else:
        statements = statements_that_make_the_tables(server)
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
        installed = {"name": "installed", "value": clock.now().isoformat()}
        connection.execute(tables.facts.insert(), installed)


@pytest.fixture
def make_blog(request, database, relay, tmp_path, migrated_sqlite):
    """Takes settings without their prefix: `make_blog(budget="20/hour")`."""
    blogs = []

    def make(config=None, before=None, create=True, **settings):
        config = {
            **SETTINGS,
            "SQLALCHEMY_DATABASE_URI": database,
            "SUBSCRIBE_SMTP_URL": relay.url,
            **(config or {}),
        }
        config |= {f"SUBSCRIBE_{name.upper()}": value for name, value in settings.items()}
        file = tmp_path / "blog.sqlite"
        is_the_usual_file = config["SQLALCHEMY_DATABASE_URI"] == f"sqlite:///{file}"
        if create and is_the_usual_file and not file.exists() and "database_url" not in settings:
            install(migrated_sqlite, file)
        server = {"postgresql": "postgres", "mysql": "mariadb"}.get(database.partition("+")[0])
        if create and server and not blogs and "database_url" not in settings:
            install_on(request.getfixturevalue(server), database)
        blogs.append(Blog(config, tmp_path, before, create, speed.ENGINE_OPTIONS))
        return blogs[-1]

    yield make
    for blog in blogs:
        blog.close()


@pytest.fixture
def blog(make_blog, time):
    return make_blog()


@pytest.fixture
def owner(blog):
    return Owner(blog)


@pytest.fixture(scope="session")
def browser():
    with or_skip(chromium()) as instance:
        yield instance


@pytest.fixture
def visit(browser):
    """`visit(app, path)` serves an app on loopback, and opens a page of it."""
    with ExitStack() as stack:

        def open_page(app, path="/", port=0, **options):
            context = browser.new_context(
                base_url=stack.enter_context(serving(app, port)), **options
            )
            stack.callback(context.close)
            page = context.new_page()
            page.goto(path)
            return page

        yield open_page


@pytest.fixture
def through(make_blog, monkeypatch):
    """Returns a blog that sends through a stand-in for a provider's API, and that stand-in."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    running = []

    def start(provider, options="", **settings):
        running.append(api := STAND_INS[provider]())
        return make_blog(smtp_url=None, provider_url=api.url + options, **settings), api

    yield start
    for api in running:
        api.stop()
