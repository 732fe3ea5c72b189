"""Fetching a feed and taking in its entries."""

import threading
import time
from collections import Counter
from concurrent.futures import Future, wait
from datetime import timedelta
from pathlib import Path
from typing import Any

from ... import clock, state
from ...config import Config
from ...errors import InvalidInput
from ...store import key_values, session
from . import entries
from .matching import Matcher, Outcome

MAX_BYTES = 20_000_000
MAX_SECONDS = 15
STEP_SECONDS = 1
POLL_EVERY = timedelta(minutes=5)


class Download:
    """A feed on its way, in a thread of its own, so that a slow server holds up no mail."""

    def __init__(self, source: str) -> None:
        self._source, self._deadline = source, time.monotonic() + MAX_SECONDS
        self._data: Future[bytes] = Future()
        self.has_new_posts = False
        threading.Thread(target=self._run, name="subscribe-feed", daemon=True).start()

    def _run(self) -> None:
        try:
            self._data.set_result(_fetch(self._source, self._deadline))
        except Exception as error:
            self._data.set_exception(error)

    def wait(self, seconds: float) -> bool:
        """True once it has ended, or has taken too long."""
        wait([self._data], min(seconds, self._deadline - time.monotonic()))
        return self._data.done() or time.monotonic() >= self._deadline

    def step(self) -> bool:
        """Works or waits for a moment. Returns whether there is more to do."""
        session.stop_reading()
        if not self.wait(STEP_SECONDS):
            return True
        self.has_new_posts = self.take_in()["new"] > 0
        return False

    def take_in(self) -> Counter[str]:
        """Returns how many entries had each kind of outcome."""
        return Counter(outcome.kind for outcome in self.take_in_each())

    def take_in_each(self) -> list[Outcome]:
        self.wait(MAX_SECONDS)
        if not self._data.done():
            raise InvalidInput(f"The feed cannot be read: it took over {MAX_SECONDS} seconds.")
        url = self._source if _is_remote(self._source) else ""
        found, skipped = entries.parse(self._data.result(), url, state.config().timezone)
        marker = entries.digest(url or str(Path(self._source).resolve()))
        with session.transaction():
            key_values.lock("feed_lock")  # two readers at once take turns
            matcher = Matcher(found, read_before=key_values.get(marker) is not None)
            outcomes = matcher.take_all()
            key_values.stamp(marker)
        for item, reason in skipped:
            name = item.title or item.link or item.guid
            state.log.warning("The feed's entry %r was skipped. %s", name, reason)
            outcomes.append(Outcome("skipped", name, reason))
        return outcomes


def is_due(config: Config) -> bool:
    if not config.feed_url:
        return False
    last = key_values.time_of("feed_polled")
    return last is None or abs(clock.now() - last) >= POLL_EVERY


def poll(config: Config) -> Download:
    with session.transaction():
        key_values.stamp("feed_polled")
    return Download(str(config.feed_url))


def _is_remote(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def _fetch(source: str, deadline: float) -> bytes:
    import httpx  # on use, since every tick loads this module

    from ... import download

    try:
        if _is_remote(source):
            options: dict[str, Any] = {"timeout": MAX_SECONDS, "follow_redirects": True}
            with httpx.stream("GET", source, headers=download.PLAIN, **options) as response:
                return download.content(response, MAX_BYTES, deadline)
        if Path(source).stat().st_size > MAX_BYTES:
            raise download.Unfetchable(f"it is larger than {MAX_BYTES:,} bytes")
        return Path(source).read_bytes()
    except (OSError, httpx.HTTPError, httpx.InvalidURL, download.Unfetchable) as error:
        raise InvalidInput(f"The feed cannot be read: {error}.") from None
