"""What the clean-up forgets, and when."""

import pytest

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
