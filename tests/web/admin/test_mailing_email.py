"""The email on a mailing's page, and its test."""

import pytest
from selectolax.lexbor import LexborHTMLParser
from support.admin import Owner

ME = "me@example.com"


def shown(owner, mailing_id):
    """The subject and the text part."""
    page = LexborHTMLParser(owner.get(f"/mailings/{mailing_id}").text)
    return [page.css_first(f"[data-show={name}]").text() for name in ("subject", "text")]


def before_the_footer(text):
    return text.replace("\r\n", "\n").partition("You get this email")[0]


def assert_shows_and_tests(owner, relay, mailing_id, real):
    subject, text = shown(owner, mailing_id)
    assert (subject, before_the_footer(text)) == (real.subject, before_the_footer(real.text))
    assert "250 queued" in owner.post(f"/mailings/{mailing_id}/test", to=ME).text
    assert before_the_footer(relay.to(ME)[-1].text) == before_the_footer(real.text)


@pytest.mark.every_database
def test_a_post_and_a_run_of_digests(make_blog, relay, time):
    blog = make_blog(recent_posts=2)
    owner = Owner(blog)
    each, daily = blog.add(), blog.add("daily@example.com", cadence="daily")
    for number in (1, 2):
        blog.publish(number, html=f"<p>Body {number}</p>")
    blog.run(time, every=1440, days=1)
    blog.publish(3)
    blog.tick()
    assert_shows_and_tests(owner, relay, 2, next(m for m in relay.to(each) if "2" in m.subject))
    assert_shows_and_tests(owner, relay, 3, relay.to(daily)[0])
    for number in (1, 2):
        blog.withdraw(number)
    assert "All of its posts have been paused, withdrawn" in owner.get("/mailings/3").text


def test_a_run_of_catch_up_digests(blog, owner, relay, time):
    reader = blog.add()
    blog.cli("pause")
    for number in (1, 2):
        blog.publish(number)
        blog.run(time, every=750, minutes=1500)
    blog.cli("resume")
    blog.tick()
    (real,) = relay.to(reader)
    assert "2 new posts" in real.subject
    assert_shows_and_tests(owner, relay, 3, real)


def test_a_letter_with_its_warnings(blog, owner, relay):
    reader = blog.add()
    markdown = "We **moved** to [here](http://localhost:5000/new)."
    blog.call("send_letter", "News", markdown)
    assert "these links: http://localhost:5000/new" in owner.get("/mailings/1").text
    blog.tick()
    assert_shows_and_tests(owner, relay, 1, relay.to(reader)[0])


def test_a_broken_template_leaves_the_page_working(blog, owner, relay):
    blog.publish()
    blog.template("subscribe/email/post.mjml", "{% if %}")
    page = owner.get("/mailings/1")
    assert (page.status_code, "post.mjml" in page.text) == (200, True)
    assert "The test was not sent" in owner.post("/mailings/1/test", to=ME).text
    assert blog.sends() == []


@pytest.mark.every_database
def test_one_press_is_one_test(blog, owner, relay):
    blog.publish()
    assert "not a valid address" in owner.post("/mailings/1/test", to="me").text
    assert owner.post("/mailings/2/test", to=ME).status_code == 404
    pages = [owner.post("/mailings/1/test", to=ME, test_nonce=nonce).text for nonce in "aab"]
    assert ["no second test" in page for page in pages] == [False, True, False]
    assert relay.copies == {ME: 2}
