"""The posts that an email lists for further reading, which its reader is not owed."""

from functools import cached_property
from itertools import islice

from ...outbox.audience import Edition, Profile, editions
from ...outbox.eligibility import RUNNING
from ...outbox.states import Kind
from ...store.row_types import Version
from ...store.tables import mailings

IN_WELCOME = 5


class RecentPosts:
    """Those that were mailed and are not stopped. They are read once, and only if a list needs them."""

    @cached_property
    def _all(self) -> list[Edition]:
        return editions(mailings.c.kind == Kind.POST, RUNNING, mailings.c.notify)

    def for_welcome(self, reader: Profile) -> tuple[Version, ...]:
        return _newest(self._all, reader, IN_WELCOME)

    def before(self, post_id: int | None, reader: Profile, count: int) -> tuple[Version, ...]:
        """On any topic. If the post is not released yet, all of them were before it."""
        if not count:
            return ()
        earlier = self._all
        if post := next((each for each in earlier if each.id == post_id), None):
            earlier = [e for e in earlier if (e.released_at, e.id) < (post.released_at, post.id)]
        return _newest(earlier, reader._replace(topics=()), count)


def _newest(posts: list[Edition], reader: Profile, count: int) -> tuple[Version, ...]:
    versions = (post.version_for(reader) for post in posts)
    return tuple(islice(filter(None, versions), count))
