"""Templates over HTTP: the cache, the source's faults, and the limits on both."""

import pytest
from support.source import Source

from flask_subscribe import InvalidInput
from flask_subscribe.emails.render import remote_templates


@pytest.fixture
def blog(make_blog, source, time):
    source.files["/mail/note.html"] = "<p>One {{ name }}</p>"
    return make_blog(
        template_url=f"{source.url}/mail", template_headers={"Authorization": "Bearer k"}
    )


def deliver(blog, template="note.html"):
    queued = blog.call("send_email", "a@example.com", template, "Hi", {"name": "<Ana>"})
    blog.tick()
    return blog.call("get_send", queued.id)


def test_a_copy_serves_for_a_minute_and_for_as_long_as_the_source_is_down(
    blog, relay, source, time
):
    deliver(blog)
    source.files["/mail/note.html"] = "<p>Two</p>"
    deliver(blog)
    time.advance(seconds=60)
    deliver(blog)
    source.status = 503
    time.advance(days=1)
    deliver(blog)
    assert [mail.text for mail in relay.mail] == ["One <Ana>\n"] * 2 + ["Two\n"] * 2
    assert source.requests[0] == ("/mail/note.html", "Bearer k")


def test_with_no_copy_the_send_waits_and_a_404_fails_it(blog, relay, source):
    source.status = 503
    assert (deliver(blog).status, blog.sends()[0].attempts) == ("queued", 0)
    assert "the source answered 503" in blog.cli("status").output
    source.status = 200
    assert deliver(blog, "gone.html").status == "failed"
    assert len(relay.mail) == 1


def test_a_remote_template_can_extend_our_layout(blog, relay, source):
    source.files["/mail/a/b.mjml"] = (
        '{% extends "subscribe/email/layout.mjml" %}{% block content %}<mj-text>{{ name }}</mj-text>{% endblock %}'
    )
    source.files["/mail/a/b.txt"] = "Twin"
    deliver(blog, "a/b.mjml")
    assert ("&lt;Ana&gt;" in relay.mail[0].html, relay.mail[0].text) == (True, "Twin\n")


def test_a_name_cannot_leave_the_base_url(blog, source):
    for name in ("../x.html", "//127.0.0.1/x.html", "http://127.0.0.1/x.html"):
        with pytest.raises(InvalidInput):
            deliver(blog, name)
    assert {deliver(blog, name).status for name in ("%2e%2e/x.html", "a?b.html", "a#.html")} == {
        "failed"
    }
    source.files["/mail/up.html"] = "{% include '../secret.html' %}"
    assert deliver(blog, "up.html").status == "queued"
    assert [path for path, _ in source.requests] == ["/mail/up.html"]


def test_redirects_are_followed_on_the_same_host_only(blog, source):
    other = Source()
    other.files["/x.html"] = "Elsewhere"
    source.redirects = {
        "/mail/moved.html": "/mail/note.html",
        "/mail/away.html": f"{other.url}/x.html",
    }
    assert [deliver(blog, name).status for name in ("moved.html", "away.html")] == [
        "sent",
        "queued",
    ]
    assert other.requests == []
    other.close()


def test_size_and_time_are_capped(blog, source, monkeypatch):
    source.files["/mail/big.html"] = "x" * (remote_templates.MAX_BYTES + 1)
    assert deliver(blog, "big.html").status == "queued"
    monkeypatch.setattr(remote_templates, "MAX_SECONDS", 0.2)
    source.delay = 1
    assert deliver(blog).status == "queued"


@pytest.mark.parametrize(
    "text", ["{{ name.__class__.__mro__ }}", "{{ config.SECRET_KEY }}", "{{ url_for.__globals__ }}"]
)
def test_remote_templates_run_in_the_sandbox(blog, relay, source, text):
    source.files["/mail/note.html"] = text
    assert (deliver(blog).status, relay.mail) == ("failed", [])
