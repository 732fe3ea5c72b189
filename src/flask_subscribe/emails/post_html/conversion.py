"""What the passes over one post share: where it lives, its links, and their warnings."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urljoin

from math_core import LatexToMathML
from selectolax.lexbor import LexborHTMLParser

from ... import state
from ...values import Attachment
from .tree import Element, link


@dataclass
class Conversion:
    url: str
    title: str = ""
    pictures: dict[str, Attachment] = field(default_factory=dict)  # by their `src`
    decorations: set[str] = field(default_factory=set)  # the `src` of those that need no alt text
    formulas: int = 0  # how many were read as TeX
    macros: set[str] = field(default_factory=set)  # the commands that those define
    _warnings: Counter[str] = field(default_factory=Counter)

    @cached_property
    def tex_parser(self) -> LatexToMathML:
        """It numbers the post's equations."""
        return LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)

    def warn(self, message: str) -> None:
        self._warnings[message] += 1

    @property
    def warnings(self) -> list[str]:
        counted = self._warnings.items()
        return [text if count == 1 else f"{text} ({count} times)" for text, count in counted]

    def fragment_of(self, href: str) -> str | None:
        """What follows the # in a link to a place in this post. None for any other link."""
        page, sign, fragment = (resolve(self.url, href) or "").partition("#")
        is_here = page.rstrip("/") == self.url.partition("#")[0].rstrip("/")
        return fragment if sign and is_here else None

    def stand_in(self, what: str, label: str, url: str | None = None) -> Element:
        """A link within a line, in place of something that mail cannot show."""
        self.warn(f"{what} cannot be shown in mail, so a link stands for it.")
        stand_in = link(url or self.url, label)
        stand_in.look = "stand-in"
        return stand_in

    def boxed_stand_in(self, what: str, label: str, url: str | None = None) -> Element:
        return Element("div", [self.stand_in(what, label, url)], look="embed")


EXAMPLES = 3


def resolve(base: str, link: str | None) -> str | None:
    """The absolute http(s) URL, or None."""
    try:
        url = urljoin(base, link.strip()) if link else ""
    except ValueError:
        return None
    return url if url.lower().startswith(("http://", "https://")) else None


def resolve_link(base: str, link: str) -> str | None:
    """As `resolve`, for a link that a reader follows."""
    link = link.strip()
    return link if link.lower().startswith(("mailto:", "tel:")) else resolve(base, link)


def examples(urls: Iterable[str]) -> str:
    """The first few, for a warning that must stay short however many there are."""
    distinct = list(dict.fromkeys(urls))
    named = ", ".join(map(_short, distinct[:EXAMPLES]))
    others = len(distinct) - EXAMPLES
    return f"{named} and {others:,} more" if others > 0 else named


def _short(url: str) -> str:
    if url.startswith("cid:"):
        return "a pasted image"
    root = state.config().root
    if url.startswith(f"{root}/"):
        url = url.removeprefix(root)
    return url if len(url) <= 70 else f"{url[:35]}…{url[-34:]}"


def hrefs(html: str) -> list[str]:
    return [node.attributes["href"] or "" for node in LexborHTMLParser(html).css("a[href]")]
