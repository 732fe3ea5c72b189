"""A verb does the same, and refuses for the same reason, whichever interface asks for it."""

import pytest

from flask_subscribe.subscribers import lifecycle

READER = "reader@example.com"


@pytest.mark.parametrize(
    ("reason", "words"), [("bounce", "this address bounced"), ("complaint", "as spam")]
)
def test_a_suppressed_address_is_not_added(blog, owner, reason, words):
    with blog.transaction():
        lifecycle.suppress(READER, reason, "")
    assert blog.call("add", READER, confirmed=True) is None
    refused = blog.cli("add", READER, "--confirmed")
    assert (refused.exit_code, words in refused.output) == (1, True)
    page = owner.post("/subscribers/new", email=READER, consent="on")
    assert (page.status_code, words in page.text) == (400, True)
    assert blog.get(READER) is None


def test_lifting_a_bounce_while_adding_brings_the_reader_back(blog, owner):
    blog.add()
    with blog.transaction():
        lifecycle.suppress(READER, "bounce", "")
    page = owner.post("/subscribers/new", email=READER, consent="on", lift="on")
    assert "is subscribed again" in page.text
    assert blog.get(READER).status == "confirmed"


def test_the_command_and_the_page_steer_one_relay(blog, owner, relay):
    def press(action):
        return owner.post("/relay", action=action, relay="default").text

    assert "Sending is paused." in press("pause")
    assert "paused already" in blog.cli("pause").output
    blog.call("send_email", READER, subject="Hi", text="Hi")
    blog.tick()
    assert relay.mail == []
    assert "tries the relay" in blog.cli("resume", "default").output
    assert "was not paused" in press("resume")
    blog.tick()
    assert len(relay.mail) == 1


def test_an_unknown_relay_is_refused(blog, owner):
    refused = blog.cli("pause", "other")
    assert (refused.exit_code, "The relays are: default." in refused.output) == (1, True)
    assert owner.post("/relay", action="pause", relay="other").status_code == 400
    assert owner.post("/relay", action="pause").status_code == 400
