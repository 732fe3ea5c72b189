"""Absolute URLs for mail. They come from the base URL, never from a request."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urljoin, urlsplit

from flask import has_request_context
from flask.globals import app_ctx
from werkzeug.routing import MapAdapter

from . import state


def _adapter(base_url: str) -> MapAdapter:
    root = urlsplit(base_url)
    return state.current().app.url_map.bind(root.netloc, root.path or "/", None, root.scheme)


def url_for(endpoint: str, **values: Any) -> str:
    anchor = values.pop("_anchor", None)
    values.pop("_external", None)
    url = _adapter(state.config().root).build(endpoint, values, force_external=True)
    return f"{url}#{anchor}" if anchor else url


def absolute(url: str) -> str:
    """Resolve a link of the host's. A path may or may not include where the app is mounted."""
    root = state.config().root
    mount = urlsplit(root).path
    if url.startswith("/") and not url.startswith(("//", f"{mount}/")):
        return root + url
    return urljoin(f"{root}/", url)


class _PathBuilder:
    """Builds paths where Flask asks for full URLs. They are made absolute when mail is made."""

    def __init__(self, adapter: MapAdapter) -> None:
        self._adapter = adapter

    def build(self, *arguments: Any, **options: Any) -> str:
        options.update(force_external=False, url_scheme=None)
        return self._adapter.build(*arguments, **options)


@contextmanager
def url_for_without_a_request() -> Iterator[None]:
    """Let the host's code call `flask.url_for` in a script or a command, without SERVER_NAME.

    A made-up request would do that too, but its end would run the host's teardown functions.
    """
    context: Any = app_ctx
    if has_request_context() or context.url_adapter is not None:
        yield
        return
    context.url_adapter = _PathBuilder(_adapter(state.config().base_url or "http://localhost"))
    try:
        yield
    finally:
        context.url_adapter = None
