"""No step of a tick keeps queued mail from going, and one that keeps failing is reported."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from support.servers import wait_until

from flask_subscribe import on_published

READER = "reader@example.com"
CUSTOMER = "customer@example.com"


def reset_password(blog):
    blog.call("send_email", CUSTOMER, subject="Reset", text="A link")


class FullDisk:
    """Makes the database refuse the statements that have some words."""

    def __init__(self, blog, *words):
        self.words = words
        with blog.app.app_context():
            sa.event.listen(blog.db.engine, "before_cursor_execute", self.check)

    def check(self, connection, cursor, statement, parameters, *_):
        if self.words and all(word in statement for word in self.words):
            cause = OSError("database or disk is full")
            raise sa.exc.OperationalError(statement, {"address": "private@example.com"}, cause)


@pytest.mark.parametrize(
    ("words", "step"),
    [
        (["INSERT INTO subscribe_sends", "FROM subscribe_subscribers"], "Releasing posts"),
        (["subscribe_subscribers.digest_at <="], "Queueing digests"),
        (["subscribe_sends.created_at <="], "Expiring confirmations"),
        (["subscribe_sends.due_at IS NULL", "subscribe_sends.mailing_id IS NULL"], "Admitting"),
        (["subscribe_sends.lease_until <="], "Recovering"),
        (["FROM subscribe_tickets", "expires_at <="], "Cleaning up"),
    ],
)
def test_a_failing_step_stops_no_mail_and_is_reported(blog, owner, relay, time, words, step):
    blog.add(cadence="weekly")
    blog.call("update", READER, cadence="each")  # which gives them a turn at packing
    blog.publish()
    reset_password(blog)
    disk = FullDisk(blog, *words)
    blog.tick()
    assert relay.copies[CUSTOMER] == 1
    blog.run(time, every=1, minutes=2)
    status, overview = blog.cli("status"), owner.get().text
    assert status.exit_code == 1
    for shown in (status.output, overview):
        assert step in shown
        assert "disk is full" in shown
        assert "private@" not in shown
    disk.words = ()
    blog.run(time, every=1, minutes=1)
    assert relay.copies == {CUSTOMER: 1, READER: 1}
    assert blog.cli("status").exit_code == 0
    assert "disk is full" not in owner.get().text


def test_a_failure_is_logged_once_and_tried_again_after_a_pause(blog, time, caplog):
    blog.add()
    blog.publish()
    FullDisk(blog, "INSERT INTO subscribe_sends")
    blog.publish(2)
    assert blog.tick().ready_at > time()
    assert blog.cli("status").exit_code == 0
    assert "disk is full" in blog.cli("tick").stderr
    assert caplog.text.count("disk is full") == 1


def test_sending_that_keeps_failing_is_reported_too(blog, time):
    reset_password(blog)
    FullDisk(blog, "UPDATE subscribe_sends", "lease_until")
    for _ in range(2):
        with pytest.raises(sa.exc.OperationalError):
            blog.tick()
    status = blog.cli("status")
    assert (status.exit_code, "disk is full" in status.output) == (1, True)


def test_a_failure_that_cannot_be_recorded_still_shows(blog, relay, time):
    blog.add()
    reset_password(blog)
    blog.tick()
    blog.publish()
    FullDisk(blog, "INSERT INTO")
    blog.run(time, every=2, minutes=8)
    status = blog.cli("status")
    assert (status.exit_code, "“Post 1” has been due" in status.output) == (1, True)


def feed(link, *items):
    return f'<rss version="2.0"><channel><link>{link}</link>{"".join(items)}</channel></rss>'


def test_a_feed_whose_own_link_is_a_placeholder(make_blog, relay, source, time):
    blog = make_blog(feed_url=f"{source.url}/feed")
    blog.add()
    reset_password(blog)
    for items in ([], ["<item><title>Hello</title><link>/hello</link></item>"]):
        source.files["/feed"] = feed("https://[your-domain]/", *items)
        blog.tick()
        time.advance(minutes=5)
    assert [mail.subject for mail in relay.mail] == ["Reset", "Hello"]
    assert f"{source.url}/hello" in relay.mail[1].text


def test_a_feed_that_keeps_failing(make_blog, relay, source, time):
    blog = make_blog(feed_url=f"{source.url}/feed")
    source.files["/feed"] = feed("/")
    blog.subscribe.topics_loader(lambda: 1 / 0)
    reset_password(blog)
    blog.run(time, every=1, minutes=7)
    status = blog.cli("status")
    assert relay.copies == {CUSTOMER: 1}
    assert (status.exit_code, "ZeroDivisionError" in status.output) == (1, True)
    blog.app.config["SUBSCRIBE_FEED_URL"] = None
    blog.tick()
    assert blog.cli("status").exit_code == 0


def test_mail_does_not_wait_for_a_slow_feed(make_blog, relay, source):
    class Stalled(dict):
        def __contains__(self, path):
            answer.wait(60)
            return False

    answer, source.files = threading.Event(), Stalled()
    blog = make_blog(feed_url=f"{source.url}/feed")
    reset_password(blog)
    with ThreadPoolExecutor(1) as pool:
        ticking = pool.submit(blog.tick)
        try:
            wait_until(lambda: source.requests)
            reset_password(blog)
            wait_until(lambda: relay.copies[CUSTOMER] == 2 or ticking.done())
            assert "Timeout" not in blog.cli("status").output
            assert not ticking.done()
        finally:
            answer.set()


def tick_beside(blog, call, times=1):
    """Tick while a host's transaction is open. Returns what `status` says meanwhile."""

    def tick():
        for _ in range(times):
            blog.tick()
        return blog.cli("status")

    with ThreadPoolExecutor(1) as pool, blog.transaction():
        call(blog)
        return pool.submit(tick).result(timeout=40)


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_an_open_add_or_update_holds_up_nothing(blog, relay):
    def add_and_update(blog):
        blog.subscribe.add("new@example.com", confirmed=True)
        blog.subscribe.update(READER, name="Sample")

    blog.add()
    blog.publish()
    assert tick_beside(blog, add_and_update).exit_code == 0
    assert relay.copies == {READER: 1}


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_an_open_erasure_holds_up_no_queued_mail(blog, relay, time):
    readers = blog.add_many(3)
    blog.add("daily@example.com", cadence="daily")
    blog.publish(1)
    blog.tick(max_emails=1)
    time.advance(days=1)
    blog.publish(2)
    reset_password(blog)
    status = tick_beside(blog, lambda blog: blog.subscribe.erase("daily@example.com"), times=2)
    assert relay.copies == dict.fromkeys([*readers, CUSTOMER], 1)
    assert (status.exit_code, "open transaction" in status.output) == (1, True)
    blog.tick()
    assert [relay.copies[reader] for reader in readers] == [2, 2, 2]
    assert blog.cli("status").exit_code == 0


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_a_bounce_does_not_wait_for_a_reader_whom_the_host_holds(blog, relay, time):
    readers = blog.add_many(4)
    blog.publish()
    blog.tick(max_emails=1)
    relay.refuse("rcpt", "550 5.1.1 No such user", only=[readers[1]])
    tick_beside(blog, lambda blog: blog.subscribe.update(readers[1], timezone="Europe/Madrid"))
    assert set(relay.copies) == set(readers) - {readers[1]}
    blog.run(time, every=5, minutes=5)
    assert blog.get(readers[1]).status == "suppressed"


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
@pytest.mark.parametrize(
    ("method", "address"),
    [
        ("add", "dead@example.com"),
        ("update", "deed@example.com"),
        ("unsubscribe", "dead@example.com"),
    ],
)
def test_nor_does_a_bounce_of_an_address_that_has_no_row(blog, relay, time, method, address):
    blog.call("send_email", "dead@example.com", subject="Reset", text="A link")
    for _ in range(5):
        reset_password(blog)
    relay.refuse("rcpt", "550 5.1.1 No such user", only=["dead@example.com"])
    tick_beside(blog, lambda blog: getattr(blog.subscribe, method)(address))
    assert relay.copies == {CUSTOMER: 5}
    blog.run(time, every=5, minutes=5)
    assert blog.sends()[0].status in ("bounced", "cancelled")


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_a_post_that_the_host_keeps_locked_is_reported(blog, relay, time):
    blog.add()
    blog.publish()
    time.advance(minutes=10)
    reset_password(blog)
    status = tick_beside(blog, lambda blog: on_published.send(blog.app, post=blog.post()), times=2)
    assert relay.copies == {CUSTOMER: 1}
    assert (status.exit_code, "open transaction" in status.output) == (1, True)


@pytest.mark.parametrize("database", ["mariadb"], indirect=True)
def test_the_hosts_connections_keep_their_own_patience(blog):
    blog.add()
    blog.publish()
    blog.tick()
    assert blog.sql("SELECT @@innodb_lock_wait_timeout") == [(50,)]
