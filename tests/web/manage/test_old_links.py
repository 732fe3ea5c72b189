"""Links that are opened late, twice, or after their subscriber is gone."""

import re

import pytest
from support.links import READER, link, link_to_last_request


def come_back(blog):
    blog.submit()
    blog.press(link_to_last_request(blog, "confirm"))


@pytest.mark.every_database
def test_an_unsubscribe_link_works_for_good(blog, time):
    blog.add()
    unsubscribe = link(blog, "unsubscribe")
    blog.press(unsubscribe)
    time.advance(days=400)
    blog.tick()
    assert blog.get(READER) is None
    for answer in (blog.open(unsubscribe), blog.press(unsubscribe)):
        assert (answer.status_code, "You are unsubscribed" in answer.text) == (200, True)

    come_back(blog)
    page = blog.open(unsubscribe)
    assert (page.status_code, "<button" in page.text, "@" in page.text) == (200, True, False)
    for power in ("/digest?cadence=weekly", "/preferences"):
        assert blog.press(unsubscribe + power).status_code == 410
    assert (blog.get(READER).status, blog.get(READER).cadence) == ("confirmed", "each")
    assert blog.press(unsubscribe, **{"List-Unsubscribe": "One-Click"}).status_code == 200
    assert blog.press(unsubscribe + "/undo").status_code == 410
    assert blog.get(READER).status == "unsubscribed"


@pytest.mark.parametrize("purpose", ["confirm", "manage", "unsubscribe"])
def test_a_forged_link_to_a_deleted_subscriber_is_unknown(blog, purpose):
    blog.add()
    forged = link(blog, purpose)[:-43] + "A" * 43
    blog.call("erase", READER)
    assert [blog.open(forged).status_code, blog.press(forged).status_code] == [404, 404]


def test_a_confirm_link_whose_address_is_deleted_offers_the_form(blog, relay, time):
    blog.submit()
    blog.tick()
    time.advance(days=7, hours=2)
    blog.tick()
    assert blog.get(READER) is None
    page = blog.open(relay.mail[0].link("/confirm/"))
    assert (page.status_code, "This link has expired" in page.text) == (410, True)
    assert re.search(r'href="/subscribe[?"]', page.text)


def test_after_undo_no_confirm_link_says_that_it_was_cancelled(blog):
    blog.submit()
    earlier = link_to_last_request(blog, "confirm")
    blog.submit()
    used = link_to_last_request(blog, "confirm")
    blog.press(used)
    blog.press(link(blog, "unsubscribe"))
    blog.press(link(blog, "unsubscribe") + "/undo")
    assert all("You are subscribed" in blog.open(url).text for url in (used, earlier))


def test_a_double_tap_on_erase(blog):
    blog.add()
    manage = link(blog, "manage")
    for _ in range(2):
        answer = blog.press(manage, action="erase")
        assert (answer.status_code, "Your data is erased" in answer.text) == (200, True)
    assert "has been deleted" in blog.open(manage).text
    come_back(blog)
    answer = blog.press(manage, action="erase")
    assert (answer.status_code, "erased" in answer.text) == (403, False)
    assert blog.get(READER).status == "confirmed"


def test_a_double_tap_on_erase_when_signed_in(blog):
    blog.add()
    blog.subscribe.reader_loader(lambda: READER)
    token = re.search('name="csrf_token" value="(.+?)"', blog.open("/subscribe/manage").text)[1]
    for _ in range(2):
        assert "is erased" in blog.press("/subscribe/manage", action="erase", csrf_token=token).text
