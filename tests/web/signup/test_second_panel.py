"""What the pages show and save when somebody fills in a form more than once."""

from dataclasses import replace

import pytest
from selectolax.lexbor import LexborHTMLParser
from support.links import READER, link, link_to_last_request

from flask_subscribe import clock

OFFER = "Press Save to finish."


def ticked(answer):
    return [box.attributes["value"] for box in LexborHTMLParser(answer.text).css("[checked]")]


def ask(blog, purpose, **fields):
    blog.submit(**fields)
    return link_to_last_request(blog, purpose)


def test_a_topic_is_offered_until_the_reader_saves(blog):
    blog.add(topics=["atlas"], cadence="weekly")
    manage = ask(blog, "manage", topics="kiln")
    for _ in range(2):
        page = blog.open(manage)
        assert f"You asked to follow Kiln. {OFFER}" in page.text
        assert ticked(page) == ["atlas", "kiln", "weekly"]
    assert blog.get(READER).topics == ["atlas"]
    assert OFFER not in blog.open(link(blog, "manage")).text

    blog.press(manage, cadence="weekly", topics="atlas")
    page = blog.open(manage)
    assert (OFFER in page.text, ticked(page)) == (False, ["atlas", "weekly"])


def test_an_offer_never_narrows_a_reader_who_follows_everything(blog):
    blog.add(topics=["atlas"])
    manage = ask(blog, "manage", topics="kiln")
    blog.call("update", READER, topics=[])
    page = blog.open(manage)
    assert (OFFER in page.text, ticked(page)) == (False, ["each"])


def test_a_reader_who_gets_no_posts_is_offered_the_forms_choices(blog):
    blog.add(topics=["atlas"], cadence="none")
    page = blog.open(ask(blog, "manage", cadence="daily"))
    assert (OFFER in page.text, ticked(page)) == (True, ["daily"])


@pytest.mark.parametrize(("followed", "topics"), [(["atlas"], ["atlas", "kiln"]), ([], [])])
def test_a_cadence_and_a_name_are_offered_too(blog, followed, topics):
    blog.add(topics=followed)
    page = blog.open(ask(blog, "manage", topics="kiln", cadence="daily", name="Jo"))
    assert (ticked(page), 'value="Jo"' in page.text) == ([*topics, "daily"], True)
    assert (blog.get(READER).cadence, blog.get(READER).name) == ("each", None)


@pytest.mark.every_database
def test_requests_add_up_and_either_link_confirms_them_all(blog):
    first = ask(blog, "confirm", topics="atlas", cadence="weekly", name="<i>Sample")
    second = ask(blog, "confirm", topics="kiln")
    for url in (first, second):
        page = blog.open(url).text
        assert "Monday morning with posts about Atlas and Kiln." in page
        assert "Your name: &lt;i&gt;Sample" in page
    pending = blog.get(READER)
    assert (pending.topics, pending.cadence, pending.name) == (
        ["atlas", "kiln"],
        "weekly",
        "<i>Sample",
    )
    blog.press(first)
    assert blog.get(READER) == replace(pending, status="confirmed", confirmed_at=clock.now())
    assert "You are subscribed" in blog.open(second).text


@pytest.mark.parametrize("by", ["host", "admin", "command"])
def test_asking_a_pending_reader_again_keeps_their_choices(blog, owner, by):
    blog.submit(topics="atlas", cadence="weekly", name="Jo", language="es")
    before = blog.get(READER)
    if by == "host":
        blog.call("add", READER)
    elif by == "admin":
        owner.post("/subscribers/1", action="resend")
    else:
        blog.cli("add", READER)
    assert len(blog.sends()) == 2
    blog.press(link_to_last_request(blog, "confirm"))
    assert blog.get(READER) == replace(before, status="confirmed", confirmed_at=clock.now())
    assert (before.topics, before.language) == (["atlas"], "es")


def test_the_host_can_name_the_default_cadence(blog):
    blog.submit(cadence="weekly")
    assert blog.call("add", READER, cadence="each").cadence == "each"


def test_a_request_past_the_daily_limit_counts_for_the_links_that_were_sent(blog):
    links = [ask(blog, "confirm", topics="atlas") for _ in range(3)]
    blog.submit(topics="kiln")
    blog.press(links[0])
    assert (len(blog.sends()), blog.get(READER).topics) == (3, ["atlas", "kiln"])


def test_using_a_link_starts_the_daily_limit_again(blog):
    links = [ask(blog, "confirm") for _ in range(3)]
    blog.press(links[0])
    for _ in range(4):
        blog.submit()
    assert len(blog.sends(kind="manage")) == 3


def test_a_pending_readers_page_shows_what_they_asked_for(blog):
    blog.submit(topics="atlas")
    blog.submit(topics="kiln", cadence="daily", headers={"Accept-Language": "es"})
    manage = link(blog, "manage")
    assert "con las entradas sobre Atlas y Kiln." in blog.open(manage).text
    blog.press(manage, action="resubscribe")
    assert (blog.get(READER).topics, blog.get(READER).cadence) == (["atlas", "kiln"], "daily")
