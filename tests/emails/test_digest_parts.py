"""A digest that is put together from parts is the one that rendering it whole gives."""

import re

import pytest

from flask_subscribe import state
from flask_subscribe.emails import post_html
from flask_subscribe.emails.kinds.digest_parts import DigestParts
from flask_subscribe.emails.kinds.list_mail import Writer
from flask_subscribe.emails.kinds.post_texts import PostText
from flask_subscribe.emails.render.rendering import Renderer

POSTS = {
    "plain": {},
    "covered": {"image": "/cover.png", "image_alt": 'A "cover"', "author": "Sample Author"},
    "marked": {"title": "<b>A & B</b> = {{name}} %s", "excerpt": ".\n\n.. <i>é</i>"},
    "hebrew": {"title": "שלום " * 40, "html": "<p>שלום עולם</p>"},
    "closed": {"groups": ["members"], "teaser": "<p>A taste</p>", "html": "<p>Secret</p>"},
}
READERS = [
    {"topics": ["plain"]},
    {"topics": ["plain", "covered"], "name": "Zoë <Sample>"},
    {"topics": ["covered", "marked"], "language": "es"},
    {"topics": ["marked", "closed"], "groups": ["members"]},
    {"topics": ["hebrew", "closed"]},
    {"topics": []},
]


@pytest.fixture
def send_digests(time):
    def send(blog):
        for number, choices in enumerate(READERS):
            blog.add(f"reader{number}@example.com", cadence="daily", **choices)
        for topic, fields in POSTS.items():
            time.advance(minutes=1)
            blog.publish(topic, topics=[topic], **fields)
        blog.tick()
        time.advance(days=1)
        blog.tick()

    return send


def send_again(blog):
    blog.sql("UPDATE subscribe_sends SET status = 'queued' WHERE kind = 'digest'")
    blog.tick()


def shown(mail):
    """A frame's style sheet also keeps the rules that its entries have inline."""
    html = re.sub("<style.*?</style>", "", mail.html, flags=re.DOTALL)
    return mail.recipients, mail.subject, mail.text, html


@pytest.mark.parametrize(
    "settings",
    [{}, {"utm": True, "count_clicks": True, "words": {"digest_intro": "For {{name|you}}"}}],
    ids=["plain", "with tags, clicks and names"],
)
def test_it_equals_the_digest_rendered_whole(make_blog, send_digests, relay, monkeypatch, settings):
    blog = make_blog(**settings)
    send_digests(blog)
    monkeypatch.setattr(DigestParts, "assemble", lambda *_: None)
    send_again(blog)
    assembled, whole = relay.mail[: len(READERS)], relay.mail[len(READERS) :]
    assert len(whole) == len(READERS)
    assert sorted(map(shown, assembled)) == sorted(map(shown, whole))


def test_more_readers_cost_no_more_renderings(blog, time, relay, monkeypatch):
    topics = "abcd"
    for number in range(1, 16):
        chosen = [topic for place, topic in enumerate(topics) if number >> place & 1]
        blog.add(f"reader{number}@example.com", cadence="daily", topics=chosen)
    for topic in topics:
        blog.publish(topic, topics=[topic])
    blog.tick()
    time.advance(days=1)
    rendered, render = [], Renderer.render
    monkeypatch.setattr(Renderer, "render", lambda *a: rendered.append(a) or render(*a))
    blog.tick()
    assert len({mail.text.partition("--")[0] for mail in relay.mail}) == 15
    assert len(rendered) == 4 + 4  # an entry for each post, and a frame for each number of posts


def test_a_busy_months_posts_are_each_converted_once(blog, time, monkeypatch):
    converted, body = [], "word " * 4000
    monkeypatch.setattr(post_html, "opening", lambda html, url: converted.append(url) or "Words")
    posts = [PostText("Busy", f"/busy/{number}", time(), html=body) for number in range(160)]
    with blog.app.app_context():
        writer = Writer(state.config(), Renderer())
        for start in 2 * list(range(0, 160, 20)):
            writer.digest(posts[start : start + 20], "monthly")
    assert len(converted) == 160


def test_a_hosts_styles_may_depend_on_an_entrys_place(blog, send_digests, relay):
    blog.template("subscribe/email/styles.css", ".entry + .entry { border-top: 7px solid red }")
    send_digests(blog)
    (mail,) = relay.to("reader1@example.com")
    entries = re.findall(r'<div class="entry"[^>]*>', mail.html)
    assert ["7px" in entry for entry in entries] == [False, True]
