"""The finishing time that is promised, against the time at which sending really ends."""

import random
from datetime import timedelta

import pytest

from flask_subscribe.config import parsers
from flask_subscribe.monitoring.estimates import Estimate


def send_all(blog, time):
    """Tick whenever the last tick asked for it, but at most once a minute, as cron would."""
    while True:
        ready_at = blog.tick().ready_at
        if not blog.sends(status="queued"):
            return
        minute = timedelta(minutes=1)  # a worker also ticks a minute before mail can go
        time.time = max(ready_at - minute, time() + minute)


def last_arrival(relay, subject):
    return max(each.at for each in relay.accepted if each.mail.subject == subject)


@pytest.mark.every_database
def test_a_daily_limit_behind_a_fast_rate(make_blog, relay, time):
    blog, began = make_blog(budget="1000/minute; 200/day"), time()
    blog.add_many(300)
    blog.publish()
    blog.tick()
    mailing = blog.call("get_mailing", 1)
    assert (mailing.sent, mailing.waiting) == (180, 120)
    assert abs(mailing.finishes_at - began - timedelta(days=1)) < timedelta(minutes=1)
    assert mailing.waits_for.startswith("The budget has room again in")
    assert "empty in about 1 day" in blog.cli("status").output


@pytest.mark.parametrize(
    ("seed", "budget"),
    list(
        enumerate(
            ["20/hour", "600/minute; 30/day", "10/minute; 25/hour; 60/day", "5/minute; 40/6 hours"]
        )
    ),
)
def test_it_counts_past_use_the_reserve_and_mailings_ahead(make_blog, relay, time, seed, budget):
    blog, chance = make_blog(budget=budget), random.Random(seed)
    blog.add_many(chance.randint(20, 30))
    for number in range(chance.randint(5, 15)):
        blog.call("send_email", f"customer{number}@example.com", subject="Hi", text="Hi")
        if chance.random() < 0.4:
            blog.tick()
            time.advance(minutes=chance.randint(1, 90))
    # Two of these gaps may be alike, and pass for the rhythm of a cron.
    blog.sql("DELETE FROM subscribe_facts WHERE name = 'tick gaps'")
    blog.publish(1)
    blog.publish(2)
    blog.tick()
    promised = blog.call("get_mailing", 2)
    assert "ahead of it" in promised.waits_for or blog.call("get_mailing", 1).waiting == 0
    send_all(blog, time)
    assert abs(last_arrival(relay, "Post 2") - promised.finishes_at) <= timedelta(minutes=3)


def test_it_waits_for_retries_and_is_open_while_the_relay_is_paused(blog, relay, time):
    readers = blog.add_many(3)
    relay.refuse("rcpt", "450 4.2.1 Mailbox busy", only=readers[:1])
    blog.publish()
    blog.run(time, every=5, minutes=5)
    mailing = blog.call("get_mailing", 1)
    assert mailing.finishes_at == blog.sends(status="queued")[0].due_at > time()
    assert mailing.waits_for == "1 email was put off, and will be tried again."
    blog.cli("pause")
    mailing = blog.call("get_mailing", 1)
    assert (mailing.finishes_at, "paused by hand" in mailing.waits_for) == (None, True)


@pytest.mark.parametrize(
    ("budget", "hours"),
    [
        ("20/hour", 120_000 / 18),
        ("14/second; 50000/day", 2 * 24 + 30_000 / 14 / 3600),
        ("30/minute; 10000/day", 13 * 24 + 3_000 / 30 / 60),
    ],
)
def test_a_long_queue_takes_its_full_windows_and_then_the_pace(budget, hours):
    span = Estimate(parsers.budget(budget), bulk=120_000).span()
    assert span / timedelta(hours=1) == pytest.approx(hours, abs=0.1)
