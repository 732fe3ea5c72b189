"""`watch` with the keys, types, inheritance and sessions that real blogs have."""

import enum
import json
import uuid
from datetime import timedelta

import pytest
import sqlalchemy as sa
from flask import Flask
from sqlalchemy import orm
from support.blog import SETTINGS

from flask_subscribe import Post, Subscribe, clock


class Stage(enum.Enum):
    IDEA = "idea"
    DONE = "done"


class StoredStage(sa.TypeDecorator):
    impl, cache_ok = sa.String(9), True

    def process_bind_param(self, value, dialect):
        return value and value.value

    def process_result_value(self, value, dialect):
        return value and Stage(value)


class BinaryUuid(sa.TypeDecorator):
    impl, cache_ok = sa.BINARY(16), True

    def process_bind_param(self, value, dialect):
        return value and value.bytes

    def process_result_value(self, value, dialect):
        return value and uuid.UUID(bytes=value)


def common_columns():
    return {
        "id": sa.Column(sa.Integer, primary_key=True),
        "title": sa.Column(sa.String(99), default="One"),
        "date": sa.Column(sa.DateTime, default=lambda: clock.now().replace(tzinfo=None)),
    }


def model(blog, name="Article", base=None, **columns):
    made = type(name, (base or blog.db.Model,), columns if base else common_columns() | columns)
    with blog.transaction():
        blog.db.create_all()
    blog.add()
    return made


def as_post(row):
    return Post(str(row.id), row.title, "/article", row.date)


def add(blog, row):
    with blog.transaction():
        blog.db.session.add(row)


def edit(blog, model, **values):
    with blog.transaction():
        row = blog.db.session.get(model, 1, execution_options={"deleted_too": True})
        for name, value in values.items():
            setattr(row, name, value)


def mailed(blog, relay):
    blog.tick()
    return [mail.subject for mail in relay.mail]


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        (sa.Uuid, uuid.UUID(int=7)),
        (BinaryUuid, uuid.UUID(int=7)),
        (sa.LargeBinary(2), b"\0\xff"),
        (sa.Date, clock.now().date()),
        (sa.String(9), "a b"),
    ],
)
def test_any_primary_key(blog, relay, kind, key):
    article = model(blog, id=sa.Column(kind, primary_key=True))
    blog.subscribe.watch(article)(as_post)
    add(blog, article(id=key))
    assert mailed(blog, relay) == ["One"]


@pytest.mark.parametrize("inheritance", ["joined", "single", "concrete"])
def test_a_subclass(blog, relay, inheritance):
    by_kind = {"polymorphic_on": "kind", "polymorphic_identity": "article"}
    mapping = {} if inheritance == "concrete" else by_kind
    base = type(
        "Article",
        (blog.db.Model,),
        {**common_columns(), "kind": sa.Column(sa.String(9)), "__mapper_args__": mapping},
    )
    own = {"hidden": sa.Column(sa.Boolean), "__mapper_args__": {"polymorphic_identity": "essay"}}
    if inheritance == "joined":
        own["id"] = sa.Column(sa.ForeignKey("article.id"), primary_key=True)
    if inheritance == "concrete":
        own |= {**common_columns(), "__mapper_args__": {"concrete": True}}
    essay = model(blog, "Essay", base, **own)
    blog.subscribe.watch(essay)(lambda row: None if row.hidden else as_post(row))
    add(blog, essay(hidden=True))
    edit(blog, essay, hidden=False)
    assert mailed(blog, relay) == ["One"]


LONG = "word " * 4_000


@pytest.mark.parametrize(
    ("kind", "draft", "live", "is_live"),
    [
        (StoredStage, Stage.IDEA, Stage.DONE, lambda row: row.state is Stage.DONE),
        (sa.JSON, [LONG, True], [LONG, False], lambda row: not row.state[1]),
        (sa.Text, LONG + "draft", LONG, lambda row: "draft" not in row.state),
        (sa.Boolean, False, True, lambda row: type(row).query.filter_by(state=True).count()),
    ],
    ids=["a type of its own", "long JSON", "long text", "a query"],
)
def test_any_way_to_tell_a_draft(blog, relay, kind, draft, live, is_live):
    article = model(blog, state=sa.Column(kind))
    blog.subscribe.watch(article)(lambda row: as_post(row) if is_live(row) else None)
    add(blog, article(state=draft))
    edit(blog, article, state=live)
    assert mailed(blog, relay) == ["One"]


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        (sa.Interval, timedelta(1), timedelta(2)),
        (sa.PickleType, {1}, {2}),
        (sa.Text, json.dumps([LONG]), "[]"),
    ],
    ids=["an interval", "a pickle", "JSON that is cut"],
)
def test_an_old_value_that_a_note_cannot_keep_mails_no_earlier_post(blog, relay, kind, old, new):
    article = model(blog, extra=sa.Column(kind))
    add(blog, article(extra=old))

    @blog.subscribe.watch(article)
    def parsing(row):
        if isinstance(row.extra, str):
            json.loads(row.extra)
        return as_post(row)

    edit(blog, article, extra=new)
    assert mailed(blog, relay) == []


def test_a_row_that_a_filter_hid_for_a_while(blog, relay):
    article = model(blog, deleted=sa.Column(sa.Boolean, default=False))

    @sa.event.listens_for(blog.db.session, "do_orm_execute")
    def hide(execution):
        if execution.is_select and not execution.execution_options.get("deleted_too"):
            criteria = orm.with_loader_criteria(article, ~article.deleted)
            execution.statement = execution.statement.options(criteria)

    blog.subscribe.watch(article)(as_post)
    add(blog, article())
    edit(blog, article, deleted=True)
    assert blog.call("get_mailing", 1).status == "withdrawn"
    edit(blog, article, deleted=False)
    assert mailed(blog, relay) == ["One"]


def test_a_function_that_queries_and_commits_with_one_connection(make_blog, relay, time):
    pool = {"pool_size": 1, "max_overflow": 0, "pool_timeout": 1}
    blog = make_blog({"SQLALCHEMY_ENGINE_OPTIONS": pool})
    article = model(blog, reads=sa.Column(sa.Integer, default=0))

    @blog.subscribe.watch(article)
    def counting(row):
        row.reads += article.query.count()
        blog.db.session.add(row)
        blog.db.session.commit()
        return as_post(row)

    add(blog, article())
    assert (mailed(blog, relay), blog.sql("SELECT reads FROM article")) == (["One"], [(0,)])


def test_the_hosts_teardown_does_not_close_the_session_that_its_view_uses(tmp_path, relay):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/host.sqlite", poolclass=sa.NullPool)
    session = orm.scoped_session(orm.sessionmaker(engine))
    article = type("Article", (orm.declarative_base(),), {"__tablename__": "a", **common_columns()})
    article.metadata.create_all(engine)
    app = Flask("host")
    app.config.update(SETTINGS, SUBSCRIBE_SMTP_URL=relay.url, SUBSCRIBE_DATABASE_URL="sqlite://")
    app.teardown_appcontext(lambda _error: session.remove())
    subscribe = Subscribe(app)
    subscribe.watch(article)(as_post)

    @app.post("/new")
    def new():
        session.add(row := article())
        session.commit()
        return f"{row.id} {subscribe.get_mailing(row).status}"

    assert app.test_client().post("/new").text == "1 scheduled"
