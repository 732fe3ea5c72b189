"""Our side, through the public API and the commands. Each function runs in a process of its own."""

import multiprocessing
import random
import secrets
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from jinja2 import DictLoader

from flask_subscribe import Attachment, Post, Subscribe, Topic, clock, on_published, on_sent

from . import workload as w

TOPICS = [f"topic{number}" for number in range(40)]
MEMBERS = 100
NAMED = {"post_subject": "{{name|Friend}}: {{title}}", "post_intro": "Hello {{name|friend}},"}
RECEIPT = """{% extends "subscribe/email/layout.mjml" %}{% block content %}
<mj-text><h1>Thank you, {{ name }}</h1>
{% if coupon %}<p>Your coupon is <b>{{ coupon }}</b>.</p>{% endif %}
<ul>{% for item in items %}<li>{{ item.title }}: {{ item.price }}</li>{% endfor %}</ul>
PROSE</mj-text><mj-button href="{{ link }}">See order {{ order }}</mj-button>{% endblock %}
""".replace("PROSE", w.HTML[: w.HTML.index("<p", 17_000)])  # 25 KB with the layout
ADMIN_PAGES = (
    *("", "/mailings", "/mailings/1", "/letters/new", "/subscribers", "/subscribers?text=nobody"),
    *("/subscribers/1", "/settings", "/import"),
)


class Blog:
    def __init__(self, database, port=1, **settings):
        self.app = app = Flask(__name__)
        app.config.update(
            SECRET_KEY="benchmark",
            SQLALCHEMY_DATABASE_URI=database,
            SUBSCRIBE_BASE_URL="https://blog.example",
            SUBSCRIBE_FROM=w.SENDER,
            SUBSCRIBE_SMTP_URL=f"smtp://127.0.0.1:{port}",
            SUBSCRIBE_BUDGET="unlimited",
            SUBSCRIBE_CONNECTIONS=10,
            SUBSCRIBE_RUNNER="manual",
        )
        app.config.update({f"SUBSCRIBE_{name.upper()}": value for name, value in settings.items()})
        app.jinja_loader = DictLoader({"receipt.mjml": RECEIPT})
        self.db = SQLAlchemy(app)
        self.subscribe = subscribe = Subscribe(app)
        subscribe.admin_guard(lambda: True)
        subscribe.topics_loader(lambda: [Topic(key, key) for key in TOPICS])
        app.app_context().push()

    def run(self, *arguments):
        result = self.app.test_cli_runner().invoke(
            args=["subscribe", *arguments], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output

    def tick_in(self, processes):
        """The others are forked, as the peer's are, and help until this one's tick has ended."""
        ended = multiprocessing.Event()

        def help_out():
            self.db.engine.dispose(close=False)
            while not ended.wait(0.01):
                self.run("tick")

        fork = multiprocessing.get_context("fork").Process
        others = [fork(target=help_out) for _ in range(processes - 1)]
        for other in others:
            other.start()
        self.run("tick")
        ended.set()
        for other in others:
            other.join()

    def announce(self, id, topics=(), **more):
        title, url = f"{w.SUBJECT} {id}", f"/posts/{id}"
        post = Post(id, title, url, clock.now(), html=w.HTML, topics=topics, **more)
        on_published.send(self.app, post=post)

    def make_members(self, count, every=1):
        for number in range(count):
            self.subscribe.update(f"reader{number * every}@example.com", groups=["members"])
        self.db.session.commit()


def _median(action, times):
    spans = []
    for number in range(times + 1):
        began = time.perf_counter()
        action(number)
        spans.append(time.perf_counter() - began)
    return statistics.median(spans[1:])


def move_in(database, count, digests=False, cadence=None):
    blog, result = Blog(database), {}
    blog.run("upgrade")
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write(
            "email,name,status,created_at" + ",cadence,topics" * bool(digests or cadence) + "\n"
        )
        chance = random.Random(1)
        for number, (address, _) in enumerate(w.readers(count)):
            choices = f",weekly,{'|'.join(chance.sample(TOPICS, 7))}" * digests
            choices = f",{cadence}," if cadence else choices
            joined = datetime.fromtimestamp(1.6e9 + chance.randrange(10**8), UTC).isoformat()
            file.write(f"{address},{w.name(number)},active,{joined}{choices}\n")
        file.flush()
        with w.timed(result):
            blog.run("import", file.name)
    return result


def opt_outs(database, count):
    """An import that unsubscribes readers who are here."""
    blog, result = Blog(database), {}
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        print(*(address for address, _ in w.readers(count)), sep="\n", file=file, flush=True)
        with w.timed(result):
            blog.run("import", file.name, "--status", "unsubscribed")
    return result


def bare_insert(database, count):
    """The driver's executemany of the rows that an import writes, into the same table."""
    blog, result, now = Blog(database), {}, datetime.now(UTC)
    blog.run("upgrade")
    rows = [(address, secrets.token_hex(16), now, now) for address, _ in w.readers(count)]
    connection = blog.db.engine.raw_connection()
    with w.timed(result):
        connection.cursor().executemany(
            "INSERT INTO subscribe_subscribers (email, secret, created_at, confirmed_at, status,"
            " cadence, topics, revision, source) VALUES (%s, %s, %s, %s, 'confirmed', 'each', '', 0,"
            " 'imported from a file (list.csv)')",
            rows,
        )
        connection.commit()
    return result


def post(database, port, processes=1, named=False, tls=False, teaser=False, **settings):
    """From the host's signal to the last outcome: the fan-out and the rendering are included."""
    told = []
    if named:
        settings["words"] = NAMED
        on_sent.connect(lambda app, send: told.append(send.id), weak=False)
    if tls:
        settings["smtp_url"] = f"smtps://127.0.0.1:{port}"
    if "provider_url" in settings:
        settings["smtp_url"] = None
    blog, result = Blog(database, port, **settings), {}
    audience = {"groups": ["members"], "teaser": w.HTML[:2000]} if teaser else {}
    if teaser:
        blog.make_members(MEMBERS)
    blog.run("tick")  # which loads our modules
    with w.timed(result):
        blog.announce(1, **audience)
        blog.db.session.commit()
        blog.tick_in(processes)
    assert told or not named
    return result


def transactional(database, port, count, processes=1, **settings):
    """Sending alone, as for the peers. The receipts differ in their text and in their shape."""
    blog, result, chance = Blog(database, port, **settings), {}, random.Random(1)
    blog.run("tick")  # which loads our modules
    for number, (address, link) in enumerate(w.readers(count)):
        items = [
            {"title": f"Sample item {chance.randrange(999)}", "price": f"€{chance.randrange(99)}"}
            for _ in range(chance.randint(1, 5))
        ]
        coupon = chance.choice([None, f"SAMPLE-{number}"])
        variables = {"name": w.name(number), "link": link, "order": number}
        variables |= {"items": items, "coupon": coupon}
        blog.subscribe.send_email(address, "receipt.mjml", f"Your order {number}", variables)
    blog.db.session.commit()
    with w.timed(result):
        blog.tick_in(processes)
    return result


def digest(database, port, processes=1, own_template=False, **settings):
    """One post in each of 40 topics, of which each reader follows their own 7."""
    blog, result = Blog(database, port, **settings), {}
    if own_template:
        name = "subscribe/email/entry.mjml"
        blog.app.jinja_loader.mapping[name] = f'{{% extends "{name}" %}}'
    for number, topic in enumerate(TOPICS):
        blog.announce(number, [topic])
    blog.db.session.commit()
    blog.run("tick")
    clock.now = lambda: datetime.now(UTC) + timedelta(days=7)
    with w.timed(result):
        blog.tick_in(processes)
    return result


def members_post(database, port, count):
    """From the signal to the last email, for a few members who are spread through the list."""
    blog, result = Blog(database, port), {}
    blog.make_members(MEMBERS, every=count // MEMBERS)
    blog.run("tick")
    with w.timed(result):
        blog.announce("for members", groups=["members"])
        blog.db.session.commit()
        blog.run("tick")
    return result


def attachments(database, port, count, size):
    blog, result, file = Blog(database, port), {}, Attachment("a.pdf", random.randbytes(size))
    blog.run("tick")
    with w.timed(result, "queueing"):
        for address, _ in w.readers(count):
            blog.subscribe.send_email(address, subject="A file", text="Here", attachments=[file])
        blog.db.session.commit()
    with w.timed(result):
        blog.run("tick")
    return result


def publish(database, **settings):
    blog = Blog(database, **settings)
    blog.announce(1)
    blog.db.session.commit()


def worker(database, port, **settings):
    Blog(database, port, **settings).run("worker")


def host_writes(database):
    """A host that writes twenty times a second, with SQLite's defaults, until a mailing ends."""
    engine, waits, failures = sa.create_engine(database), [], 0
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE comments (text)")
    print("ready", flush=True)
    while True:
        began = time.perf_counter()
        try:
            with engine.begin() as connection:
                connection.exec_driver_sql("INSERT INTO comments VALUES ('A comment')")
                last = connection.exec_driver_sql(
                    "SELECT status FROM subscribe_sends ORDER BY id DESC LIMIT 1"
                ).scalar()
        except sa.exc.OperationalError:
            failures, last = failures + 1, None
        waits.append(time.perf_counter() - began)
        if last == "sent":
            return {"writes": len(waits), "failures": failures, "longest": max(waits)}
        time.sleep(0.05)


def at_rest(database):
    """Median seconds of an idle tick, of publishing, and of each admin page."""
    blog = Blog(database)
    blog.run("upgrade")
    client = blog.app.test_client()

    def publish_and_undo(number):
        blog.announce(f"timed-{number}")
        blog.db.session.rollback()

    def visit(path):
        assert client.get(f"/subscribe/admin{path}").status_code in (200, 404)

    return {
        "idle": _median(lambda _: blog.run("tick"), 30),
        "publish": _median(publish_and_undo, 100),
        "pages": {
            path or "/": _median(lambda _, path=path: visit(path), 5) for path in ADMIN_PAGES
        },
    }


def idle_reads(database):
    """How many rows of the two large tables an idle tick reads, its clean-up included."""
    blog = Blog(database)
    blog.run("tick")

    def rows_read():
        blog.db.session.close()
        blog.db.engine.dispose()  # a backend reports its counts when it ends
        time.sleep(1)
        names = "('subscribe_sends', 'subscribe_subscribers')"
        scans = f"SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname IN {names}"
        probes = f"SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname IN {names}"
        return int(blog.db.session.scalar(sa.text(f"SELECT ({scans}) + ({probes})")))

    before = rows_read()
    clock.now = lambda: datetime.now(UTC) + timedelta(minutes=2)
    blog.run("tick")
    return {"rows": rows_read() - before}


if __name__ == "__main__":
    w.serve(globals())
