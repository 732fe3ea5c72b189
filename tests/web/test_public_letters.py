"""Letters with a page of their own, and the host's own list of mailings."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect
from support.browser import overflows, violations

from flask_subscribe import InvalidInput
from flask_subscribe.monitoring import progress
from flask_subscribe.web import letters

TEXT = "Hi {{name|friend}}, see [the kiln](posts/kiln). <script>alert(1)</script> [x](javascript:1)"


def write(blog, subject="News, {{name}}", **more):
    return blog.call("send_letter", subject, TEXT, **more)


def shown(blog, id):
    is_listed = f'/letters/{id}"' in blog.client.get("/subscribe/letters").text
    assert is_listed == (blog.client.get(f"/subscribe/letters/{id}").status_code == 200)
    return is_listed


@pytest.mark.every_database
def test_its_email_links_to_a_page_with_no_name_and_no_token(blog, relay):
    blog.add(name="Sample Name")
    id = write(blog, public=True)
    assert not shown(blog, id)
    blog.tick()
    url = relay.mail[0].link("/letters/")
    page = blog.open(url)
    assert shown(blog, id) and url in relay.mail[0].text
    assert "<h1>News</h1>" in page.text and "Hi friend," in page.text
    assert 'href="https://blog.example/posts/kiln"' in page.text and "<form" in page.text
    assert not any(x in page.text for x in ("Sample Name", "/unsubscribe", "<script>", '"javasc'))
    assert not {"X-Robots-Tag", "Set-Cookie"} & set(page.headers.keys())


def test_only_public_letters_that_went_out_are_shown(blog, owner, relay, time):
    blog.add()
    blog.publish()
    private, members = write(blog), write(blog, groups=["members"])
    later = write(blog, public=True, send_at=time() + timedelta(days=1))
    blog.tick()
    assert not any(shown(blog, id) for id in (1, private, members, later))
    assert "/letters/" not in relay.mail[-1].html

    for id in (1, private, members, later):
        owner.post(f"/mailings/{id}", action="show")
    assert [id for id in (1, private, members, later) if shown(blog, id)] == [private]
    owner.post(f"/mailings/{private}", action="hide")
    assert not shown(blog, private)
    owner.post(f"/mailings/{private}", action="show")
    owner.post(f"/mailings/{private}", action="cancel")
    assert not shown(blog, private)


def test_a_letter_to_a_group_cannot_be_written_as_public(blog, owner):
    with pytest.raises(InvalidInput, match="group cannot be public"):
        write(blog, public=True, groups=["members"])
    typed = {"title": "News", "markdown": "Text", "groups": "members", "public": "on"}
    assert "group cannot be public" in owner.post("/letters/new", action="review", **typed).text


def test_in_the_hosts_base_with_a_form_that_works(make_blog, time, relay, visit, monkeypatch):
    monkeypatch.setattr(letters, "PAGE_SIZE", 1)
    blog = make_blog(base_template="base.html")
    base = '<html lang="en"><title>Base</title><main>{% block content %}{% endblock %}</main>'
    blog.template("base.html", base + "<footer>{{ subscribe_form() }}</footer>")
    write(blog, "First", public=True)
    write(blog, "Second", public=True)
    blog.tick()
    page = visit(blog.app, "/subscribe/letters", viewport={"width": 360, "height": 640})
    page.get_by_role("link", name="Older letters").click()
    page.get_by_role("link", name="First").click()
    page.get_by_label("Email address").fill("reader@example.com")
    assert not violations(page) and not overflows(page)
    page.get_by_role("button", name="Subscribe", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Check your inbox")


def test_the_host_lists_mailings(blog, time, monkeypatch):
    monkeypatch.setattr(progress, "PAGE", 2)
    blog.add(cadence="daily")
    blog.publish()
    public, _ = write(blog, public=True), write(blog, "Private")
    blog.tick()
    released_at = time()
    blog.run(time, every=24 * 60, days=1)
    with blog.transaction():
        assert [(m.kind, m.title, m.url, m.released_at) for m in blog.subscribe.mailings()] == [
            ("letter", "Private", None, released_at),
            ("letter", "News", f"https://blog.example/subscribe/letters/{public}", released_at),
            ("post", "Post 1", "/posts/1", released_at),
        ]
        assert [mailing.sent for mailing in blog.subscribe.mailings("post")] == [1]
        with pytest.raises(InvalidInput):
            blog.subscribe.mailings("digest")
