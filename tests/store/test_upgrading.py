"""Databases that earlier releases wrote open whole, and their links keep working."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from support.admin import Owner
from support.blog import TESTS

from flask_subscribe import clock
from flask_subscribe.outbox import late_reports
from flask_subscribe.store import schema, session, tables
from flask_subscribe.subscribers import lifecycle

STORED = TESTS / "stored"
UNSUBSCRIBE_EACH1 = "/subscribe/unsubscribe/2.w3z4atDKgPky51dqaHEhxkTIx05I9NVVm_SWqt7zicI"

pytestmark = pytest.mark.every_database


@pytest.fixture
def stored_blog(make_blog, database, tmp_path, monkeypatch, time):
    """Makes a blog whose database has the format and the rows of a stored file."""

    def make_schema(connection, revision):
        folder = tmp_path / "earlier"
        folder.mkdir()
        for migration in schema.MIGRATIONS.glob("0*.py"):
            if migration.name[:4] <= revision:
                shutil.copy(migration, folder)
        with monkeypatch.context() as patch:
            patch.setattr(schema, "MIGRATIONS", folder)
            schema.upgrade_on(connection)

    def make(name):
        url = sa.make_url(database)
        file = url.database if url.drivername == "sqlite" else tmp_path / "stored.sqlite"
        with closing(sqlite3.connect(file)) as stored:
            stored.executescript((STORED / name).read_text("utf-8"))
        if url.drivername != "sqlite":
            with connected(f"sqlite:///{file}") as source, connected(url) as target:
                make_schema(target, name[:4])
                copy_rows(source, target)
        return make_blog(create=False)

    return make


def connected(url):
    return sa.create_engine(url, poolclass=sa.NullPool).begin()


def copy_rows(source, target):
    for name in set(sa.inspect(source).get_table_names()) - {schema.VERSION_TABLE}:
        rows = source.execute(sa.Table(name, sa.MetaData(), autoload_with=source).select())
        table = sa.Table(name, sa.MetaData(), autoload_with=target)
        target.execute(table.delete())  # what the migrations themselves wrote
        for row in rows.mappings():
            target.execute(table.insert(), {key: in_utc(value) for key, value in row.items()})
        if target.dialect.name == "postgresql" and "id" in table.c:
            sequence = sa.func.pg_get_serial_sequence(name, "id")
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))


def in_utc(value):
    return clock.as_utc(value) if hasattr(value, "tzinfo") else value


def test_every_kind_of_row_opens_and_the_links_work(stored_blog, relay, time):
    blog = stored_blog("0001.sql")
    links = json.loads((STORED / "0001-links.json").read_text())
    assert blog.cli("upgrade").exit_code == 0
    empty = [table for table in tables.metadata.tables.values() if not blog.sql(sa.select(table))]
    not_in_format_1 = {tables.watched, tables.sources, tables.former_links, tables.daily_counts}
    not_in_format_1 |= {tables.memberships, tables.attachments, tables.categories, tables.clicks}
    assert set(empty) == not_in_format_1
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
    assert "The relay is paused: 554 Down (at connect)" in blog.cli("status").output
    blog.run(time, every=60, hours=2)
    assert sorted((mail.recipients[0], mail.subject) for mail in relay.mail) == [
        ("customer@example.com", "A later receipt"),
        ("daily@example.com", "Tu resumen diario de Example: 1 entrada nueva"),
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


@pytest.fixture
def half_sent(stored_blog, time):
    """The post `half` has reached each0 and each1. `withdrawn` and `cancelled` have reached each0.

    A paused digest of `first` waits for daily1, and `second` has merged into it.
    """
    time.set("2030-01-11 10:00")
    return stored_blog("0001-half-sent.sql")


def received(relay):
    posts = ((m.recipients[0], set(re.findall(r"/posts/(\w+)", m.text))) for m in relay.mail)
    return sorted((address.partition("@")[0], *sorted(ids)) for address, ids in posts)


def test_a_half_sent_mailing_finishes_with_no_repeat(half_sent, relay):
    assert "older version" in half_sent.cli("tick").output
    assert half_sent.cli("upgrade").exit_code == 0
    half_sent.tick()
    assert received(relay) == [("each2", "half"), ("each3", "half")]
    assert half_sent.get("overtaken@example.com").status == "unsubscribed"
    assert half_sent.press(UNSUBSCRIBE_EACH1).status_code == 200
    assert half_sent.get("each1@example.com").status == "unsubscribed"


def test_stopped_mail_resumes_as_it_would_have(half_sent, relay, time):
    blog = half_sent
    blog.cli("upgrade")
    reasons = [send.cancel_reason for send in blog.sends(status="cancelled")]
    assert reasons == ["withdrawn"] * 2 + ["unwanted"] + ["by_admin"] * 3
    blog.tick()
    relay.accepted.clear()
    Owner(blog).post("/mailings/2", action="cancel")
    for post in ("withdrawn", "cancelled"):
        blog.publish(post, published_at=time() - timedelta(hours=1))
    blog.tick()
    assert received(relay) == [("daily1", "second"), ("each1", "withdrawn"), ("each2", "withdrawn")]


def test_the_installation_is_dated_by_the_oldest_rows(half_sent, relay, time):
    blog = half_sent
    blog.cli("upgrade")
    for days in (2, 4):
        blog.publish(f"days{days}", published_at=time() - timedelta(days=days))
    blog.tick()
    assert {post for _, post in received(relay)} == {"half", "days2"}


def test_an_interrupted_upgrade_can_be_run_again(half_sent, relay):
    def interrupt(connection, cursor, statement, *_):
        if "FROM subscribe_optouts" in statement:
            raise ConnectionError

    with half_sent.app.app_context():
        engine = half_sent.db.engine
    sa.event.listen(engine, "before_cursor_execute", interrupt)
    assert half_sent.cli("upgrade").exit_code == 1
    sa.event.remove(engine, "before_cursor_execute", interrupt)
    assert half_sent.cli("upgrade").exit_code == 0
    half_sent.tick()
    assert received(relay) == [("each2", "half"), ("each3", "half")]


@pytest.fixture
def second_format(stored_blog, time):
    """It has cursors, ranges, lists of ids, catch-ups, and sends that are `away` and `merged`."""
    time.set("2030-01-11 10:00")
    return stored_blog("0002.sql")


# What 0.2.0 goes on to send each reader from that database, up to the first watched post.
EVERYTHING = "fanning first half letter paused second third"
OWED = {
    "away": "half letter paused second third",
    "daily0": "fanning half letter paused second third",
    "daily1": EVERYTHING,
    "each0": "fanning letter paused",
    "each1": "fanning half letter paused second third",
    "each2": "fanning",
    "failed": EVERYTHING,
    "kiln": "letter second",
    "last": EVERYTHING,
    "moved": "fanning half letter paused second third",
    "quiet": "letter",
    "resting": "first second",
    "switched": "fanning half letter paused second third",
    "undo": "fanning half letter paused second third",
    "undoweekly": EVERYTHING,
    "weekly": EVERYTHING,
}


def play_out(blog, relay, time):
    for name in ("undo", "undoweekly"):
        with blog.app.app_context(), session.transaction():
            assert lifecycle.undo(f"{name}@example.com")
    for post in ("watched1", "watched2"):
        blog.withdraw(post)
    blog.call("resume", "paused")
    blog.cli("mailings", "--resume", 2)
    blog.cli("retry")
    blog.run(time, every=4 * 24 * 60, days=12)
    found = {}
    for name, *posts in received(relay):
        found[name] = sorted([*found.get(name, []), *posts])
    return {name: " ".join(posts) for name, posts in found.items()}


def test_every_reader_is_owed_exactly_what_they_were(second_format, relay, time):
    assert second_format.cli("upgrade").exit_code == 0
    posts = ("withdrawn", "cancelled", "paused", "held", "approved", "watched1")
    statuses = [second_format.call("get_mailing", post).status for post in posts]
    assert statuses == ["withdrawn", "cancelled", "paused", "held", "paused", "scheduled"]
    assert play_out(second_format, relay, time) == OWED


def test_a_digest_that_was_just_sent_can_be_sent_again(second_format, relay):
    blog = second_format
    blog.cli("upgrade")
    (digest,) = blog.sends(recipient="daily0@example.com", kind="digest", status="sent")
    with blog.app.app_context(), session.transaction():
        late_reports.requeue_dropped(digest.id, digest.recipient, "Over the quota")
    blog.cli("mailings", "--resume", digest.mailing_id)
    blog.tick()
    assert ("daily0", "first") in received(relay)


def test_the_third_upgrade_can_be_interrupted_too(second_format, relay, time):
    def interrupt(connection, cursor, statement, *_):
        if at in statement:
            raise ConnectionError

    with second_format.app.app_context():
        engine = second_format.db.engine
    sa.event.listen(engine, "before_cursor_execute", interrupt)
    for at in ("INSERT INTO subscribe_facts", "DROP COLUMN post_ids"):
        assert second_format.cli("upgrade").exit_code == 1, at
    sa.event.remove(engine, "before_cursor_execute", interrupt)
    assert second_format.cli("upgrade").exit_code == 0
    assert play_out(second_format, relay, time) == OWED


def test_past_results_links_and_watched_rows_carry_over(second_format, relay, time):
    blog, links = second_format, json.loads((STORED / "0002-links.json").read_text())

    class Article(blog.db.Model):
        id = sa.Column(sa.Integer, primary_key=True)

    blog.subscribe.watch(Article)(lambda row: blog.post("watched1", title="Read again"))
    blog.cli("upgrade")
    with blog.transaction():
        blog.db.create_all()
    blog.sql("INSERT INTO article VALUES (1)")

    first, second = (blog.call("get_mailing", post) for post in ("first", "second"))
    assert (first.sent, first.bounced, first.total - first.waiting - first.failed) == (8, 1, 8)
    # Of the seven for whom it had been merged, one has had it and one has left.
    assert (second.sent, second.total) == (0, 15)

    blog.press(links["confirm"])
    assert "e•••@" in blog.open(links["preferences"]).text
    for name in ("unsubscribe", "before_the_move"):
        blog.press(links[name])
    statuses = [blog.get(f"{name}@example.com").status for name in ("pending", "each0", "moved")]
    assert statuses == ["confirmed", "unsubscribed", "unsubscribed"]
    assert blog.call("add", "mover@example.com", confirmed=True) is None

    blog.run(time, every=4 * 24 * 60, days=4)
    assert "Read again" in [mail.subject for mail in relay.to("each1@example.com")]
    assert blog.call("get_mailing", "watched2").status == "withdrawn"
