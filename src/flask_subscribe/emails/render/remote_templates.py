"""Templates over HTTP(S), through a cache folder that workers can share."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import httpx
import jinja2

from ... import clock, download, state
from ...config import Config
from ...download import Unfetchable
from ...errors import TemplateError

MAX_BYTES = 1_000_000
MAX_SECONDS = 5
MAX_REDIRECTS = 3
NAME = re.compile(r"(?:[\w@+-][\w@+.-]*/)*[\w@+-][\w@+.-]*", re.ASCII)
_ABSENT = b"\0"  # what the cache holds for a 404


class RemoteLoader(jinja2.BaseLoader):
    def __init__(self, base_url: str, headers: Mapping[str, str], config: Config) -> None:
        self._base, self._headers, self._ttl = base_url, headers, config.template_ttl
        default = Path(config.app.instance_path, "subscribe-templates")
        self._folder = Path(config.template_cache or default)
        self._down: str | None = None  # once it is, this loader does not wait for it again
        self._served: set[str] = set()

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, None]:
        if not NAME.fullmatch(template):
            raise jinja2.TemplateNotFound(template)
        url, stem = f"{self._base}/{template}", template.rpartition(".")[0]
        try:
            data = self._read(url)
        except Unfetchable as error:
            if not (template.endswith(".txt") and stem in self._served):
                raise TemplateError(f"{template} cannot be fetched: {error}") from None
            data = _ABSENT  # a text twin is optional
        if data == _ABSENT:
            raise jinja2.TemplateNotFound(template)
        self._served.add(stem)
        return data.decode(), url, None

    def _read(self, url: str) -> bytes:
        # Senders with other credentials may see other files, and must not share a copy.
        key = repr((url, sorted(self._headers.items())))
        path = self._folder / hashlib.sha256(key.encode()).hexdigest()
        copy = path.read_bytes() if path.exists() else None
        if copy is not None and 0 <= clock.now().timestamp() - path.stat().st_mtime < self._ttl:
            return copy
        try:
            data = self._fetch(url)
        except Unfetchable:
            if copy is None or copy == _ABSENT:
                raise
            return copy
        self._store(path, data)
        return data

    def _store(self, path: Path, data: bytes) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(data)
            os.utime(file.name, (clock.now().timestamp(),) * 2)
            os.replace(file.name, path)
        except OSError as error:
            state.log.warning("Cannot write to SUBSCRIBE_TEMPLATE_CACHE: %s", error)

    def _fetch(self, url: str) -> bytes:
        if self._down:
            raise Unfetchable(self._down)
        headers = {**self._headers, **download.PLAIN}
        deadline = time.monotonic() + MAX_SECONDS
        try:
            with httpx.Client(headers=headers, timeout=MAX_SECONDS) as client:
                for _ in range(MAX_REDIRECTS + 1):
                    with client.stream("GET", url) as response:
                        if response.status_code in (404, 410):
                            return _ABSENT
                        if response.next_request is None:
                            return download.content(response, MAX_BYTES, deadline)
                        url = str(response.next_request.url)
                    if _origin(url) != _origin(self._base):
                        raise Unfetchable("it redirects to another host")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            self._down = type(error).__name__
            raise Unfetchable(self._down) from None
        raise Unfetchable("it redirects too often")


def _origin(url: str) -> tuple[object, ...]:
    parsed = httpx.URL(url)
    return parsed.scheme, parsed.host, parsed.port
