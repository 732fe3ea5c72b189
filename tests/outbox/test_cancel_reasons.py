"""A cancelled send says why in a column, and only that decides whether it can come back."""

import pytest


def reasons(blog):
    return [send.cancel_reason for send in blog.sends(status="cancelled")]


@pytest.mark.every_database
def test_withdrawn_mail_is_restored_whatever_its_error_says(blog, relay):
    readers = blog.add_many(3)
    blog.publish()
    blog.tick(max_emails=1)
    blog.withdraw()
    blog.tick()
    blog.call("unsubscribe", readers[2])
    assert reasons(blog) == ["withdrawn", "unwanted"]
    blog.sql("UPDATE subscribe_sends SET error = 'Reworded.'")
    blog.publish()
    blog.tick()
    assert relay.copies == dict.fromkeys(readers[:2], 1)
    assert [send.cancel_reason for send in blog.sends()] == [None, None, "unwanted"]


def test_the_other_reasons(blog, owner, relay, time):
    blog.add("daily@example.com", cadence="daily", topics=["kiln"])
    blog.publish(1, topics=["kiln"])
    blog.tick()
    blog.add("each@example.com")
    relay.refuse("rcpt", "550 No such user", only=["dead@example.com"])
    blog.call("send_email", "dead@example.com", subject="Hi", text="Hi")
    blog.tick()
    blog.cli("pause")
    blog.submit("stranger@example.com")
    blog.publish(2)
    blog.call("send_email", "dead@example.com", subject="Hi", text="Hi")
    blog.run(time, every=1500, days=1)
    blog.withdraw(1)
    owner.post("/mailings/2", action="cancel")
    blog.cli("resume")
    blog.tick()
    assert sorted(reasons(blog)) == ["by_admin", "dead_address", "expired", "no_posts"]
