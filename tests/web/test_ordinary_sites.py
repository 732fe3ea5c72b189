"""Sites with subdomains, hosts of their own, a mount, a proxy in front, or no secret key."""

import re
from urllib.parse import urljoin

import pytest
from flask import Flask, render_template_string
from support.blog import SETTINGS
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from flask_subscribe import ConfigError, Post, Subscribe, clock, on_published, urls
from flask_subscribe.testing import capture

READER = "reader@example.com"
BY_SUBDOMAIN, BY_HOST = {"subdomain_matching": True}, {"host_matching": True}


def make_site(base_url, options=None, server_name=None, **place):
    """A blog whose last route takes every path, as with Flask-FlatPages."""
    app = Flask("blog", static_folder=None, **(options or {}))
    app.config.update(SETTINGS, TESTING=True, SUBSCRIBE_DATABASE_URL="sqlite://")
    app.config.update(SUBSCRIBE_BASE_URL=base_url, SERVER_NAME=server_name)
    Subscribe(app).admin_guard(lambda: True)
    app.add_url_rule("/", "home", lambda: render_template_string("{{ subscribe_form() }}"), **place)
    app.add_url_rule("/<path:name>", "page", lambda name: f"The page {name}", **place)
    return app


def action(response):
    return urljoin(response.request.url, re.search(r'<form[^>]* action="(.*?)"', response.text)[1])


@pytest.mark.parametrize("mount", ["", "/notes"])
@pytest.mark.parametrize(
    ("origin", "options", "server_name", "place"),
    [
        ("https://blog.example.com", BY_SUBDOMAIN, "example.com", {"subdomain": "blog"}),
        ("https://en.blog.example.com", BY_SUBDOMAIN, "example.com", {"subdomain": "en.blog"}),
        ("http://blog.example.com:8000", BY_SUBDOMAIN, "example.com:8000", {"subdomain": "blog"}),
        ("https://example.com", BY_SUBDOMAIN, "example.com", {}),
        ("https://blog.example.com", BY_HOST, None, {"host": "blog.example.com"}),
        ("http://blog.example.com:8000", BY_HOST, None, {"host": "blog.example.com:8000"}),
        ("https://blog.example.com", {}, None, {}),
    ],
)
def test_every_mailed_link_opens(origin, options, server_name, place, mount):
    root = origin + mount
    app = make_site(root, options, server_name, **place)
    app.wsgi_app = DispatcherMiddleware(Flask("other"), {mount: app.wsgi_app})
    client = app.test_client()

    with capture(app) as outbox:
        form = action(client.get(f"{root}/"))
        assert form == f"{root}/subscribe"
        client.post(form, data={"email": READER})
        confirm = outbox.tick()[0].link("/confirm/")
        assert confirm.startswith(f"{root}/subscribe/confirm/")
        assert client.post(confirm, follow_redirects=True).status_code == 200
        with app.app_context():
            assert urls.url_for("page", name="first") == f"{root}/first"
            on_published.send(app, post=Post(1, "First", "/first", clock.now()))
        mail = outbox.tick()[0]

    assert client.get(mail.link("/first")).text == "The page first"
    manage = mail.link("/manage/")
    assert action(client.get(manage)) == manage
    left = client.post(mail.link("/unsubscribe/"), data={"List-Unsubscribe": "One-Click"})
    assert left.status_code == 200
    with app.app_context():
        assert Subscribe().get(READER).status == "unsubscribed"


@pytest.mark.parametrize("root", ["https://example.com", "https://blog.example.com"])
def test_an_admin_stays_on_the_host_that_has_their_cookies(root):
    app = make_site("https://blog.example.com", BY_SUBDOMAIN, "example.com", subdomain="blog")
    page = app.test_client().get(f"{root}/subscribe/admin/settings")
    assert 'href="/subscribe/admin/subscribers"' in page.text


def test_a_mailed_link_to_another_subdomain_goes_there():
    app = make_site("https://blog.example.com", BY_SUBDOMAIN, "example.com", subdomain="blog")
    app.add_url_rule("/cart", "cart", subdomain="shop")
    app.add_url_rule("/login", "login")
    with app.app_context():
        assert urls.url_for("cart") == "https://shop.example.com/cart"
        assert urls.url_for("login") == "https://example.com/login"


def test_a_server_name_alone_does_not_move_mailed_links():
    app = make_site("https://www.example.com", server_name="example.com")
    with app.app_context():
        assert urls.url_for("subscribe.form") == "https://www.example.com/subscribe"
    assert "<form" in app.test_client().get("https://www.example.com/subscribe").text


@pytest.mark.parametrize(
    ("settings", "has_a_front_page", "site"),
    [
        ({"ARCHIVE_URL": "https://me.example/blog/"}, False, "https://me.example/blog/"),
        ({"ARCHIVE_URL": "https://me.example/blog/"}, True, None),
        ({"ARCHIVE_URL": "https://mail.blog.example/archive"}, False, None),
        ({"FEED_URL": "https://me:pw@www.blog.example/a/rss"}, False, "https://www.blog.example/"),
        ({"FEED_URL": "https://feeds.example/blog"}, False, None),
    ],
)
def test_the_sites_name_links_to_the_blog(settings, has_a_front_page, site):
    app = Flask("companion")
    app.config.update(SETTINGS, TESTING=True, SUBSCRIBE_DATABASE_URL="sqlite://")
    app.config["SUBSCRIBE_BASE_URL"] = "https://mail.blog.example"
    app.config.update({f"SUBSCRIBE_{name}": value for name, value in settings.items()})
    subscribe = Subscribe(app)
    if has_a_front_page:
        app.add_url_rule("/", "home")
    with app.app_context():
        email = subscribe.preview(Post(1, "First", "/first", clock.now()))
    assert f'href="{site or "https://mail.blog.example/"}"' in email.html
    assert f'<a href="{site or "/"}">Example</a>' in app.test_client().get("/subscribe").text


def test_a_feed_url_with_a_malformed_host_is_refused(make_blog):
    with pytest.raises(ConfigError, match="SUBSCRIBE_FEED_URL is malformed"):
        make_blog(feed_url="https://[blog.example/feed.xml")


@pytest.mark.parametrize("hosts_own", [None, "no-cache, no-store"])
def test_a_proxy_is_told_not_to_mask_addresses(make_blog, hosts_own):
    blog = make_blog()
    blog.subscribe.admin_guard(lambda: True)

    @blog.app.after_request
    def set_caching(response):
        if hosts_own:
            response.headers["Cache-Control"] = hosts_own
        return response

    with capture(blog.app) as outbox:
        pages = [blog.submit(), blog.open(outbox.tick()[0].link("/confirm/"))]
    pages.append(blog.open("/subscribe/admin/subscribers"))
    for page in pages:
        assert READER in page.text
        assert page.headers["Cache-Control"] == f"{hosts_own or 'no-store'}, no-transform"
    assert blog.open("/").headers.get("Cache-Control") == hosts_own


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("key", [None, ""])
def test_without_a_secret_key_the_admin_is_told_and_a_stranger_is_not(make_blog, method, key):
    blog = make_blog({"SECRET_KEY": key})
    assert blog.client.open("/subscribe/admin/settings", method=method).status_code == 404
    blog.subscribe.admin_guard(lambda: True)
    answer = blog.client.open("/subscribe/admin/settings", method=method)
    assert answer.status_code == 503
    assert "SECRET_KEY is not set" in answer.text


def test_without_a_secret_key_a_signed_in_readers_page_logs_why(make_blog, caplog):
    blog = make_blog({"SECRET_KEY": None})
    blog.subscribe.reader_loader(lambda: READER)
    blog.add()
    assert blog.open("/subscribe/manage").status_code == 503
    assert "SECRET_KEY is not set" in caplog.text
