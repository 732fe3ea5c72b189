"""A page acts on what it showed, and what was asked for meanwhile is neither lost nor slipped in."""

from selectolax.lexbor import LexborHTMLParser
from support.links import READER, link, link_to_last_request

NEW = "new@example.org"


def ticked(response):
    return [box.attributes["value"] for box in LexborHTMLParser(response.text).css("[checked]")]


def test_undo_ends_on_a_page_that_can_be_reloaded(blog):
    blog.add()
    leave = link(blog, "unsubscribe")
    blog.press(leave)
    undone = blog.client.post(f"{leave}/undo")
    assert undone.status_code == 303
    assert "You are subscribed again" in blog.client.get(undone.location).text
    blog.press(leave)
    assert "You are unsubscribed" in blog.client.get(undone.location).text


def test_subscribing_again_does_not_confirm_what_a_stranger_asked_for_since(blog, time):
    blog.add(topics=["atlas"], cadence="weekly")
    manage = link(blog, "manage")
    blog.press(manage, action="unsubscribe")
    time.advance(minutes=20)
    shown = LexborHTMLParser(blog.open(manage).text).css_first("[name=shown]").attributes["value"]
    blog.submit(topics="kiln", name="Sample Stranger")
    answer = blog.press(manage, action="resubscribe", shown=shown)
    assert "changed after you opened" in answer.text
    assert blog.get(READER).status == "unsubscribed"


def test_the_default_cadence_is_a_choice_if_nothing_else_is_asked_for(blog):
    blog.submit(cadence="weekly")
    blog.submit()
    assert blog.get(READER).cadence == "weekly"
    blog.submit(cadence="each")
    assert blog.get(READER).cadence == "each"


def test_a_link_that_was_mailed_offers_what_was_asked_for_past_the_limit(blog):
    blog.add(topics=["atlas"])
    for _ in range(3):
        blog.submit(cadence="daily")
    mailed = link_to_last_request(blog, "manage")
    blog.submit(topics="kiln")
    assert ticked(blog.open(mailed)) == ["atlas", "kiln", "daily"]


def test_a_name_from_the_host_outlasts_its_confirming(blog):
    blog.call("add", READER, name="Sample Reader")
    blog.submit(name="Sample Stranger")
    assert blog.call("add", READER, confirmed=True).name == "Sample Reader"


def test_a_move_keeps_a_sign_up_that_waits_at_the_new_address(blog):
    blog.add(topics=["atlas"])
    for _ in range(3):
        blog.submit(NEW, topics="kiln")
    blog.press(link(blog, "manage"), action="move", email=NEW)
    assert len(blog.sends(kind="change")) == 1
    confirm = link_to_last_request(blog, "confirm")
    assert "Atlas and Kiln" in blog.open(confirm).text
    blog.press(confirm)
    assert blog.get(NEW).topics == ["atlas", "kiln"]
