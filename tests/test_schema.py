"""Migrations: ours, the host's, and databases that an earlier release wrote."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import flask_migrate
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from flask_migrate import Migrate

from flask_subscribe import SchemaError
from flask_subscribe.store import models, schema

STORED = Path(__file__).with_name("stored")


def describe(engine):
    inspector = sa.inspect(engine)
    return {
        name: repr(
            (
                inspector.get_columns(name),
                inspector.get_pk_constraint(name),
                inspector.get_table_options(name) if engine.name == "mysql" else None,
            )
        )
        + str(
            sorted(
                (
                    i["name"],
                    i["column_names"],
                    i["unique"],
                    [str(o) for o in i.get("dialect_options", {}).values()],
                )
                for i in inspector.get_indexes(name)
            )
        )
        for name in models.metadata.tables
    }


@pytest.mark.every_database
def test_the_migrations_yield_exactly_the_models(make_blog):
    blog = make_blog(create=False)
    assert [blog.cli("upgrade").exit_code for _ in range(2)] == [0, 0]
    with blog.app.app_context():
        engine = blog.db.engine
        with engine.connect() as connection:
            context = MigrationContext.configure(
                connection, opts={"version_table": schema.VERSION_TABLE}
            )
            assert compare_metadata(context, models.metadata) == []
        migrated = describe(engine)
        blog.db.drop_all()
        models.metadata.create_all(engine)
        assert re.sub(" at 0x\\w+", "", str(describe(engine))) == re.sub(
            " at 0x\\w+", "", str(migrated)
        )


@pytest.mark.every_database
def test_a_missing_schema_names_the_command(make_blog, caplog):
    blog = make_blog(create=False)
    for command in ("tick", "status", "worker", "export"):
        assert (
            blog.cli(command).output
            == "Error: The flask-subscribe tables are missing. Run `flask subscribe upgrade`.\n"
        )
    assert (blog.submit().status_code, "flask subscribe upgrade" in caplog.text) == (503, True)
    with blog.app.app_context():
        with pytest.raises(SchemaError, match="flask subscribe upgrade"):
            blog.subscribe.add("reader@example.com")
        assert blog.db.session.scalar(sa.select(1)) == 1
    blog.cli("upgrade")
    assert blog.submit().status_code == 200


def test_a_schema_that_is_behind_or_ahead(make_blog, monkeypatch, tmp_path):
    make_blog()
    folder = shutil.copytree(Path(schema.__file__).with_name("migrations"), tmp_path / "next")
    (folder / "next.py").write_text(
        'revision, down_revision = "next", "0001"\ndef upgrade(op): pass'
    )
    with monkeypatch.context() as patch:
        patch.setattr(
            schema, "_scripts", lambda: ScriptDirectory(folder, version_locations=[folder])
        )
        newer = make_blog(create=False)
        assert "older version. Run `flask subscribe upgrade`" in newer.cli("tick").output
        newer.cli("upgrade")
        assert newer.cli("tick").exit_code == 0
    assert "newer version" in make_blog(create=False).cli("tick").output


@pytest.mark.every_database
def test_flask_migrate_proposes_nothing_about_our_tables(make_blog, monkeypatch):
    blog = make_blog()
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


def test_a_database_of_the_first_format_opens_whole_and_its_links_work(
    make_blog, database, relay, time
):
    with closing(sqlite3.connect(sa.make_url(database).database)) as stored:
        stored.executescript((STORED / "0001.sql").read_text("utf-8"))
    links = json.loads((STORED / "0001-links.json").read_text())
    blog = make_blog(create=False)
    assert blog.cli("upgrade").exit_code == 0
    assert all(blog.sql(sa.select(table)) for table in models.metadata.tables.values())
    assert {send.kind for send in blog.sends()} == {
        "confirm",
        "manage",
        "welcome",
        "post",
        "digest",
        "letter",
        "host",
        "test",
    }

    time.set("2030-01-10 09:00")
    blog.run(time, every=60, hours=2)
    assert sorted((mail.recipients[0], mail.subject) for mail in relay.mail) == [
        ("customer@example.com", "A later receipt"),
        ("daily@example.com", "Hoy en Example: 1 entrada nueva"),
        ("each@example.com", "New: Scheduled"),
    ]
    assert "each@example.com" in blog.open(links["manage"]).text
    assert "e•••@" in blog.open(links["preferences"]).text
    for name in ("confirm", "unsubscribe"):
        blog.press(links[name])
    statuses = {
        name: blog.get(f"{name}@example.com").status for name in ("pending", "each", "left", "dead")
    }
    assert statuses == {
        "pending": "confirmed",
        "each": "unsubscribed",
        "left": "unsubscribed",
        "dead": "suppressed",
    }
    assert blog.call("add", "erased@example.com", confirmed=True) is None
