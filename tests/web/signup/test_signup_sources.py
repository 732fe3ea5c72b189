"""Counting which forms and pages bring sign-ups."""

import re

import pytest
from flask import render_template_string
from playwright.sync_api import expect

from flask_subscribe.subscribers import sources

READER = "reader@example.com"
POST = "https://blog.example/posts/1"


def counted(blog, days=30):
    with blog.transaction():
        return sources.busiest(days)


def consent(blog):
    return blog.sql("SELECT source FROM subscribe_subscribers")[0].source


def confirm(blog, relay, email=READER):
    blog.tick()
    blog.press(relay.to(email)[-1].link("/confirm/"))


@pytest.mark.every_database
def test_a_person_counts_once_and_a_subscriber_not_at_all(blog, relay, time):
    blog.submit(blog.add("known@example.com"), source="footer")
    blog.submit("robot@example.com", source="footer", website="spam")
    blog.submit("never@example.com", {"Referer": POST}, source="footer")
    blog.submit(READER, {"Referer": POST}, source="footer")
    time.advance(days=1)
    blog.submit(READER, source="panel")
    blog.submit("other@example.com", {"Referer": POST}, source="Footer")
    for _ in range(2):
        confirm(blog, relay)
    blog.submit(READER, source="panel")
    assert counted(blog) == [("footer", "/posts/1", 2, 1), ("Footer", "/posts/1", 1, 0)]
    assert counted(blog, days=1) == [("Footer", "/posts/1", 1, 0)]
    assert type(counted(blog)[0].asked) is int


@pytest.mark.every_database
def test_the_figures_outlive_the_readers_for_90_days(blog, relay, time):
    for email in (READER, "never@example.com"):
        blog.submit(email, source="footer")
    confirm(blog, relay)
    blog.call("erase", READER)
    time.advance(days=89)
    blog.tick()
    assert blog.sql("SELECT id FROM subscribe_subscribers") == []
    assert counted(blog, days=90) == [("footer", "", 2, 1)]
    time.advance(days=2)
    blog.tick()
    assert blog.sql("SELECT id FROM subscribe_sources") == []


def test_a_link_that_an_admin_sent_confirms_for_the_form(blog, owner, relay):
    blog.submit(source="footer")
    owner.post("/subscribers/1", action="resend")
    blog.tick()
    for mail in relay.mail:
        blog.press(mail.link("/confirm/"))
    assert (len(relay.mail), counted(blog)) == (2, [("footer", "", 1, 1)])


def test_somebody_who_left_and_comes_back_counts_again(blog, relay):
    for _ in range(2):
        blog.submit(source="footer")
        confirm(blog, relay)
        blog.call("unsubscribe", READER)
    assert counted(blog) == [("footer", "", 2, 2)]


def test_strangers_cannot_add_rows_without_end(blog, monkeypatch):
    monkeypatch.setattr(sources, "ROWS_A_DAY", 2)
    for number, name in enumerate("abcdea"):
        blog.submit(f"r{number}@example.com", source=name)
    assert counted(blog) == [("", "Other pages", 3, 0), ("a", "", 2, 0), ("b", "", 1, 0)]


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        (f"{POST}?email=a@example.com#token", "/posts/1"),
        ("https://blog.example", "/"),
        ("https://blog.example/caf%C3%A9", "/café"),
        ("https://blog.example/@ana/top-10-mp3-players-2030", "/@ana/top-10-mp3-players-2030"),
        ("https://ana:secret@Static.example/about", "static.example/about"),
        ("https://blog.example/subscribe/manage/abc", "/subscribe"),
        ("https://blog.example/users/a%40example.com/posts", "/users/…/posts"),
        ("https://blog.example/reset/eyJ1c2VyIjoxfQ.ZxYq1A.k3Jd9sLq0Zp", "/reset/…"),
        ("https://blog.example/draft/3f2b8c1e-9d4a-4e7b-a1c5-6b0f2d8e7a93", "/draft/…"),
        ("https://blog.example/a\0b\r\n", "/ab"),
        ("https://blog.example/" + "long-" * 100, ("/" + "long-" * 36)[:180]),
        ("javascript:alert(1)", ""),
        ("https://[broken/", ""),
    ],
)
def test_a_page_is_kept_without_secrets(blog, sent, kept):
    blog.submit(page=sent)
    assert counted(blog) == [("", kept, 1, 0)]
    assert kept in consent(blog) or len(kept) > 100
    assert consent(blog).endswith(" from 198.51.0.1")


@pytest.mark.every_database
def test_any_name_can_be_stored(blog):
    names = {"ana@example.com": "…", "ad?token=1": "ad", "a\0\n\ud800": "a", "🎉" * 500: "🎉" * 100}
    for number, name in enumerate(names):
        fields = {"email": f"r{number}@example.com", "source": name, "page": ["no", "text"]}
        assert blog.client.post("/subscribe", json=fields, **blog.visitor()).json["ok"]
    assert {row.form for row in counted(blog)} == set(names.values())


def test_a_refusal_keeps_the_source_for_the_consent_record(blog, relay):
    refused = blog.submit("nope", {"Referer": POST}, source="<b>side")
    hidden = dict(re.findall(r'name="(source|page)" value="(.*?)"', refused.text))
    assert hidden == {"source": "&lt;b&gt;side", "page": POST}
    blog.submit(READER, {"Referer": "https://blog.example/subscribe"}, source="<b>side", page=POST)
    confirm(blog, relay)
    assert consent(blog) == f"form “<b>side” on {POST} from 198.51.0.2"


def test_the_full_form_does_not_vary_by_where_the_visitor_was(blog):
    pages = [blog.client.get("/subscribe", headers={"Referer": url}).text for url in (POST, "")]
    assert pages[0] == pages[1]


@pytest.mark.parametrize(
    ("javascript", "by_link", "expected"),
    [
        (True, False, "/post"),
        (True, True, "/post"),
        (False, False, "/post"),
        (False, True, "/post"),
    ],
)
def test_a_browser_tells_the_form_and_the_page(visit, blog, javascript, by_link, expected):
    form = "{{ subscribe_form(source='side bar') }}"
    blog.app.add_url_rule("/post", "post", lambda: render_template_string(form))
    page = visit(blog.app, "/post?secret=1", java_script_enabled=javascript)
    if by_link:
        page.get_by_role("button", name="Choose what you get").click()
        page.wait_for_url("**/subscribe")
    page.get_by_label("Email address").fill(READER)
    page.get_by_role("button", name="Subscribe").click()
    expect(page.get_by_text("Check your inbox")).to_be_visible()
    assert counted(blog) == [("side bar", expected, 1, 0)]
