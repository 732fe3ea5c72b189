"""Sending an email's links through the redirect that counts clicks, for SUBSCRIBE_COUNT_CLICKS.

The text part keeps its links, since there a link's text is its URL.
"""

import html
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import quote, urlsplit

from ... import urls
from ...config import Config
from ...mailings import clicks
from .. import mime
from ..memo import Memo
from ..render import names
from ..render.rendering import Content
from .utm import HREF

MAX_LENGTH = 2_000  # of a redirect. Servers refuse one that is much longer

_TAG = re.compile(r"^[^>]*>|<[^>]*>")  # a link's text is read from within its opening tag

# It takes an email and, if that is one reader's own, the same email for a sample reader.
Counting = Callable[[Content, Content], Content]


class Redirects:
    """It lasts for one tick."""

    def __init__(self, config: Config) -> None:
        prefix = config.root + config.url_prefix
        self._token_links = tuple(f"{prefix}/{p}" for p in ("confirm", "manage", "unsubscribe"))
        self._start = urls.url_for("subscribe.follow_link", signed="-").removesuffix("-")
        self._page_of_post: Memo[str, str] = Memo(lambda url: clicks.page_of(urls.absolute(url)))
        self._hrefs: Memo[tuple[tuple[int, ...], str], str] = Memo(
            lambda key: self._redirect(*key), size=lambda key: len(key[1])
        )

    def counting(self, mailing_ids: list[int], posts: Mapping[str, int]) -> Counting:
        """`posts` has the ids of those in a digest, by their URLs. Their links count for them too."""
        by_page = {self._page_of_post[url]: post_id for url, post_id in posts.items()}

        def through_redirects(content: Content, sample: Content) -> Content:
            markup = content.html or ""
            # A link that differs between readers would tell who followed it.
            shared = {found[2] for found in HREF.finditer(sample.html or "")}

            def swap(found: re.Match[str]) -> str:
                href = found[2]
                text = markup[found.end() : markup.find("</a>", found.end())]
                if href not in shared or _shows_an_address(text, href):
                    return found[0]
                post_id = by_page.get(clicks.page_of(html.unescape(href)))
                ids = (*mailing_ids, post_id) if post_id else (*mailing_ids,)
                return found[1] + self._hrefs[ids, href]

            return replace(content, html=HREF.sub(swap, markup))

        return through_redirects

    def _redirect(self, mailing_ids: tuple[int, ...], href: str) -> str:
        url = html.unescape(href)
        is_personal = mime.has_a_slot(url) or names.is_in(url) or url.startswith(self._token_links)
        if is_personal or not mailing_ids or not _host_of(url) or not url.isprintable():
            return href
        redirect = f"{self._start}{clicks.sign(mailing_ids, url)}?to={quote(url, safe=':/')}"
        return redirect if len(redirect) <= MAX_LENGTH else href


def _host_of(url: str) -> str | None:
    """Only for a link to the web."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return parts.hostname if parts.scheme in ("http", "https") else None


def _shows_an_address(markup: str, href: str) -> bool:
    """Filters take a link for phishing if its text names one site and it leads to another."""
    text = _TAG.sub("", markup).lower()
    host = (_host_of(href) or "").removeprefix("www.")
    may_spell_it = "xn--" in host and "." in text  # in the letters that its name stands for
    return "://" in text or "www." in text or host in text or may_spell_it
