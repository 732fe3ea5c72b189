"""`@subscribe.watch`: the host only saves its rows, and we send the signals."""

import asyncio
import enum
import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from flask import url_for
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, declarative_base

from flask_subscribe import ConfigError, InvalidInput, Post, clock, on_held
from flask_subscribe.mailings.watch import announcing
from flask_subscribe.store import schema


class Stage(enum.Enum):
    IDEA = 1
    DONE = 2


def define_models(db):
    def links(name):
        article_id = db.Column("article_id", db.ForeignKey("article.id"))
        return db.Table(name, article_id, db.Column("tag_name", db.ForeignKey("tag.name")))

    class Tag(db.Model):
        name = db.Column(db.String(40), primary_key=True)

    class Article(db.Model):
        id = db.Column(db.Integer, primary_key=True)
        title = db.Column(db.String(200), nullable=False)
        body = db.Column(db.Text, default="Sample words.")
        date = db.Column(db.DateTime, default=lambda: clock.now().replace(tzinfo=None))
        draft = db.Column(db.Boolean, default=False)
        views = db.Column(db.Integer, default=0)
        section_name = db.Column(db.ForeignKey("tag.name"))
        stage = db.Column(db.Enum(Stage))
        hidden_at = db.Column(db.DateTime)
        section = db.relationship(Tag, lazy="joined")
        tags = db.relationship(Tag, secondary=links("article_tags"))
        tag_query = db.relationship(Tag, secondary=links("dynamic_tags"), lazy="dynamic")

    class Note(db.Model):
        id = db.Column(db.Integer, primary_key=True)
        text = db.Column(db.String(200))

    return SimpleNamespace(Article=Article, Note=Note, Tag=Tag)


def article_as_post(article):
    topics = [tag.name for tag in (*article.tags, article.section) if tag]
    if article.draft or article.hidden_at or article.stage is Stage.IDEA or "wip" in topics:
        return None
    return Post(
        id=article.id,
        title=article.title,
        url=url_for("article", id=article.id),
        published_at=article.date,
        html=f"<p>{article.body}</p>",
        topics=topics,
    )


class Editor:
    """A blog's own code, which knows nothing of us."""

    def __init__(self, blog):
        self.blog, self.session, self.models = blog, blog.db.session, define_models(blog.db)
        blog.app.add_url_rule("/articles/<int:id>", "article", lambda id: "")
        with blog.transaction():
            blog.db.create_all()
            self.session.add_all(self.models.Tag(name=name) for name in ("atlas", "kiln", "wip"))

    def write(self, title="First light", **columns):
        with self.blog.transaction():
            self.session.add(self.models.Article(title=title, **columns))

    def article(self, id=1):
        return self.session.get(self.models.Article, id)

    def edit(self, id=1, **columns):
        with self.blog.transaction():
            article = self.article(id)
            for name, value in columns.items():
                setattr(article, name, value)

    def delete(self, id=1):
        with self.blog.transaction():
            self.session.delete(self.article(id))


# Where our tables are elsewhere, a note is written only after the host's commit.
with_either_database = pytest.mark.parametrize("blog", ["shared", "own"], indirect=True)


@pytest.fixture
def blog(request, make_blog, time, tmp_path):
    own = getattr(request, "param", "shared") == "own"
    blog = make_blog(database_url=f"sqlite:///{tmp_path}/subscribe.db" if own else None)
    blog.add()
    return blog


@pytest.fixture
def editor(blog):
    editor = Editor(blog)
    blog.subscribe.watch(editor.models.Article)(article_as_post)
    return editor


@pytest.fixture
def mailed(blog, relay):
    def subjects():
        blog.tick()
        return [mail.subject for mail in relay.mail]

    return subjects


@pytest.mark.every_database
@with_either_database
def test_an_insert_publishes_with_the_rows_id_and_defaults(editor, mailed, relay):
    editor.write()
    assert mailed() == ["First light"]
    assert "Sample words." in relay.mail[0].text
    assert "https://blog.example/articles/1" in relay.mail[0].html


@with_either_database
def test_a_rollback_publishes_nothing(blog, editor, mailed):
    with blog.app.app_context():
        editor.session.add(editor.models.Article(title="Never saved"))
        editor.session.flush()
        editor.session.rollback()
        editor.session.commit()
    assert mailed() == []


@with_either_database
def test_a_commit_that_fails_publishes_nothing(blog, editor, mailed, monkeypatch):
    def refuse(connection):
        connection.rollback()
        raise RuntimeError("The disk is full")

    with blog.app.app_context(), monkeypatch.context() as patch:
        patch.setattr(blog.db.engine.dialect, "do_commit", refuse)
        with pytest.raises(RuntimeError):
            editor.write()
    assert mailed() == []


def test_a_row_that_was_flushed_before_the_commit_is_published(blog, editor, mailed):
    with blog.transaction():
        editor.session.add(editor.models.Article(title="Flushed"))
        editor.session.flush()
    assert mailed() == ["Flushed"]


def test_a_state_that_lasted_only_until_the_next_flush_is_not_mailed(blog, editor, mailed):
    with blog.transaction():
        article = editor.models.Article(title="Secret")
        editor.session.add(article)
        editor.session.flush()
        article.draft = True
    assert mailed() == []
    assert blog.call("get_mailing", 1) is None


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
@with_either_database
def test_a_savepoint_that_is_rolled_back_takes_only_its_own_row(blog, editor, mailed):
    with blog.transaction():
        with editor.session.begin_nested():
            editor.session.add(editor.models.Article(title="Kept"))
        savepoint = editor.session.begin_nested()
        editor.session.add(editor.models.Article(title="Undone"))
        editor.session.flush()
        savepoint.rollback()
    assert mailed() == ["Kept"]


def unseen(blog, editor, days_old, **columns):
    """A row that was there before we were, or that bulk SQL made."""
    date = (clock.now() - timedelta(days=days_old)).replace(tzinfo=None)
    blog.sql(sa.insert(editor.models.Article.__table__).values(title="Old", date=date, **columns))


@with_either_database
def test_a_draft_going_live_is_a_first_publication_however_old(editor, mailed, time):
    editor.write(draft=True)
    time.advance(days=40)
    assert mailed() == []
    editor.edit(draft=False)
    assert mailed() == ["First light"]


def test_an_edit_corrects_unsent_mail_and_mails_nobody_twice(editor, mailed):
    editor.write("Frist light")
    editor.edit(title="First light")
    assert mailed() == ["First light"]
    editor.edit(title="First light, revised")
    editor.edit(views=1)
    assert mailed() == ["First light"]


@pytest.mark.parametrize("days_old", [0, 900])
@pytest.mark.parametrize("change", [{"views": 1}, {"title": "Edited"}])
def test_editing_a_row_that_we_never_saw_mails_nothing(blog, editor, mailed, days_old, change):
    unseen(blog, editor, days_old)
    editor.edit(**change)
    assert mailed() == []
    assert blog.call("get_mailing", 1) is None


@with_either_database
def test_a_draft_from_before_the_installation_is_mailed_when_it_goes_live(blog, editor, mailed):
    unseen(blog, editor, 30, draft=True)
    editor.edit(draft=False)
    assert mailed() == ["Old"]


def test_hiding_an_archived_post_and_showing_it_again_mails_nothing(blog, editor, mailed):
    unseen(blog, editor, 900)
    editor.edit(draft=True)
    editor.edit(draft=False)
    assert mailed() == []


def test_a_draft_that_bulk_sql_took_live_is_not_mailed_by_a_view(blog, editor, mailed):
    editor.write(draft=True)
    blog.sql(sa.update(editor.models.Article.__table__).values(draft=False))
    editor.edit(views=1)
    assert mailed() == []
    assert "It is not clear" in blog.call("get_mailing", 1).reason


def test_edits_to_the_archive_do_not_count_as_new_posts(blog, editor, mailed):
    for _ in range(11):
        unseen(blog, editor, 900)
    with blog.transaction():
        for id in range(1, 12):
            editor.article(id).title = "Renamed"
        editor.session.add(editor.models.Article(title="New"))
    assert mailed() == ["New"]


@pytest.mark.every_database
@pytest.mark.parametrize("draft, expected", [(True, []), (False, ["First light"])])
def test_a_view_that_overlaps_an_edit_does_not_undo_it(blog, editor, mailed, draft, expected):
    editor.write(draft=not draft)
    with blog.transaction():
        viewed = editor.article()
        editor.edit(draft=draft)
        viewed.views += 1
    assert mailed() == expected


def test_an_old_draft_that_is_published_and_then_postponed_waits(editor, mailed, time):
    editor.write(draft=True)
    time.advance(days=30)
    editor.edit(draft=False)
    editor.edit(date=time().replace(tzinfo=None) + timedelta(days=5))
    assert mailed() == []
    time.advance(days=5)
    assert mailed() == ["First light"]


def test_a_row_that_was_expunged_after_its_flush_is_not_taken_for_deleted(blog, editor, mailed):
    with blog.transaction():
        editor.session.add(editor.models.Article(title="Batched"))
        editor.session.flush()
        editor.session.expunge_all()
    assert mailed() == ["Batched"]


def test_a_changed_primary_key_mails_nobody_twice(editor, blog, mailed):
    editor.write()
    mailed()
    with blog.transaction():
        editor.article().id = 7
    editor.edit(7, title="Edited")
    assert mailed() == ["First light"]


def test_a_fault_in_the_function_keeps_the_article_and_is_reported(blog):
    editor = Editor(blog)
    blog.subscribe.watch(editor.models.Article)(lambda article: article.section.name)
    editor.write()
    assert "AttributeError" in blog.cli("status").output


@pytest.mark.parametrize("undo", [Editor.delete, lambda editor: editor.edit(draft=True)])
@with_either_database
def test_a_deletion_or_a_return_to_draft_withdraws(blog, editor, mailed, undo):
    editor.write()
    undo(editor)
    assert mailed() == []
    assert blog.call("get_mailing", 1).status == "withdrawn"


def test_going_live_a_second_time_mails_nobody_twice(editor, mailed):
    editor.write()
    mailed()
    editor.edit(draft=True)
    editor.edit(draft=False)
    assert mailed() == ["First light"]


@with_either_database
def test_a_new_row_with_a_deleted_rows_id_is_a_new_post(editor, mailed, time):
    editor.write()
    mailed()
    editor.delete()
    time.advance(hours=1)
    editor.write("Second wind", id=1, body="Quite another matter.")
    assert mailed() == ["First light", "Second wind"]


@pytest.mark.parametrize("change", ["tags", "foreign key"])
def test_a_change_to_a_relationship_alone_corrects(blog, editor, relay, change):
    follower = blog.add("follower@example.com", topics=["kiln"])
    editor.write()
    with blog.transaction():
        article = editor.article()
        if change == "tags":
            article.tags.append(editor.session.get(editor.models.Tag, "kiln"))
        else:
            assert article.section is None  # loaded, and now out of date
            article.section_name = "kiln"
    blog.tick()
    assert len(relay.to(follower)) == 1


def test_two_models_may_have_the_same_ids(blog, editor, mailed):
    @blog.subscribe.watch(editor.models.Note)
    def note_as_post(note):
        return Post(id=note.id, title=note.text, url=f"/notes/{note.id}", published_at=clock.now())

    editor.write()
    with blog.transaction():
        editor.session.add(editor.models.Note(text="A note"))
    editor.delete()
    assert mailed() == ["A note"]


def test_a_corrected_slug_that_is_the_id_mails_nobody_twice(blog, mailed):
    editor = Editor(blog)

    @blog.subscribe.watch(editor.models.Article)
    def by_slug(article):
        slug = article.title.lower()
        return Post(id=slug, title=article.title, url=f"/{slug}", published_at=article.date)

    editor.write("Frist")
    mailed()
    editor.edit(title="First")
    assert mailed() == ["Frist"]
    assert blog.call("get_mailing", "first").sent == 1


@pytest.mark.parametrize("count, expected", [(10, 10), (11, 0)])
@with_either_database
def test_more_than_ten_new_posts_in_a_transaction_are_all_held(
    blog, editor, mailed, count, expected
):
    held = []
    listening = on_held.connected_to(lambda app, post_id, reason: held.append(post_id))
    with listening, blog.transaction():
        for number in range(count):
            editor.session.add(editor.models.Article(title=f"Seed {number}"))
            editor.session.flush()
    assert len(mailed()) == expected
    assert sorted(held) == list(range(1, count - expected + 1))


def test_a_held_seed_stays_held_when_it_is_edited(blog, editor, mailed):
    with blog.transaction():
        editor.session.add_all(editor.models.Article(title=f"Seed {n}") for n in range(11))
    editor.edit(title="Edited")
    assert mailed() == []
    blog.call("release", 1)
    assert mailed() == ["Edited"]


def test_a_post_that_we_refuse_does_not_cost_the_writer_the_article(blog, editor, mailed):
    editor.write("")
    with blog.app.app_context():
        assert editor.article() is not None
    assert mailed() == []
    assert "article 1" in blog.cli("status").output
    editor.edit(title="Now it has a title")
    assert mailed() == ["Now it has a title"]
    assert "article 1" not in blog.cli("status").output


def test_the_hosts_own_commit_listeners_still_see_what_is_pending(editor):
    seen = []
    sa.event.listen(editor.session, "before_commit", lambda session: seen.extend(session.new))
    editor.write()
    assert len(seen) == 1


def test_a_session_that_the_host_made_itself_is_watched_too(blog, editor, mailed):
    with blog.app.app_context(), Session(blog.db.engine) as session:
        session.add(editor.models.Article(title="From a script"))
        session.commit()
    assert mailed() == ["From a script"]


@with_either_database
def test_a_request_publishes_too(blog, editor, mailed):
    @blog.app.post("/new")
    def new():
        editor.session.add(editor.models.Article(title="From the editor"))
        editor.session.commit()
        return "Saved"

    assert blog.client.post("/new").text == "Saved"
    assert mailed() == ["From the editor"]


def test_watch_takes_only_a_model(blog):
    with pytest.raises(ConfigError, match="SQLAlchemy model"):
        blog.subscribe.watch(article_as_post)


# Nothing that we do can fail or change the host's save


def test_a_function_that_reads_dynamic_tags(blog, editor, relay):
    follower = blog.add("follower@example.com", topics=["kiln"])

    @blog.subscribe.watch(editor.models.Article)
    def with_dynamic_tags(article):
        return replace(article_as_post(article), topics=[tag.name for tag in article.tag_query])

    with blog.transaction():
        article = editor.models.Article(title="Tagged")
        article.tag_query.append(editor.session.get(editor.models.Tag, "kiln"))
        editor.session.add(article)
    blog.tick()
    assert len(relay.to(follower)) == 1


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_a_row_that_is_edited_and_then_deleted_in_bulk_is_withdrawn(blog, editor, mailed):
    editor.write()
    with blog.transaction():
        editor.article().title = "Edited"
        editor.session.flush()
        editor.session.execute(sa.delete(editor.models.Article.__table__))
    assert blog.call("get_mailing", 1).status == "withdrawn"
    assert mailed() == []


def test_what_the_hosts_flush_listener_sets_is_saved_and_mailed(blog, editor, mailed):
    article = editor.models.Article(title="Untitled")

    @sa.event.listens_for(editor.session, "after_flush_postexec")
    def number_the_title(session, context):
        if article.title == "Untitled":
            article.title = f"Entry {article.id}"

    with blog.transaction():
        editor.session.add(article)
    assert mailed() == ["Entry 1"]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_post_whose_function_meets_an_sql_error_goes_once_that_is_mended(blog, editor, mailed):
    @blog.subscribe.watch(editor.models.Article)
    def with_a_query(article):
        editor.session.execute(sa.text("SELECT * FROM series"))
        return article_as_post(article)

    editor.write()
    assert mailed() == []
    assert '"series" does not exist' in blog.cli("status").output
    blog.sql("CREATE TABLE series (id INTEGER)")
    assert mailed() == ["First light"]


@pytest.mark.every_database
@pytest.mark.parametrize("date, status", [(datetime.max, "scheduled"), (datetime.min, "held")])  # noqa: DTZ901
def test_a_date_at_the_end_of_time(blog, editor, mailed, date, status):
    blog.app.config["SUBSCRIBE_HOLD_MINUTES"] = 5
    blog.subscribe.watch(editor.models.Article)(
        lambda article: replace(article_as_post(article), published_at=date)
    )
    editor.write()
    assert mailed() == []
    assert blog.call("get_mailing", 1).status == status


def test_what_the_function_changes_is_not_saved(blog, editor):
    @blog.subscribe.watch(editor.models.Article)
    def fill_the_cache(article):
        article.body = "From the cache"
        return article_as_post(article)

    editor.write()
    editor.edit(body="Second words.")
    assert blog.sql("SELECT body FROM article") == [("Second words.",)]


def test_a_save_while_our_tables_are_behind_is_mailed_after_the_upgrade(
    make_blog, time, relay, monkeypatch
):
    blog = make_blog()
    blog.add()
    editor = Editor(blog)
    blog.subscribe.watch(editor.models.Article)(article_as_post)
    with monkeypatch.context() as patch:
        revisions = [*schema._revisions(), "9999"]
        patch.setattr(schema, "_revisions", lambda: revisions)
        blog.app.extensions["subscribe"].schema_checked = False
        editor.write()
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["First light"]


def test_links_come_from_the_base_url_and_not_from_the_request(blog, editor, relay):
    blog.subscribe.watch(editor.models.Article)(
        lambda row: replace(article_as_post(row), url=url_for("article", id=1, _external=True))
    )
    with blog.app.test_request_context(base_url="http://127.0.0.1:8000"):
        editor.write()
    blog.tick()
    assert "https://blog.example/articles/1" in relay.mail[0].text
    assert "127.0.0.1" not in relay.mail[0].text


# Any session will do


def in_a_factory_session(blog, work):
    with blog.db.session.session_factory() as session, session.begin():
        work(session)


def on_another_engine(blog, work):
    engine = sa.create_engine(blog.db.engine.url, poolclass=sa.NullPool)
    with Session(engine) as session, session.begin():
        work(session)


def in_an_async_session(blog, work):
    async def save():
        url = blog.db.engine.url.set(drivername="sqlite+aiosqlite")
        engine = create_async_engine(url, poolclass=sa.NullPool)
        async with AsyncSession(engine) as session, session.begin():
            await session.run_sync(work)

    # In a thread, since the browser's tests leave an event loop running in this one.
    with ThreadPoolExecutor() as pool:
        pool.submit(copy_context().run, asyncio.run, save()).result()


def under_an_open_savepoint(blog, work):
    with blog.db.session.begin():
        blog.db.session.begin_nested()
        work(blog.db.session)


SESSIONS = [in_a_factory_session, on_another_engine, in_an_async_session, under_an_open_savepoint]


@pytest.mark.parametrize("save", SESSIONS)
@with_either_database
def test_a_save_in_any_session_is_announced_at_once(blog, editor, save):
    article = editor.models.Article
    with blog.app.app_context():
        save(blog, lambda session: session.add(article(title="Saved")))
    assert blog.call("get_mailing", 1).status == "scheduled"
    with blog.app.app_context():
        save(blog, lambda session: setattr(session.get(article, 1), "draft", True))
    assert blog.call("get_mailing", 1).status == "withdrawn"


def test_a_save_with_no_app_context_is_announced_by_the_next_tick(editor, mailed, database):
    with Session(sa.create_engine(database, poolclass=sa.NullPool)) as session, session.begin():
        session.add(editor.models.Article(title="From a script"))
    assert mailed() == ["From a script"]


@with_either_database
def test_a_plain_model_in_a_database_of_its_own(blog, mailed, tmp_path):
    class Entry(declarative_base()):
        __tablename__ = "entry"
        id = sa.Column(sa.Uuid, primary_key=True, default=uuid.uuid4)
        title = sa.Column(sa.Text)

    engine = sa.create_engine(f"sqlite:///{tmp_path}/entries.sqlite", poolclass=sa.NullPool)
    Entry.metadata.create_all(engine)
    blog.subscribe.watch(Entry)(lambda entry: Post(entry.id, entry.title, "/", clock.now()))
    with blog.app.app_context(), Session(engine) as session:
        session.add_all([Entry(title="Kept"), Entry(title="Removed")])
        session.commit()
        session.execute(sa.delete(Entry).filter_by(title="Removed"))
        session.commit()
    assert mailed() == ["Kept"]


# The committed row is the truth


@contextmanager
def crash_after_commit(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(announcing, "take_up", lambda *_: None)
        yield


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ({"draft": True}, {"draft": False}, ["Old"]),
        ({"stage": Stage.IDEA}, {"stage": Stage.DONE}, ["Old"]),
        ({"hidden_at": datetime(2020, 1, 1, tzinfo=UTC)}, {"hidden_at": None}, ["Old"]),
        ({"section_name": "wip"}, {"section_name": "kiln"}, ["Old"]),
        ({}, {"body": "Other words. " * 4_000}, []),
    ],
)
def test_a_tick_tells_a_draft_from_the_archive_after_a_crash(
    blog, editor, mailed, monkeypatch, old, new, expected
):
    unseen(blog, editor, 30, **old)
    with crash_after_commit(monkeypatch):
        editor.edit(**new)
        editor.edit(views=1)
    assert mailed() == expected


def test_an_old_row_whose_draft_tag_is_taken_off_is_mailed(blog, editor, mailed):
    unseen(blog, editor, 30)
    blog.sql("INSERT INTO article_tags VALUES (1, 'wip')")
    with blog.transaction():
        article = editor.article()
        article.tags.clear()
    assert mailed() == ["Old"]


def test_deleting_a_row_withdraws_a_post_that_the_host_had_announced_itself(blog, editor, mailed):
    unseen(blog, editor, 0)
    blog.publish(1)
    editor.delete()
    assert mailed() == []


@pytest.mark.parametrize(
    "sql, expected",
    [
        ("UPDATE article SET draft = true", []),
        ("DELETE FROM article", []),
        ("UPDATE article SET date = '2031-01-01 00:00:00.000000'", []),
        ("UPDATE article SET title = 'Corrected'", ["Corrected"]),
    ],
)
@with_either_database
def test_a_row_is_read_once_more_before_its_release(blog, editor, mailed, time, sql, expected):
    blog.app.config["SUBSCRIBE_HOLD_MINUTES"] = 5
    editor.write()
    blog.sql(sql)
    time.advance(minutes=5)
    assert mailed() == expected


def test_a_post_waits_while_its_row_cannot_be_read(blog, editor, mailed, time):
    editor.write()
    blog.subscribe.watch(editor.models.Article)(lambda article: 1 / 0)
    assert mailed() == []
    assert "ZeroDivisionError" in blog.cli("status").output
    blog.subscribe.watch(editor.models.Article)(article_as_post)
    time.advance(minutes=1)
    assert mailed() == ["First light"]


def test_a_post_whose_date_is_always_now_is_not_put_off_for_ever(blog, editor, mailed, time):
    blog.app.config["SUBSCRIBE_HOLD_MINUTES"] = 5
    blog.subscribe.watch(editor.models.Article)(
        lambda article: replace(article_as_post(article), published_at=clock.now())
    )
    editor.write()
    time.advance(minutes=5)
    assert mailed() == ["First light"]


def test_rows_of_two_models_with_one_id_are_told_apart(blog, editor, mailed):
    blog.subscribe.watch(editor.models.Note)(
        lambda note: Post(note.id, note.text, f"/notes/{note.id}", clock.now())
    )
    editor.write()
    with blog.transaction():
        note = editor.models.Note(text="A note")
        editor.session.add(note)
        editor.session.commit()
        assert blog.subscribe.cancel(note).status == "cancelled"
        assert blog.subscribe.get_mailing(editor.article()).status == "scheduled"
        assert blog.subscribe.get_mailing(editor.models.Note()) is None
        with pytest.raises(InvalidInput, match="article and note have the id 1"):
            blog.subscribe.cancel(1)
    assert mailed() == ["First light"]


def test_a_double_click_on_publish_mails_once(blog, editor, mailed):
    editor.write()
    editor.write()
    assert "title and mostly the text" in blog.call("get_mailing", 2).reason
    assert mailed() == ["First light"]


@pytest.mark.every_database
def test_saves_from_several_sessions_never_fail_mail_a_draft_or_miss_a_post(
    blog, editor, mailed, time, monkeypatch
):
    """Each round's saves run at once, one in a thread, and some of them crash after the commit."""
    article, chance = editor.models.Article, random.Random(25)
    take_up, crashing = announcing.take_up, threading.local()
    monkeypatch.setattr(
        announcing, "take_up", lambda *args: getattr(crashing, "now", False) or take_up(*args)
    )

    def tag(session, row):
        row.tags = [session.get(editor.models.Tag, "atlas")]

    changes = [
        lambda session, row: setattr(row, "draft", True),
        lambda session, row: setattr(row, "draft", False),
        lambda session, row: setattr(row, "body", "Edited words."),
        lambda session, row: setattr(row, "views", article.views + 1),
        tag,
    ]

    def save(id, in_session, change, crashes):
        crashing.now = crashes
        with blog.app.app_context():
            in_session(blog, lambda session: change(session, session.get(article, id)))

    def in_the_apps_session(blog, work):
        work(blog.db.session)
        blog.db.session.commit()

    sessions = [in_the_apps_session, in_a_factory_session, on_another_engine]
    expected = []
    with ThreadPoolExecutor(3) as pool:
        for id in range(1, 13):
            editor.write(f"Number {id}", id=id, draft=chance.random() < 0.5)
            for _ in range(2):
                saves = [
                    pool.submit(save, id, chance.choice(sessions), change, chance.random() < 0.2)
                    for change in chance.sample(changes, 3)
                ]
                assert [each.exception() for each in saves] == [None] * 3
            if chance.random() < 0.2:
                editor.delete(id)
            if blog.sql("SELECT 1 FROM article WHERE id = :id AND NOT draft", id=id):
                expected.append(f"Number {id}")
            assert mailed() == expected
    assert 0 < len(expected) < 12
