"""Migrations: ours, and the host's."""

import re
import shutil
from pathlib import Path

import flask_migrate
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from flask_migrate import Migrate

from flask_subscribe import SchemaError
from flask_subscribe.store import schema, tables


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
        for name in tables.metadata.tables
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
            assert compare_metadata(context, tables.metadata) == []
        migrated = describe(engine)
        blog.db.drop_all()
        tables.metadata.create_all(engine)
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
        'revision, down_revision = "next", "0002"\ndef upgrade(op): pass'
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
