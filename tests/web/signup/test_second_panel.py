"""What the pages show and save when somebody fills in a form more than once."""

from selectolax.lexbor import LexborHTMLParser
from support.links import READER, link, link_to_last_request

from flask_subscribe.subscribers import signup
from flask_subscribe.subscribers.preferences import Preferences

OFFER = "Press Save to finish."


def ticked(answer):
    return [box.attributes["value"] for box in LexborHTMLParser(answer.text).css("[checked]")]


def ask(blog, purpose, **fields):
    blog.submit(**fields)
    return link_to_last_request(blog, purpose)


def test_a_topic_is_offered_until_the_reader_saves(blog):
    blog.add(topics=["atlas"], cadence="weekly")
    manage = ask(blog, "manage", topics="kiln", cadence="daily")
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


def test_a_second_confirmation_shows_both_topics(blog):
    first, second = (ask(blog, "confirm", topics=topic) for topic in ("atlas", "kiln"))
    blog.press(first)
    assert "about Atlas and Kiln." in blog.open(second).text


def test_the_confirm_page_shows_the_name(blog):
    with blog.transaction():
        signup.request(READER, Preferences("each", name="<i>Sample"), "form")
    assert "call you &lt;i&gt;Sample." in blog.open(link_to_last_request(blog, "confirm")).text


def test_a_pending_readers_page_shows_their_latest_request(blog):
    blog.submit(topics="atlas")
    blog.submit(topics="kiln", cadence="daily", headers={"Accept-Language": "es"})
    manage = link(blog, "manage")
    assert "con las entradas sobre Kiln." in blog.open(manage).text
    blog.press(manage, action="resubscribe")
    assert (blog.get(READER).topics, blog.get(READER).cadence) == (["kiln"], "daily")
