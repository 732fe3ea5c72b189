"""What the host's own `url_for` gives while we run its code."""

from contextlib import nullcontext

import pytest
from flask import has_request_context, request, url_for

from flask_subscribe import urls


def with_a_post_page(app):
    app.add_url_rule("/posts/<int:id>", "post", lambda id: "")


@pytest.mark.parametrize("in_a_request", [True, False])
@pytest.mark.parametrize(
    ("base_url", "origin", "path"),
    [
        ("https://blog.example", "https://blog.example", "/posts/1"),
        ("https://example.com:8443/blog", "https://example.com:8443", "/blog/posts/1"),
        (None, "http://localhost:5000", "/posts/1"),
    ],
)
def test_urls_come_from_the_base_url(make_blog, in_a_request, base_url, origin, path):
    app = make_blog(before=with_a_post_page, base_url=base_url).app
    behind_a_proxy = app.test_request_context(base_url="http://127.0.0.1:8000/inner")
    with behind_a_proxy if in_a_request else nullcontext(), app.app_context():
        with urls.under_base_url():
            assert url_for("post", id=1) == path
            assert url_for("post", id=1, _external=True) == origin + path
            assert request.host_url == f"{origin}/"
        assert has_request_context() == in_a_request


def test_the_hosts_request_is_left_as_it_was(make_blog):
    app, calls = make_blog(before=with_a_post_page).app, []
    app.before_request(lambda: calls.append("before"))
    app.teardown_request(lambda _: calls.append("teardown"))
    app.teardown_appcontext(lambda _: calls.append("app teardown"))
    with app.test_request_context(base_url="http://127.0.0.1:8000"):
        with pytest.raises(ZeroDivisionError), urls.under_base_url():
            raise ZeroDivisionError
        assert url_for("post", id=1, _external=True) == "http://127.0.0.1:8000/posts/1"
        assert calls == []
