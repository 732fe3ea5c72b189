"""UTM tags on an email's links to the blog. They name the email, and never its reader.

They go into the finished email, so they reach the links of any template.
"""

import html
import re
import unicodedata
from dataclasses import replace
from urllib.parse import SplitResult, parse_qs, quote, urlencode, urlsplit

from ... import urls
from ...config import Config
from ..memo import Memo
from ..render.rendering import Content
from ..render.skeletons import Document

MAX_SLUG = 50  # characters

# The inliner has written every attribute as name="value".
HREF = re.compile(r'(<a(?:\s+[^\s<>="]+="[^"]*")*?\s+href=")([^"]*)')
# Parentheses belong to a URL only in pairs, since the text part puts links inside them.
_URL = re.compile(r'[Hh](?i:ttps?)://(?:[^\s<>"()]+|\([^\s<>"()]*\))++')
_PUNCTUATION = ".,;:!?'*]~"
_IMAGES = (".avif", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp")


def slug(title: str) -> str:
    """Letters with their marks, and digits, of any script."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in title.lower())
    return "-".join("".join(kept).split())[:MAX_SLUG].rstrip("-")


class Tagger:
    def __init__(self, config: Config, campaign: str) -> None:
        root = urlsplit(config.root)
        own_pages = (config.root, urls.absolute("/"), urls.absolute(config.archive_url))
        self._sites = {_site(urlsplit(url)) for url in own_pages}
        self._token_links = f"{root.path}{config.url_prefix}/"
        self._tags = dict(config.utm)
        self._tags.setdefault("utm_campaign", campaign)
        self._tagged = Memo(self._tag)
        self._tagged_hrefs = Memo(self._tag_href)

    def tagged(self, content: Content) -> Content:
        assert content.html and content.document
        markup = HREF.sub(lambda found: found[1] + self._tagged_hrefs[found[2]], content.html)
        return replace(content, html=markup, text=self._in_text(content.text, content.document))

    def _tag_href(self, href: str) -> str:
        url = html.unescape(href)
        tagged_url = self._tagged[url]
        return href if tagged_url == url else html.escape(tagged_url)

    def _in_text(self, text: str, document: Document) -> str:
        """Plain text does not say where a link ends, or what is one. Its HTML twin helps."""
        links = set(document.find("a[href]", "href"))
        not_links = _not_links(document, links)

        def tag(found: re.Match[str]) -> str:
            url = found[0] if found[0] in links else found[0].rstrip(_PUNCTUATION)
            may_run_into_words = url not in links and not url.isascii()
            if found[0] in not_links or url in not_links or may_run_into_words:
                return found[0]
            return self._tagged[url] + found[0].removeprefix(url)

        return _URL.sub(tag, text)

    def _tag(self, url: str) -> str:
        if not self._is_a_page_of_the_blog(url):
            return url
        address, hash_sign, fragment = url.strip().partition("#")
        page, _, query = address.partition("?")
        present = parse_qs(query, keep_blank_values=True)
        missing = {name: value for name, value in self._tags.items() if name not in present}
        query = "&".join(filter(None, (query, urlencode(missing, quote_via=quote))))
        return f"{page}?{query}{hash_sign}{fragment}"

    def _is_a_page_of_the_blog(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or _site(parts) not in self._sites:
                return False
        except ValueError:
            return False
        is_image = parts.path.lower().endswith(_IMAGES)
        return not is_image and not parts.path.startswith(self._token_links)


def _site(url: SplitResult) -> tuple[str, int | None]:
    port = None if url.port in (80, 443) else url.port
    return (url.hostname or "").removeprefix("www."), port


def _not_links(document: Document, links: set[str]) -> set[str]:
    """What would pass for a link in text: code, an image, and a link's part before a space."""
    sources = document.find("pre, code") + document.find("img[src]", "src")
    sources += [link for link in links if " " in link]
    return set(_URL.findall("\n".join(sources)))
