"""Absolute URLs for mail. They come from the base URL, never from a request."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urljoin, urlsplit

from flask import Flask
from werkzeug.routing import MapAdapter

from . import state
from .config import DEVELOPMENT_URL, Config


def host_of(base_url: str) -> str:
    """As a browser names it in a request."""
    root = urlsplit(base_url)
    usual_port = ":443" if root.scheme == "https" else ":80"
    return root.netloc.lower().removesuffix(usual_port)


def subdomain_of(app: Flask, base_url: str) -> str | None:
    """The subdomain whose routes answer at the base URL, if the app has its routes by subdomain."""
    host = host_of(base_url)
    domain = (app.config["SERVER_NAME"] or "").lower().partition(":")[0]
    if not domain or f".{domain}" not in host:
        return None
    # Flask is asked, since its versions differ on whether SERVER_NAME alone turns subdomains on.
    adapter = app.test_request_context(base_url=base_url).url_adapter
    if adapter and host.startswith(f"{adapter.subdomain}."):
        return adapter.subdomain
    return None


def _adapter(base_url: str) -> MapAdapter:
    app, root = state.current().app, urlsplit(base_url)
    domain = host_of(base_url)
    if subdomain := subdomain_of(app, base_url):
        domain = domain.removeprefix(f"{subdomain}.")
    return app.url_map.bind(domain, root.path or "/", subdomain, root.scheme)


def url_for(endpoint: str, **values: Any) -> str:
    anchor = values.pop("_anchor", None)
    values.pop("_external", None)
    url = _adapter(state.config().root).build(endpoint, values, force_external=True)
    return f"{url}#{anchor}" if anchor else url


def absolute(url: str) -> str:
    """Resolve a link of the host's. A path may or may not include where the app is mounted."""
    config = state.config()
    root = config.root
    if url == "/":
        return separate_site(config) or f"{root}/"
    mount = urlsplit(root).path
    if url.startswith("/") and not url.startswith(("//", f"{mount}/")):
        return root + url
    return urljoin(f"{root}/", url)


def separate_site(config: Config) -> str | None:
    """Where the blog is, if this app only does its mail and has no front page of its own."""
    if not config.base_url:
        return None
    site = _archive_elsewhere(config) or _site_of_the_feed(config)
    if site and not _adapter(config.base_url).test("/"):
        return site
    return None


def _archive_elsewhere(config: Config) -> str | None:
    archive = urljoin(config.root, config.archive_url)
    return archive if host_of(archive) != host_of(config.root) else None


def _site_of_the_feed(config: Config) -> str | None:
    """Only if we are on a subdomain of it. Any other host may be a feed service, or internal."""
    feed = urlsplit(config.feed_url or "")
    domain = (feed.hostname or "").removeprefix("www.")
    if domain and config.site_host.endswith(f".{domain}"):
        return f"{feed.scheme}://{feed.netloc.rpartition('@')[2]}/"  # without the feed's login
    return None


@contextmanager
def under_base_url() -> Iterator[None]:
    """Run the host's code as if in a stranger's request for the base URL.

    So `flask.url_for` gives the same in a view, behind a proxy, in a command and in a tick.
    """
    base_url = state.config().base_url or DEVELOPMENT_URL
    made_up = state.current().app.test_request_context(base_url=base_url)
    made_up.url_adapter = _adapter(base_url)
    with state.borrowed(made_up):
        yield
