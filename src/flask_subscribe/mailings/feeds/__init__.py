"""Posts from a feed, for blogs that have no publish step.

The feed is fetched and taken in here, in steps between which mail can go. `formats` reads its items
within `limits`, `entries` makes posts of them, and `matching` decides which are new.
"""

import hashlib
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from datetime import timedelta
from pathlib import Path
from typing import Any, Generic, TypeVar

from ... import clock, hooks, state
from ...config import Config
from ...errors import InvalidInput
from ...store import database, dialects, key_values, session
from . import entries
from .entries import Entry
from .limits import MAX_BYTES
from .matching import Matcher, Outcome

__all__ = ["Download", "Outcome", "is_due", "poll"]

MAX_SECONDS = 15  # for the feed to arrive
MAX_PARSING_SECONDS = 120
STEP_SECONDS = 0.5
POLL_EVERY = timedelta(minutes=5)

_LOCK = "feed_lock"  # two readers at once take turns
_UNFINISHED = "feed_first_read_unfinished"

T = TypeVar("T")


class _InBackground(Generic[T]):
    """Work that cannot be done in steps, and so has a thread of its own."""

    def __init__(self, work: Callable[[], T], seconds: int) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._future: Future[T] = Future()
        threading.Thread(target=self._run, args=[work], name="subscribe-feed", daemon=True).start()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._future.set_result(work())
        except Exception as error:
            self._future.set_exception(error)

    def result(self) -> Generator[None, None, T]:
        """Each step is a short wait."""
        session.stop_reading()
        while not wait([self._future], STEP_SECONDS).done:
            if time.monotonic() > self._deadline:
                raise InvalidInput(
                    f"The feed cannot be read: it took over {self._seconds} seconds."
                )
            yield
            session.stop_reading()
        return self._future.result()


class Download:
    """One reading of a feed. It is fetched at once, and the rest waits for the first step."""

    def __init__(self, source: str, *, skip_unchanged: bool = False) -> None:
        self.outcomes: list[Outcome] = []
        self._url = source if _is_remote(source) else ""
        # Once the feed has been read to its end, this key holds a hash of what it said.
        self._key = entries.digest(self._url or str(Path(source).resolve()))
        self._data = _InBackground(lambda: _fetch(source), MAX_SECONDS)
        self._steps = self._read(skip_unchanged)

    @property
    def has_new_posts(self) -> bool:
        return any(outcome.kind == "new" for outcome in self.outcomes)

    def step(self) -> bool:
        """Works or waits for a moment. Returns whether there is more to do."""
        for _ in self._steps:
            return True
        return False

    def take_in(self) -> Counter[str]:
        """Takes every step. Returns how many entries had each kind of outcome."""
        while self.step():
            continue
        return Counter(outcome.kind for outcome in self.outcomes)

    def _read(self, skip_unchanged: bool) -> Iterator[None]:
        data = yield from self._data.result()
        version = hashlib.sha256(data).hexdigest()
        if skip_unchanged and key_values.get(self._key) == version:
            return
        zone, topics = state.config().timezone, hooks.topics()
        parsing = _InBackground(
            lambda: entries.parse(data, self._url, zone, topics), MAX_PARSING_SECONDS
        )
        found, skipped = yield from parsing.result()
        yield from self._match(found, version)
        for item, reason in skipped:
            name = (item.title or item.link or item.guid)[: entries.MAX_TITLE]
            state.log.warning("The feed's entry %r was skipped. %s", name, reason)
            self.outcomes.append(Outcome("skipped", name, reason))

    def _match(self, found: list[Entry], version: str) -> Iterator[None]:
        with session.transaction():
            key_values.lock(_LOCK)
            matcher = Matcher(found)
            # A feed that has moved is known by its entries, unless a first read that was cut
            # short stored them. The rest of its archive would then pass for new.
            has_moved = matcher.knows_an_entry and key_values.get(_UNFINISHED) is None
            is_first = key_values.get(self._key) is None and not has_moved
            if is_first:
                key_values.stamp(_UNFINISHED)

        take = matcher.record if is_first else matcher.take
        waiting, gaps = deque(matcher.entries), dialects.WriteGaps(database.engine())
        while True:
            with session.transaction():
                key_values.lock(_LOCK)
                outcomes = _take_some(waiting, take)
                if not waiting:
                    key_values.put(self._key, version)
                    if is_first:
                        key_values.forget(_UNFINISHED)
            self.outcomes += outcomes
            if not waiting:
                return
            gaps.leave_if_due()
            yield


def _take_some(waiting: deque[Entry], take: Callable[[Entry], Outcome]) -> list[Outcome]:
    """As many as fit in one step."""
    outcomes, ends_at = [], time.monotonic() + STEP_SECONDS
    while waiting:
        outcomes.append(take(waiting.popleft()))
        if time.monotonic() >= ends_at:
            break
    return outcomes


def is_due(config: Config) -> bool:
    if not config.feed_url:
        return False
    last = key_values.time_of("feed_polled")
    return last is None or abs(clock.now() - last) >= POLL_EVERY


def poll(config: Config) -> Download:
    with session.transaction():
        key_values.stamp("feed_polled")
    return Download(str(config.feed_url), skip_unchanged=True)


def _is_remote(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def _fetch(source: str) -> bytes:
    import httpx  # on use, since every tick loads this module

    from ... import download

    deadline = time.monotonic() + MAX_SECONDS
    try:
        if _is_remote(source):
            options: dict[str, Any] = {"timeout": MAX_SECONDS, "follow_redirects": True}
            with httpx.stream("GET", source, headers=download.PLAIN, **options) as response:
                return download.content(response, MAX_BYTES, deadline)
        with Path(source).open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # a pipe does not tell its size
        if len(data) > MAX_BYTES:
            raise download.Unfetchable(f"it is larger than {MAX_BYTES:,} bytes")
        return data
    except (OSError, httpx.HTTPError, httpx.InvalidURL, download.Unfetchable) as error:
        raise InvalidInput(f"The feed cannot be read: {error}.") from None
