"""What a site does all day, one call at a time: its CPU time and its SQL statements."""

import tempfile
import time
from datetime import timedelta

import sqlalchemy as sa
from flask import render_template, url_for

from flask_subscribe import Post, clock
from flask_subscribe.delivery.tick_run import TickRun
from flask_subscribe.jobs.runners.ticker import REGULAR_TICK, Ticker
from flask_subscribe.jobs.tick import tick
from flask_subscribe.mailings import clicks
from flask_subscribe.store import key_values
from flask_subscribe.store.tables import confirmations, sends, subscribers
from flask_subscribe.subscribers import links

from . import workload as w
from .ours import Blog
from .rig import call, sending, show

TIMES = 50
TICK_SECRET = "a-long-sample-secret-for-the-benchmark"
TICK_LOGIN = {"Authorization": f"Bearer {TICK_SECRET}"}
QUEUED, EXPORTED, CLEANED = 1_000, 10_000, 200_000


class Meter:
    """Counts this process's CPU time and statements. The database server's time is not in it."""

    def __init__(self, engine):
        self.statements, self.results = 0, {}
        sa.event.listen(engine, "after_cursor_execute", self._count)

    def _count(self, *_):
        self.statements += 1

    def each(self, name, action, before=lambda number: None):
        """The mean of many calls. The first fills the caches, and is left out."""
        cpu = statements = 0
        for number in range(TIMES + 1):
            before(number)
            began, counted = time.process_time(), self.statements
            action(number)
            if number:
                cpu += time.process_time() - began
                statements += self.statements - counted
        self.results[name] = cpu / TIMES, statements / TIMES


class Site(Blog):
    """A blog with a watched model, an unwatched one, and the form on a page."""

    def __init__(self, database, port=1, **settings):
        super().__init__(database, port, **settings)
        db = self.db

        class Article(db.Model):
            id = db.Column(db.Integer, primary_key=True)
            title = db.Column(db.Text)

        class Comment(db.Model):
            id = db.Column(db.Integer, primary_key=True)

        self.Article, self.Comment, published = Article, Comment, clock.now()
        self.subscribe.watch(Article)(
            lambda row: Post(f"a{row.id}", row.title, f"/a/{row.id}", published, html=w.HTML)
        )
        self.app.jinja_loader.mapping["footer.html"] = "{{ subscribe_form() }}"
        self.app.jinja_loader.mapping["panel.html"] = "{{ subscribe_form(['topic1'], 'panel') }}"
        self.client, self.meter = self.app.test_client(), Meter(db.engine)
        self.run("upgrade")
        db.create_all()

    def tick(self, _number=None):
        tick(self.app, TickRun(50))

    def commit(self, *new_rows):
        self.db.session.add_all(new_rows)
        self.db.session.commit()

    def get(self, path, headers=None):
        assert self.client.get(path, headers=headers).status_code < 400

    def post(self, path, number, **fields):
        visitor = {"REMOTE_ADDR": f"198.51.{number // 250}.{number % 250}"}
        assert self.client.post(path, data=fields, environ_base=visitor).status_code < 400


def _ticks(site):
    def queue_one(number):
        site.subscribe.send_email(f"one{number}@example.com", subject="Hello", text="Hello")
        site.commit()

    def make_clean_up_due(_number):
        key_values.forget("cleaned")
        site.commit()

    site.meter.each("An idle tick", site.tick)
    site.meter.each("An idle tick with the minute's clean-up", site.tick, make_clean_up_due)
    site.meter.each("An idle tick by HTTP", lambda n: site.get("/subscribe/tick", TICK_LOGIN))
    site.meter.each("A tick that sends one email", site.tick, queue_one)


def _hosts_calls(site):
    each, subscribe = site.meter.each, site.subscribe
    each("add, confirmed", lambda n: subscribe.add(f"a{n}@example.com", confirmed=True))
    each("add, with a confirmation", lambda n: subscribe.add(f"b{n}@example.com"))
    each("get", lambda n: subscribe.get(f"a{n}@example.com"))
    each("send_email", lambda n: subscribe.send_email(f"c{n}@example.com", *_receipt(n)))
    each("on_published", site.announce)
    site.commit()
    each("A commit of a watched row", lambda n: site.commit(site.Article(title=f"Post {n}")))
    each("A commit of another row", lambda n: site.commit(site.Comment()))


def _receipt(number):
    return "receipt.mjml", f"Your order {number}", {"name": w.name(number), "items": []}


def _readers_requests(site):
    each = site.meter.each
    with site.app.test_request_context():
        each("subscribe_form(), footer", lambda n: render_template("footer.html"))
        each("subscribe_form(), panel", lambda n: render_template("panel.html"))
    each("The form's POST", lambda n: site.post("/subscribe", n, email=f"form{n}@example.com"))
    s, c = subscribers.c, confirmations.c
    query = sa.select(s.id, s.secret, c.id).where(c.subscriber_id == s.id, s.email.like("form%"))
    asked = site.db.session.execute(query).all()
    site.commit()

    def confirm(number):
        site.post(f"/subscribe/confirm/{links.sign('confirm', *asked[number])}", number)

    def unsubscribe(number):
        path = f"/subscribe/unsubscribe/{links.sign('unsubscribe', *asked[number][:2])}"
        site.post(path, number, **{"List-Unsubscribe": "One-Click"})

    each("Confirming", confirm)
    assert site.subscribe.get("form1@example.com").status == "confirmed"
    site.commit()
    each("One-click unsubscribe", unsubscribe)
    assert site.subscribe.get("form1@example.com").status == "unsubscribed"

    page = "https://blog.example/posts/1"
    with site.app.test_request_context():
        redirect = url_for("subscribe.follow_link", signed=clicks.sign((1,), page), to=page)
    site.commit()
    each("A counted click", lambda n: site.get(redirect))


def calls(database, port):
    site = Site(database, port, budget=w.LOOSE_BUDGET, tick_secret=TICK_SECRET, count_clicks=True)
    _ticks(site)
    _hosts_calls(site)
    _readers_requests(site)
    return {"calls": site.meter.results}


def queueing(database):
    """`send_email` in a loop, within one transaction."""
    site, result = Site(database), {}
    with w.timed(result):
        for to, link in w.readers(QUEUED):
            site.subscribe.send_email(to, "receipt.mjml", w.SUBJECT, {"link": link})
        site.commit()
    return result


def confirmation_mail(database, port):
    """Those that the host asks for. The form's own are held to 100 an hour."""
    site, result = Site(database, port, budget=w.LOOSE_BUDGET), {}
    for address, _ in w.readers(QUEUED):
        site.subscribe.add(address)
    site.commit()
    with w.timed(result):
        site.tick()
    return result


def a_workers_minute(database, port):
    """The statements of its regular tick and its polls, without the waits between them."""
    from flask_subscribe.jobs.runners.worker import POLL  # which loads RQ

    site = Site(database, port, budget="1/day")
    ticker = Ticker(site.app.extensions["subscribe"])

    def minute():
        later = clock.now() + timedelta(seconds=REGULAR_TICK)
        clock.now = lambda: later
        before = site.meter.statements
        ticker.tick()
        for _ in range(REGULAR_TICK // POLL - 1):
            if ticker.finds_work():
                ticker.tick()
        return site.meter.statements - before

    minute()
    idle = minute()
    for address, _ in w.readers(2):
        site.subscribe.add(address)
    site.commit()
    minute()
    return {"idle": idle, "waiting": minute()}


def export(database):
    site, result = Site(database), {}
    for format in ("csv", "json"):
        with w.timed(result, format):
            site.run("export", "--format", format)
    return result


def clean_up(database):
    site, result, old = Site(database), {}, clock.now() - timedelta(days=100)
    sent = {"kind": "post", "lane": 3, "status": "sent", "mailing_id": 1, "finished_at": old}
    site.db.session.execute(sends.insert(), [sent] * 1_000)
    repeats = sa.select(sends.c.id).limit(CLEANED // 1_000 - 1).subquery()
    copies = sa.select(*(sends.c[name] for name in sent)).join(repeats, sa.true())
    site.db.session.execute(sends.insert().from_select(list(sent), copies))
    site.commit()
    with w.timed(result):
        while site.db.session.scalar(sa.select(sends.c.id).limit(1)):
            site.commit()
            site.tick()
    return result


def _show_each_database(rig, folder):
    def new_sqlite():
        return f"sqlite:///{tempfile.mkdtemp(dir=folder)}/blog.sqlite"

    makers = (new_sqlite, rig.postgres.new_database, rig.mariadb.new_database)
    show("CPU time and statements", "SQLite; PostgreSQL; MariaDB")
    runs = [call("everyday.calls", database=new(), port=rig.fast.port)["calls"] for new in makers]
    for name in runs[0]:
        figures = (run[name] for run in runs)
        show(name, "; ".join(f"{cpu * 1000:.2f} ms, {count:.0f}" for cpu, count in figures))
    exports = [call("everyday.export", database=rig.blog(EXPORTED, new())[0]) for new in makers]
    for format in ("csv", "json"):
        rates = (f"{EXPORTED / run[format]:,.0f}" for run in exports)
        show(f"Export as {format.upper()}, rows a second", "; ".join(rates))
    spans = (call("everyday.clean_up", database=new())["seconds"] for new in makers)
    show(f"Clean-up of {CLEANED:,} old sends", "; ".join(f"{span:.1f} s" for span in spans))


def everyday(rig, options):
    with tempfile.TemporaryDirectory() as folder:
        _show_each_database(rig, folder)
    new = rig.postgres.new_database
    ours = QUEUED / call("everyday.queueing", database=new())["seconds"]
    theirs = QUEUED / call("peers.post_office_queueing", database=new(), count=QUEUED)["seconds"]
    show("send_email in a loop", f"{ours:,.0f} a second, {ours / theirs:.2f} times mail.send")
    show("django-post_office's mail.send in a loop", f"{theirs:,.0f} a second")
    rate = sending("everyday.confirmation_mail", rig.fast, QUEUED, database=new())["rate"]
    show("Confirmations sent", f"{rate:,.0f} a second")
    minute = call("everyday.a_workers_minute", database=new(), port=rig.fast.port)
    show("An idle worker", f"{minute['idle']} statements a minute")
    show("A worker whose mail waits for the budget", f"{minute['waiting']} statements a minute")


if __name__ == "__main__":
    w.serve(globals())
