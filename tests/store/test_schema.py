"""Migrations: ours, and the host's."""

import shutil

import flask_migrate
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from flask_migrate import Migrate
from support import servers

from flask_subscribe import SchemaError
from flask_subscribe.store import schema, tables


@pytest.mark.every_database
def test_the_migrations_yield_exactly_the_tables(make_blog):
    blog = make_blog(create=False)
    assert [blog.cli("upgrade").exit_code for _ in range(2)] == [0, 0]
    with blog.app.app_context(), blog.db.engine.connect() as connection:
        options = {"version_table": schema.VERSION_TABLE, "compare_type": True}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []
        if connection.dialect.name == "mysql":  # whose default collation folds case and accents
            stored = map(sa.inspect(connection).get_table_options, tables.metadata.tables)
            assert {each["mysql_collate"] for each in stored} == {"utf8mb4_bin"}


def has_our_tables(blog):
    with blog.app.app_context():
        return set(tables.metadata.tables) <= set(sa.inspect(blog.db.engine).get_table_names())


FIRST_USES = {
    "any request": lambda blog: blog.client.get("/nowhere"),
    "a tick": lambda blog: blog.cli("tick"),
    "a call": lambda blog: blog.add(),
}


@pytest.mark.every_database
@pytest.mark.parametrize("use", FIRST_USES.values(), ids=FIRST_USES)
def test_missing_tables_are_made_on_first_use(make_blog, use):
    blog = make_blog(create=False)
    assert not has_our_tables(blog)
    use(blog)
    assert has_our_tables(blog)
    assert blog.submit().status_code == 200


@pytest.mark.every_database
def test_several_processes_make_them_at_once(make_blog):
    blog = make_blog(create=False)
    ticks = [blog.spawn("flask", "subscribe", "tick") for _ in range(4)]
    assert [tick.wait(60) for tick in ticks] == [0] * 4
    assert blog.sql("SELECT count(*) FROM subscribe_version") == [(1,)]


def test_on_sqlite_they_are_made_in_a_transaction_that_has_the_lock(make_blog):
    blog = make_blog(create=False)
    blog.sql("CREATE TABLE articles (title TEXT)")
    for ending in ("rollback", "commit"):
        with blog.app.app_context():
            blog.db.session.execute(sa.text("INSERT INTO articles VALUES ('A title')"))
            blog.subscribe.add("reader@example.com", confirmed=True)
            getattr(blog.db.session, ending)()
    assert blog.get("reader@example.com").status == "confirmed"


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_user_who_may_not_create_tables_is_told_what_to_run(make_blog, database, caplog):
    user = f"limited_{sa.make_url(database).database}"
    make_blog(create=False).sql(f"CREATE ROLE {user} LOGIN")
    blog = make_blog(
        {"SQLALCHEMY_DATABASE_URI": database.replace("test@", f"{user}@")}, create=False
    )
    assert blog.client.get("/").status_code == 200
    assert "could not be made (permission denied" in caplog.text
    assert "flask subscribe upgrade" in blog.cli("tick").output


def test_a_database_that_is_down_does_not_break_the_hosts_other_pages(make_blog):
    url = f"postgresql+psycopg://test@127.0.0.1:{servers.free_port()}/blog"
    blog = make_blog({"SQLALCHEMY_DATABASE_URI": url}, create=False)
    assert blog.client.get("/").status_code == 200


def test_a_schema_that_is_behind_or_ahead(make_blog, monkeypatch, tmp_path, caplog):
    make_blog()
    folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "next")
    (folder / "9999_next.py").write_text(
        'revision, down_revision = "9999", "0003"\ndef upgrade(op): pass'
    )
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", folder)
        newer = make_blog(create=False)
        assert newer.client.get("/").status_code == 200
        assert "older version. Run `flask subscribe upgrade`" in caplog.text
        assert "older version. Run `flask subscribe upgrade`" in newer.cli("tick").output
        assert newer.submit().status_code == 503
        with newer.app.app_context():
            with pytest.raises(SchemaError, match="flask subscribe upgrade"):
                newer.subscribe.add("reader@example.com")
            assert newer.db.session.scalar(sa.select(1)) == 1
        newer.cli("upgrade")
        assert newer.cli("tick").exit_code == 0
    assert "newer version" in make_blog(create=False).cli("tick").output


@pytest.mark.every_database
def test_flask_migrate_says_nothing_about_our_tables(make_blog, monkeypatch, caplog):
    caplog.set_level("INFO", "alembic")
    blog = make_blog()
    caplog.clear()
    monkeypatch.setattr("logging.config.fileConfig", lambda *_: None)  # it would mute other tests
    sa.Table("articles", blog.db.metadata, sa.Column("id", sa.Integer, primary_key=True))
    Migrate(blog.app, blog.db, directory=str(blog.folder / "migrations"))
    with blog.app.app_context():
        for command in (
            flask_migrate.init,
            flask_migrate.migrate,
            flask_migrate.upgrade,
            flask_migrate.migrate,
        ):
            command()
    (script,) = (blog.folder / "migrations/versions").glob("*.py")
    assert ("articles" in script.read_text(), "subscribe_" in script.read_text()) == (True, False)
    assert ("added table 'articles'" in caplog.text, "subscribe_" in caplog.text) == (True, False)
