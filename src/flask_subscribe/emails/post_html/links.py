"""Links in a post or an email."""

from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser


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


def hrefs(html: str) -> list[str]:
    return [node.attributes["href"] or "" for node in LexborHTMLParser(html).css("a[href]")]
