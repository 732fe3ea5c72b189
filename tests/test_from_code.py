"""What a host's code and commands can ask and do about mailings and readers."""

from datetime import timedelta

import pytest

from flask_subscribe import InvalidInput, on_held, on_published

READER = "reader@example.com"


def publish(blog, first, **fields):
    with blog.transaction():
        on_published.send(blog.app, post=blog.post(**fields), first=first)


def test_first_true_mails_a_post_however_old(blog, relay, time):
    blog.add()
    publish(blog, True, published_at=time() - timedelta(days=400))
    blog.tick()
    publish(blog, True, published_at=time() - timedelta(days=400))
    blog.tick()
    assert relay.copies == {READER: 1}


def test_first_false_corrects_and_never_starts_a_mailing(blog, relay):
    blog.add()
    publish(blog, False, id=1)
    blog.publish(2)
    publish(blog, False, id=2, title="Corrected")
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Corrected"]


@pytest.mark.every_database
def test_get_mailing_follows_a_post(make_blog, time):
    blog = make_blog(budget="2/hour")
    blog.add_many(3)
    assert blog.call("get_mailing", 1) is None
    blog.publish()
    assert blog.call("get_mailing", 1).status == "scheduled"
    blog.tick()
    sending = blog.call("get_mailing", 1)
    assert (sending.status, sending.total) == ("sending", 3)
    assert sending.sent + sending.waiting == 3
    assert sending.finishes_at > time()
    blog.run(time, every=30, hours=3)
    done = blog.call("get_mailing", "1")
    assert (done.status, done.sent, done.waiting, done.finishes_at) == ("finished", 3, 0, None)


def test_a_held_post_is_announced_once_and_can_be_released(blog, relay, time):
    blog.add()
    held = []
    with on_held.connected_to(lambda app, **values: held.append(values)):
        for _ in range(2):
            blog.publish(published_at=time() - timedelta(days=30))
    mailing = blog.call("get_mailing", 1)
    assert mailing.status == "held"
    assert held == [{"post_id": 1, "reason": mailing.reason}]
    assert "post 1: Post 1" in blog.cli("mailings", "--held").output

    assert blog.call("release", 1).status == "scheduled"
    blog.tick()
    assert relay.copies == {READER: 1}
    assert "No post is held" in blog.cli("mailings", "--held").output
    assert "1 of 1 sent" in blog.cli("mailings").output


def test_a_cancelled_post_is_never_mailed(blog, relay):
    blog.add()
    blog.publish()
    assert blog.call("cancel", 1).status == "cancelled"
    blog.call("release", 1)
    blog.publish()
    blog.tick()
    assert relay.mail == []
    assert blog.call("cancel", "unknown") is None


@pytest.mark.every_database
def test_count_and_subscribers(blog):
    everything = blog.add_many(1200)
    blog.add("atlas@example.com", topics=["atlas"])
    blog.add("kiln@example.com", topics=["kiln"])
    blog.call("add", "pending@example.com")
    assert (blog.call("count"), blog.call("count", "atlas")) == (1202, 1201)
    with blog.app.app_context():
        assert [each.email for each in blog.subscribe.subscribers()][:1200] == everything
        assert [each.email for each in blog.subscribe.subscribers("pending")] == [
            "pending@example.com"
        ]
        with pytest.raises(InvalidInput):
            blog.subscribe.subscribers("active")


def test_an_erased_reader_is_gone_and_cannot_be_added_again(blog, relay):
    blog.add()
    blog.publish()
    blog.call("erase", READER)
    blog.add()
    blog.tick()
    assert (blog.get(READER), relay.mail) == (None, [])


def test_the_commands_for_one_reader(blog, relay):
    assert blog.cli("show", READER).exit_code == 1
    assert blog.cli("add", READER, "--confirmed", "--topic", "atlas").exit_code == 0
    blog.publish(topics=["atlas"])
    blog.tick()
    shown = blog.cli("show", READER.upper()).output
    assert all(word in shown for word in ("confirmed", "atlas", "Post 1"))

    assert blog.cli("remove", READER).exit_code == 0
    assert blog.cli("add", READER, "--confirmed").exit_code == 1
    assert blog.get(READER).status == "unsubscribed"
    blog.cli("remove", READER, "--erase")
    assert blog.get(READER) is None


def test_the_add_command_asks_for_confirmation_by_default(blog, relay):
    blog.cli("add", READER)
    blog.tick()
    assert blog.get(READER).status == "pending"
    assert relay.mail[0].link("/confirm/")


@pytest.mark.parametrize("command", ["show", "add", "remove"])
def test_a_bad_address_gets_a_message(blog, command):
    result = blog.cli(command, "not an address")
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
