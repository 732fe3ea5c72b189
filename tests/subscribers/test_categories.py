"""The host's own mail that a person can leave, and taking any email back."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect
from support.blog import path
from support.browser import press, violations
from support.links import link

from flask_subscribe import InvalidInput, clock
from flask_subscribe.subscribers import lifecycle

TO = "reader@example.com"


def send(blog, category="replies", to=TO, days=0, **more):
    more = more if "template" in more else {"html": "<p>A reply</p>", **more}
    when = clock.now() + timedelta(days=days)
    return blog.call("send_email", to, subject="News", category=category, send_at=when, **more)


def status(blog, queued):
    return blog.call("get_send", queued.id).status


def complain(blog, email=TO):
    with blog.transaction():
        lifecycle.suppress(email, "complaint", "Spam")


@pytest.mark.every_database
def test_one_click_stops_that_category_and_nothing_else(blog, relay, time):
    blog.add()
    send(blog, to=f"A Reader <{TO}>")
    later = send(blog, days=1)
    blog.tick()
    (mail,) = relay.mail
    url = mail.link("/unsubscribe/")
    assert mail.message["List-Unsubscribe"] == f"<{url}>" and url in mail.text
    assert blog.open(url).status_code == 200 and status(blog, later) == "queued"

    assert blog.press(url, **{"List-Unsubscribe": "One-Click"}).status_code == 200
    assert status(blog, later) == send(blog).status == "cancelled"
    send(blog, "tips")
    blog.publish()
    time.advance(days=2)
    blog.tick()
    assert sorted(mail.subject for mail in relay.mail[1:]) == ["News", "Post 1"]


def test_a_stranger_stops_it_and_turns_it_on_again_in_a_browser(blog, relay, visit):
    send(blog, "<b>replies</b>")
    blog.tick()
    page = visit(blog.app, path(relay.mail[0].link("/unsubscribe/")))
    press(page, "Stop these emails")
    expect(page.get_by_role("heading")).to_have_text("“<b>replies</b>” emails are stopped")
    assert not violations(page) and send(blog, "<b>replies</b>").status == "cancelled"
    press(page, "Turn them on again")
    assert send(blog, "<b>replies</b>").status == "queued"


def test_the_layout_has_the_link_once_and_a_variable_cannot_replace_it(blog, relay):
    blog.template("reply.mjml", '{% extends "subscribe/email/layout.mjml" %}')
    send(blog, template="reply.mjml", variables={"unsubscribe_url": "https://else.example"})
    blog.tick()
    (mail,) = relay.mail
    assert mail.html.count("/unsubscribe/category/") == mail.text.count("/category/") == 1
    assert "Preferences" not in mail.html and "else.example" not in mail.html


LEAVING = {
    "unsubscribe": lambda blog, email: blog.call("unsubscribe", email),
    "erase": lambda blog, email: blog.call("erase", email),
    "complain": complain,
}


@pytest.mark.parametrize("way", LEAVING)
@pytest.mark.parametrize("who", ["stranger", "subscriber", "moved"])
def test_leaving_the_blog_cancels_what_waits(blog, relay, time, way, who):
    series, receipt = send(blog, "welcome", days=1), send(blog, None, days=1)
    email = TO if who == "stranger" else blog.add()
    if who == "moved":
        email = blog.call("change_email", TO, "new@example.com").email
    LEAVING[way](blog, email)
    assert status(blog, series) == "cancelled"
    afterwards = send(blog, to=email)
    time.advance(days=2)
    blog.tick()
    assert status(blog, receipt) == "sent"
    assert status(blog, afterwards) == ("cancelled" if way == "complain" else "sent")


@pytest.mark.parametrize("stage", ["rcpt", "end"])
def test_leaving_wins_over_a_claim_and_over_a_retry(blog, relay, time, stage):
    def leave(at, _address):
        if at == stage:
            relay.mend()
            blog.call("unsubscribe", TO)
        return "451 Later" if at == stage == "end" else None

    queued, relay.rule = send(blog), leave
    blog.run(time, every=60, hours=2)
    assert status(blog, queued) == "cancelled" and not relay.mail


def test_a_stop_follows_a_move_and_outlives_an_erasure(blog, relay):
    blog.add()
    send(blog)
    blog.tick()
    blog.press(relay.mail[0].link("/unsubscribe/"))
    blog.call("change_email", TO, "new@example.com")
    blog.call("erase", "new@example.com")
    assert send(blog, to="new@example.com").status == "cancelled"


def test_it_takes_the_bulk_share_and_a_later_one_is_not_waiting(make_blog, relay, time):
    blog = make_blog(budget="10/hour")
    for number in range(12):
        send(blog, to=f"reader{number}@example.com")
    send(blog, days=30)
    blog.run(time, every=5, minutes=55)
    assert len(relay.mail) == 9 and blog.call("tick").waiting == 3


def test_it_can_name_a_sender_with_a_relay_of_its_own(make_blog, relay, time):
    blog = make_blog(senders={"shop": {"from": "shop@blog.example", "budget": "unlimited"}})
    blog.add()
    blog.publish()
    send(blog, sender="shop")
    blog.tick()
    assert sorted(each.sender for each in relay.accepted) == [
        "news@blog.example",
        "shop@blog.example",
    ]
    assert {send.kind: send.relay for send in blog.sends()} == {"host": "shop", "post": "default"}


@pytest.mark.parametrize(
    "more",
    [{"cc": "other@example.com"}, {"headers": {"list-unsubscribe": "<x>"}}, {"category": ""}],
)
def test_refusals(blog, more):
    with pytest.raises(InvalidInput):
        send(blog, **more)


def test_a_forged_link_is_unknown(blog, relay):
    send(blog)
    blog.tick()
    url = relay.mail[0].link("/unsubscribe/")
    assert blog.press(url[:-3] + "AAA").status_code == 404
    assert blog.press(url.replace("/category", "")).status_code == 404


@pytest.mark.every_database
def test_cancel_send_takes_back_what_has_not_started(blog, relay):
    gone, waiting = send(blog, None), send(blog, None, days=1, key="later")
    blog.tick()
    assert blog.call("cancel_send", gone.id).status == "sent"
    assert blog.call("cancel_send", key="later").status == status(blog, waiting) == "cancelled"
    assert blog.call("cancel_send", key="unknown") is None

    claimed, answers = send(blog, None), []
    relay.rule = lambda at, _: (
        answers.append(blog.call("cancel_send", claimed.id)) if at == "rcpt" else None
    )
    blog.tick()
    assert answers[0].status == status(blog, claimed) == "cancelled" and len(relay.mail) == 1


def test_cancel_send_leaves_an_email_that_has_reached_somebody(blog, relay):
    relay.refuse("rcpt", "451 Later", only=["other@example.com"])
    partly = send(blog, None, cc="other@example.com")
    blog.tick()
    assert blog.call("cancel_send", partly.id).status == "queued"


def test_a_link_from_before_a_move_stops_it_at_the_new_address_too(blog, relay):
    blog.add()
    send(blog)
    blog.tick()
    blog.call("change_email", TO, "new@example.com")
    blog.press(relay.mail[0].link("/unsubscribe/"))
    assert send(blog, to="new@example.com").status == "cancelled"


def test_undoing_an_unsubscribe_brings_a_series_back(blog, relay, time):
    blog.add()
    series = send(blog, days=1)
    blog.press(link(blog, "unsubscribe"))
    blog.press(link(blog, "unsubscribe") + "/undo")
    blog.tick()
    assert status(blog, series) == "queued"
    time.advance(days=1)
    blog.tick()
    assert status(blog, series) == "sent"


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_requests_that_mail_the_same_people_do_not_wait_for_each_other(blog, relay, database):
    send(blog, "other")
    with blog.transaction():
        blog.subscribe.cancel_send(key="unknown")
        blog.subscribe.send_email(TO, subject="One", text="One", category="replies")
        send(blog, key="new")  # in a transaction of its own, which commits first
    blog.tick()
    blog.press(next(m for m in relay.mail if m.subject == "One").text.split()[-1])
    assert len(relay.mail) == 3 and send(blog).status == "cancelled"
