"""The local inbox and `capture`, which are transports like any other."""

import pytest
from support import servers

from flask_subscribe.testing import capture


@pytest.mark.parametrize("database", ["memory", "sqlite", "postgres", "mariadb"], indirect=True)
def test_every_message_of_a_mailing_is_stored_once_with_no_budget(make_blog):
    blog = make_blog({"TESTING": True}, smtp_url=None, budget="1/day", connections=4)
    readers = blog.add_many(200)
    blog.publish()
    blog.tick()
    stored = blog.sql("SELECT recipients FROM subscribe_inbox")
    assert sorted(row.recipients for row in stored) == sorted(readers)
    assert {(send.status, send.attempts) for send in blog.sends()} == {("sent", 1)}


def test_the_testing_helpers_need_no_relay_and_no_redis(make_blog, relay):
    blog = make_blog(
        budget="1/day", runner=None, redis_url=f"redis://127.0.0.1:{servers.free_port()}"
    )
    with capture(blog.app) as outbox:
        blog.submit()
        (confirmation,) = outbox.tick()
        blog.press(confirmation.link("/confirm/"))
        blog.publish()
        assert [mail.subject for mail in outbox.tick()] == ["Post 1"]
    assert (len(outbox.mail), relay.connections) == (2, 0)
