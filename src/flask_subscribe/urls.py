"""Absolute URLs for mail. They come from the base URL, never from a request."""

from typing import Any
from urllib.parse import urljoin, urlsplit

from . import state


def url_for(endpoint: str, **values: Any) -> str:
    root = urlsplit(state.config().root)
    anchor = values.pop("_anchor", None)
    values.pop("_external", None)
    adapter = state.current().app.url_map.bind(root.netloc, root.path or "/", None, root.scheme)
    return adapter.build(endpoint, values, force_external=True) + (f"#{anchor}" if anchor else "")


def absolute(url: str) -> str:
    """Resolve a link of the host's. A path may or may not include where the app is mounted."""
    root = state.config().root
    mount = urlsplit(root).path
    if url.startswith("/") and not url.startswith(("//", f"{mount}/")):
        return root + url
    return urljoin(f"{root}/", url)
