"""A host app, and short ways to do what hosts and readers do."""

import asyncio
import itertools
import os
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import sqlalchemy as sa
from flask import Flask, render_template_string
from flask_sqlalchemy import SQLAlchemy

from flask_subscribe import Post, Subscribe, Topic, clock, on_published, on_unpublished
from flask_subscribe.delivery.tick_run import TickRun
from flask_subscribe.jobs.tick import tick
from flask_subscribe.store.tables import sends, subscribers

TESTS = Path(__file__).resolve().parents[1]
TOPICS = [Topic("atlas", "Atlas", group="Projects"), Topic("kiln", "Kiln", group="Projects")]
SETTINGS = {
    "SECRET_KEY": "test",
    "SUBSCRIBE_BASE_URL": "https://blog.example",
    "SUBSCRIBE_FROM": "Example <news@blog.example>",
    "SUBSCRIBE_BUDGET": "unlimited",
    "SUBSCRIBE_RUNNER": "manual",
}


class Clock:
    """Stands still until it is moved. It starts on a Wednesday."""

    def __init__(self):
        self.time = datetime(2030, 1, 9, 12, tzinfo=UTC)

    def __call__(self):
        return self.time

    def advance(self, **span):
        self.time += timedelta(**span)

    def set(self, text):
        self.time = datetime.fromisoformat(text).replace(tzinfo=UTC)


def path(url):
    parts = urlsplit(url)
    return parts.path + (f"?{parts.query}" if parts.query else "")


class Blog:
    def __init__(self, config, folder=None, before=None, create=True, engine_options=None):
        self.config, self.folder = config, folder
        self.app = Flask(
            "blog",
            root_path=str(folder or TESTS),
            instance_path=folder and str(folder / "instance"),
        )
        self.app.config.update(config)
        self.db = SQLAlchemy(self.app, engine_options=engine_options)
        if before:
            before(self.app)
        self.subscribe = Subscribe(self.app)
        self.topics = list(TOPICS)
        self.subscribe.topics_loader(lambda: self.topics)
        self.app.add_url_rule("/", "home", lambda: render_template_string("{{ subscribe_form() }}"))
        self.client = self.app.test_client()
        self.processes, self._visitors = [], itertools.count(1)
        if create:
            with self.app.app_context():
                self.db.create_all()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        with self.app.app_context():
            self.db.engine.dispose()

    @contextmanager
    def transaction(self):
        with self.app.app_context():
            yield
            self.db.session.commit()

    def call(self, method, *arguments, **options):
        with self.transaction():
            return getattr(self.subscribe, method)(*arguments, **options)

    def get(self, email):
        return self.call("get", email)

    def add(self, email="reader@example.com", **choices):
        self.call("add", email, confirmed=True, **choices)
        return email

    def add_many(self, count, start=0):
        emails = [f"reader{number}@example.com" for number in range(start, start + count)]
        shared = {"status": "confirmed", "cadence": "each", "topics": ()}
        shared |= {"secret": "0" * 32, "created_at": clock.now(), "confirmed_at": clock.now()}
        with self.transaction():
            self.db.session.execute(subscribers.insert(), [{"email": e, **shared} for e in emails])
        return emails

    def post(self, id=1, **fields):
        fields = {
            "title": f"Post {id}",
            "url": f"/posts/{id}",
            "published_at": clock.now(),
            **fields,
        }
        return Post(id=id, **fields)

    def publish(self, id=1, **fields):
        with self.transaction():
            on_published.send(self.app, post=self.post(id, **fields))

    def withdraw(self, id=1):
        with self.transaction():
            on_unpublished.send(self.app, post_id=id)

    def tick(self, seconds=120, **bounds):
        return tick(self.app, TickRun(seconds, **bounds))

    def run(self, time, *, every, **span):
        """Tick at intervals while the clock moves on."""
        end = time.time + timedelta(**span)
        while time.time < end:
            self.tick()
            time.advance(minutes=every)
        self.tick()

    def visitor(self):
        """A request's options for an address that has not used its allowance."""
        number = next(self._visitors)
        return {"environ_base": {"REMOTE_ADDR": f"198.51.{number // 250}.{number % 250}"}}

    def submit(self, email="reader@example.com", headers=None, **fields):
        data = {"email": email, **fields}
        return self.client.post("/subscribe", data=data, headers=headers, **self.visitor())

    def open(self, url):
        return self.client.get(path(url))

    def press(self, url, **fields):
        return self.client.post(path(url), data=fields, **self.visitor())

    def sql(self, statement, **values):
        with self.transaction():
            result = self.db.session.execute(
                sa.text(statement) if isinstance(statement, str) else statement, values
            )
            return result.all() if result.returns_rows else None

    def sends(self, **filters):
        return self.sql(sa.select(sends).filter_by(**filters).order_by(sends.c.id))

    def cli(self, *arguments, **options):
        return self.app.test_cli_runner().invoke(
            args=["subscribe", *map(str, arguments)], **options
        )

    def template(self, name, source):
        target = self.folder / "templates" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(source, encoding="utf-8")

    def spawn(self, *arguments, **settings):
        """Another process of this blog: `python -m ARGUMENTS`. Its output goes to `process.log`."""
        config = {**self.config, **settings}
        environment = {
            **os.environ,
            "FLASK_APP": "support.blog:from_environment()",
            "PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path]),
        }
        environment |= {
            f"FLASK_{key}": str(value) for key, value in config.items() if value is not None
        }
        log = self.folder / f"process{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", *arguments], env=environment, stdout=output, cwd=self.folder
            )
        process.log = log
        self.processes.append(process)
        return process

    def worker(self, *arguments, **settings):
        return self.spawn("flask", "subscribe", "worker", *arguments, **settings)


def from_environment():
    settings = Flask(__name__).config
    settings.from_prefixed_env()
    return Blog(settings, Path.cwd(), create=False).app


def with_mail_at_start_up():
    """As `from_environment`, for a host that calls us before its server forks, with an async hook."""
    app = from_environment()

    async def passed():
        return await asyncio.sleep(0.1, True)

    app.extensions["subscribe"].hooks.captcha_verifier = passed
    with app.app_context():
        Subscribe().send_email("owner@blog.example", subject="Started", text="Started")
        app.extensions["sqlalchemy"].session.commit()
        app.extensions["sqlalchemy"].engine.dispose()
    return app
