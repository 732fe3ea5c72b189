"""Status, steering, signals and the clean-up."""

import json
from contextlib import ExitStack

import pytest

import flask_subscribe
from flask_subscribe import on_confirmed

READER = "reader@example.com"


def status(blog):
    result = blog.cli("status", "--json")
    return result.exit_code, json.loads(result.output)


def test_status_shows_counts_budget_and_the_expected_finish(make_blog, time):
    blog = make_blog(budget="20/hour")
    blog.add_many(19)
    blog.publish()
    blog.tick()
    code, shown = status(blog)
    assert (code, shown["subscribers"]["confirmed"], shown["sends"]["queued"]) == (0, 19, 18)
    assert shown["relays"][0]["budget"] == [{"limit": 20, "seconds": 3600, "used": 1}]
    assert shown["last_tick"] == "2030-01-09T12:00:00+00:00"
    assert shown["empty_at"] == "2030-01-09T13:00:00+00:00"
    assert "1 of 20 used in the last hour" in blog.cli("status").output


def test_status_fails_when_no_tick_takes_the_mail(blog, time):
    blog.add()
    assert status(blog)[0] == 0
    blog.publish()
    time.advance(minutes=6)
    code, shown = status(blog)
    assert (code, "No tick has run yet" in shown["problems"][0]["what"]) == (1, True)


def test_status_says_why_a_relay_is_paused(blog, relay):
    blog.submit()
    relay.refuse("mail", "550 Sender not verified")
    blog.tick()
    code, shown = status(blog)
    assert (code, shown["relays"][0]["paused"]) == (1, "550 Sender not verified (at mail)")
    assert shown["empty_at"] is None


def test_pause_and_resume(blog, relay, time):
    blog.submit()
    blog.cli("pause")
    blog.run(time, every=120, hours=4)
    assert (relay.mail, status(blog)[0]) == ([], 1)
    blog.cli("resume")
    blog.tick()
    assert (len(relay.mail), status(blog)[0]) == (1, 0)


def test_signals_follow_the_commit(blog, relay):
    seen = []
    with ExitStack() as stack:
        for name in ("on_confirmed", "on_unsubscribed", "on_suppressed", "on_sent"):

            def receive(app, name=name, email=None, send=None, **_):
                seen.append((name, blog.subscribe.get(email or send.recipient).status))

            stack.enter_context(getattr(flask_subscribe, name).connected_to(receive, blog.app))
        blog.add()
        blog.add("dead@example.com")
        relay.refuse("rcpt", "550 No such user", only=["dead@example.com"])
        blog.publish()
        blog.tick()
        blog.call("unsubscribe", READER)
    assert sorted(seen) == [
        *[("on_confirmed", "confirmed")] * 2,
        ("on_sent", "confirmed"),
        ("on_suppressed", "suppressed"),
        ("on_unsubscribed", "unsubscribed"),
    ]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_signals_heed_rollbacks_and_savepoints_and_cannot_break_a_commit(blog, caplog):
    seen = []

    def receive(app, email):
        seen.append(email)
        raise RuntimeError("a broken receiver")

    with on_confirmed.connected_to(receive), blog.app.app_context():
        session = blog.db.session
        blog.subscribe.add("rolled-back@example.com", confirmed=True)
        session.rollback()
        with session.begin_nested():
            blog.subscribe.add("kept@example.com", confirmed=True)
        savepoint = session.begin_nested()
        blog.subscribe.add("undone@example.com", confirmed=True)
        savepoint.rollback()
        assert seen == []
        session.commit()
    assert seen == ["kept@example.com"]
    assert "a broken receiver" in caplog.text


@pytest.mark.every_database
def test_the_clean_up(blog, relay, time):
    blog.add()
    blog.call("unsubscribe", blog.add("left@example.com"))
    blog.submit("never@example.com")
    published_at = time()
    blog.publish()
    time.advance(hours=12)
    blog.tick()

    def after(**span):
        time.advance(**span)
        blog.tick()
        known = blog.sql("SELECT email FROM subscribe_subscribers ORDER BY id")
        return [row.email.partition("@")[0] for row in known], len(blog.sends())

    assert after(days=6, hours=23) == (["reader", "left", "never"], 2)
    assert after(hours=2) == (["reader", "left"], 1)
    assert after(days=22) == (["reader", "left"], 1)
    assert after(days=1) == (["reader"], 1)
    assert after(days=61) == (["reader"], 0)
    blog.publish(published_at=published_at)
    blog.publish()
    blog.tick()
    assert relay.copies[READER] == 1
    assert blog.call("add", "left@example.com", confirmed=True) is None
    assert blog.call("add", "never@example.com", confirmed=True).status == "confirmed"


def test_a_leaver_who_asks_again_is_not_purged_under_their_link(blog, relay, time):
    blog.call("unsubscribe", blog.add())
    time.advance(days=29)
    blog.submit()
    blog.run(time, every=1440, days=5)
    blog.press(relay.mail[0].link("/confirm/"))
    assert blog.get(READER).status == "confirmed"
