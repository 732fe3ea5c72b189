"""A reader moves their subscription to another address."""

import re

import pytest
from support.links import READER, link, link_to_last_request

from flask_subscribe.subscribers import lifecycle

NEW = "new@example.org"


@pytest.fixture
def blog(blog):
    blog.add(topics=["atlas"], cadence="weekly")
    blog.press(link(blog, "manage"), cadence="weekly", topics="atlas", name="Sample")
    return blog


def ask(blog, new_email=NEW):
    blog.press(link(blog, "manage"), action="move", email=new_email)
    return link_to_last_request(blog, "confirm")


@pytest.mark.every_database
def test_it_takes_effect_when_the_new_address_confirms_even_twice(blog):
    confirm = ask(blog)
    page = blog.open(confirm).text
    assert (NEW in page, READER in page, "Sample" in page) == (True, False, False)
    assert blog.get(NEW) is None
    for _ in range(2):
        manage = blog.open(blog.press(confirm).location).text
        assert (NEW in manage, "now go to this address" in manage) == (True, True)
    assert "Your address is changed" in blog.open(confirm).text
    assert (blog.get(READER), blog.get(NEW).topics) == (None, ["atlas"])


def test_a_double_tap_that_merges_two_subscriptions(blog):
    blog.add(NEW)
    confirm = ask(blog)
    assert NEW in blog.open(blog.press(confirm).location).text
    assert NEW in blog.open(blog.press(confirm).location).text


def test_the_old_addresss_links_can_only_unsubscribe(blog):
    blog.press(link(blog, "unsubscribe"))
    blog.submit()
    old_confirm = link_to_last_request(blog, "confirm")
    blog.press(old_confirm)
    mistyped = ask(blog, "stranger@example.org")
    manage, bulk = link(blog, "manage"), link(blog, "preferences")
    blog.press(ask(blog))
    before = blog.get(NEW)

    for url in (old_confirm, mistyped, manage, bulk):
        for answer in (blog.open(url), blog.press(url)):
            assert answer.location is None
            assert not re.search(r"@|/manage/\w", answer.text)
    for action in ("save", "pause", "move", "download", "erase", "link"):
        fields = {"cadence": "daily", "until": "2030-02-01", "email": READER}
        assert blog.press(manage, action=action, **fields).status_code == 403
    assert blog.get(NEW) == before
    assert blog.press(manage, action="unsubscribe").status_code == 200
    assert blog.get(NEW).status == "unsubscribed"


def test_a_request_that_was_replaced_or_has_run_out_gives_nothing(blog, time):
    replaced, late = ask(blog, "stranger@example.org"), ask(blog)
    answers = [blog.open(replaced), blog.press(replaced)]
    time.advance(days=7, seconds=1)
    answers += [blog.open(late), blog.press(late, action="link")]
    for answer in answers:
        assert (answer.status_code, "was not changed" in answer.text) == (410, True)
        assert not re.search(r"@|/manage/\w", answer.text)
    assert blog.get(READER).status == "confirmed"


def test_the_answer_reveals_nothing_about_the_new_address(blog):
    blog.add("known@example.org")
    with blog.transaction():
        lifecycle.suppress("angry@example.org", "complaint", "")
    answers = set()
    for address in (NEW, "known@example.org", "angry@example.org"):
        answer = blog.press(link(blog, "manage"), action="move", email=address)
        answers.add((answer.status_code, answer.text.replace(address, "")))
    assert [status for status, _ in answers] == [200]


def test_it_is_under_the_forms_limit(blog):
    manage, fields, visitor = link(blog, "manage"), {"action": "move"}, blog.visitor()
    answers = [blog.client.post(manage, data={**fields, "email": NEW}, **visitor) for _ in range(6)]
    assert [answer.status_code for answer in answers] == [200] * 3 + [400] * 2 + [429]


def test_the_link_in_bulk_mail_cannot_ask_for_it(blog):
    bulk = link(blog, "preferences")
    assert "New address" not in blog.open(bulk).text
    assert blog.press(bulk, action="move", email=NEW).status_code == 403
    assert blog.sends() == []


def test_a_signed_in_readers_new_address_must_confirm_too(blog):
    blog.subscribe.reader_loader(lambda: READER)
    page = blog.open("/subscribe/manage").text
    assert "Your account keeps its address" in page
    token = re.search('name="csrf_token" value="(.+?)"', page)[1]
    assert blog.press("/subscribe/manage", action="move", email=NEW).status_code == 400
    blog.press("/subscribe/manage", action="move", email=NEW, csrf_token=token)
    assert [(send.kind, send.recipient) for send in blog.sends()] == [("change", NEW)]
    assert blog.get(NEW) is None
