"""The host's word that an address's verified owner has just asked for its mail."""

import pytest

from flask_subscribe.store import session
from flask_subscribe.subscribers import lifecycle

READER = "reader@example.com"


@pytest.mark.every_database
def test_it_restores_their_own_choices_and_records_the_consent(blog, relay, time):
    blog.add(cadence="weekly", topics=["atlas"], name="Jo", groups=["members"])
    first_seen = time()
    blog.call("unsubscribe", READER)
    blog.submit(READER, topics="kiln", name="Typed by a stranger")
    assert blog.call("add", READER, confirmed=True).status == "unsubscribed"
    time.advance(hours=1)
    reader = blog.call("resubscribe", READER)
    assert (reader.status, reader.cadence, reader.topics) == ("confirmed", "weekly", ["atlas"])
    assert (reader.name, reader.groups) == ("Jo", ["members"])
    assert (reader.created_at, reader.confirmed_at) == (first_seen, time())
    assert "verified owner" in blog.cli("show", READER).output
    blog.tick()
    assert relay.mail == []


def test_it_adds_an_address_that_is_new_pending_or_erased(blog):
    blog.submit("pending@example.com", name="Typed by a stranger")
    blog.call("erase", blog.add("erased@example.com"))
    for name in ("new", "pending", "erased"):
        reader = blog.call("resubscribe", f"{name}@example.com")
        assert (reader.status, reader.name) == ("confirmed", None)
    assert blog.sql("SELECT * FROM subscribe_optouts") == []


@pytest.mark.parametrize("reason", ["bounce", "complaint", "blocked"])
def test_it_lifts_no_suppression(blog, reason):
    blog.add()
    with blog.app.app_context(), session.transaction():
        lifecycle.suppress(READER, reason, "")
    assert blog.call("resubscribe", READER).status == "suppressed"
    blog.call("erase", READER)
    assert blog.call("resubscribe", READER) is None
