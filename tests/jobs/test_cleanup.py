"""What the clean-up forgets, and when."""

import pytest

from flask_subscribe.jobs.tick import cleanup

READER = "reader@example.com"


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


def test_prompt_mail_has_a_turn_during_a_long_clean_up(blog, relay, monkeypatch):
    arrived = []

    def chore():
        arrived.append(len(relay.mail))
        if len(arrived) == 1:
            blog.subscribe.send_email("reader@example.com", subject="Hello", text="Hello")
        return len(arrived) < 2

    monkeypatch.setattr(cleanup, "_chores", lambda config: [chore])
    monkeypatch.setattr("flask_subscribe.jobs.tick.TURNS_EVERY", 0)
    blog.tick()
    assert arrived == [0, 1]
