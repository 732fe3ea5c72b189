"""The local inbox, which is a transport like any other."""

import pytest


@pytest.mark.parametrize("database", ["memory", "sqlite", "postgres", "mariadb"], indirect=True)
def test_every_message_of_a_mailing_is_stored_once_with_no_budget(make_blog):
    blog = make_blog({"TESTING": True}, smtp_url=None, budget="1/day", connections=4)
    readers = blog.add_many(200)
    blog.publish()
    blog.tick()
    stored = blog.sql("SELECT recipients FROM subscribe_inbox")
    assert sorted(row.recipients for row in stored) == sorted(readers)
    assert {(send.status, send.attempts) for send in blog.sends()} == {("sent", 1)}
