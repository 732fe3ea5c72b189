"""A post's HTML, made safe and fit for mail clients."""

import html as stdlib_html
import re
import textwrap
import unicodedata
from urllib.parse import urljoin

import nh3
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ... import hooks
from ...i18n import gettext as _

WIDTH = 536  # the column, in pixels

# A post with more tags cannot fit in an email, and parsers slow down badly on deep nesting.
MAX_TAGS = 20_000
MAX_DEPTH = 60

_TAGS = set(
    "a abbr b blockquote br caption cite code dd del div dl dt em figcaption figure h1 h2 h3 h4"
    " h5 h6 hr i img ins kbd li mark ol p pre q s samp small span strong sub sup table tbody td"
    " tfoot th thead tr u ul".split()
)
_DROPPED = set("script style form button select textarea svg template title annotation".split())
_ATTRIBUTES = {
    "*": {"dir", "lang", "style"},
    "a": {"href"},
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan", "align"},
    "th": {"colspan", "rowspan", "align"},
}
# Pygments' and highlight.js's, which the layout colours.
_TOKENS = set(
    "k kc kd kn kr kt ow s s1 s2 sa sb sd se si c c1 cm cp cs ch m mi mf mh nf nc nd nb nt na"
    " hljs-keyword hljs-string hljs-comment hljs-number hljs-title hljs-built_in".split()
)
_TEXT = ConversionOptions(
    extract_metadata=False, preprocessing=PreprocessingOptions(enabled=False), autolinks=True
)


class Html(Markup):
    """Cleaned HTML. It goes into the email as it is, without passing through MJML."""


def clean(html: str, url: str) -> Html | None:
    """`url` is the post's own. None if the post is too large to be worth trying."""
    if html.count("<") > MAX_TAGS:
        return None
    tree = LexborHTMLParser(f"<!doctype html><body>{html}")
    _flatten(tree.root)
    for node in reversed(tree.css("iframe, video, audio, embed, object")):
        _embed_as_link(node, url)
    for node in tree.css("img"):
        _fit_image(node, url)
    for node in tree.css("p, h1, h2, h3, h4, h5, h6, ul, ol, blockquote, figcaption"):
        if "dir" not in node.attributes and (direction := _direction(node.text())):
            node.attrs["dir"] = direction
    cleaned = nh3.clean(
        tree.html or "",
        tags=_TAGS,
        clean_content_tags=_DROPPED,
        attributes=_ATTRIBUTES,
        allowed_classes={"span": _TOKENS, "p": {"embed"}, "img": {"natural"}},
        filter_style_properties={"text-align", "font-weight", "font-style", "text-decoration"},
        url_schemes={"http", "https", "mailto", "tel"},
        url_relative=("rewrite_with_base", url),
        link_rel=None,
    )
    # A wide table scrolls in its box, and does not stretch the email.
    return Html(
        cleaned.replace("<table", '<div class="wide"><table').replace("</table>", "</table></div>")
    )


def _flatten(root: LexborNode | None) -> None:
    """Tags that were never closed nest without end. Past a depth, keep only their text."""
    level = [root] if root else []
    for _depth in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter()]
    for node in level:
        for unwanted in reversed(node.css("script, style")):
            if unwanted != node:
                unwanted.decompose()
        node.replace_with("" if node.tag in _DROPPED else node.text(separator=" "))


def _embed_as_link(node: LexborNode, url: str) -> None:
    source = node.css_first("source[src]") or node
    target = _resolve(url, source.attributes.get("src") or source.attributes.get("data"))
    label = node.attributes.get("title") or (
        _("Listen to the audio")
        if node.tag == "audio"
        else _("Watch the video")
        if node.tag == "video" or "youtu" in (target or "") or "vimeo" in (target or "")
        else _("Open the embedded content")
    )
    link = Markup('<p class="embed"><a href="{}">▶ {}</a></p>').format(target or url, label)
    if replacement := LexborHTMLParser(link).css_first("p"):
        node.replace_with(replacement)


def _fit_image(node: LexborNode, url: str) -> None:
    given = node.attributes
    candidates = (
        given.get("src"),
        given.get("data-src"),
        (given.get("srcset") or "").split(" ")[0],
    )
    source = next(filter(None, (_resolve(url, candidate) for candidate in candidates)), None)
    if source is None:
        node.replace_with(given.get("alt") or "")
        return
    node.attrs["src"], node.attrs["alt"] = hooks.rewrite_image(source), given.get("alt") or ""
    width = (given.get("width") or "").removesuffix("px")
    if width.isdecimal() and len(width) < 6:
        node.attrs["width"] = str(min(int(width), WIDTH))
    elif _stands_alone(node):
        # Outlook knows no max-width, and heeds only the attribute; others heed the class.
        node.attrs["width"], node.attrs["class"] = str(WIDTH), "natural"
    elif "width" in given:
        del node.attrs["width"]


def _stands_alone(image: LexborNode) -> bool:
    """A picture, and not an icon in a line of text."""
    holder = image.parent
    while holder and holder.tag in ("a", "picture"):
        holder = holder.parent
    if holder is None or holder.tag in ("figure", "body"):
        return True
    return holder.tag in ("p", "div") and not holder.text(deep=False).strip()


def _resolve(base: str, link: str | None) -> str | None:
    try:
        url = urljoin(base, link.strip()) if link else ""
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None


def _direction(text: str) -> str | None:
    """ "rtl" if the first letter runs that way. Few mail clients know `dir="auto"`."""
    kinds = (unicodedata.bidirectional(character) for character in text[:200])
    return "rtl" if next((k for k in kinds if k in ("L", "R", "AL")), "L") != "L" else None


def as_text(html: str) -> str:
    """Readable text with the links kept. Layout tables are taken apart first."""
    tree = LexborHTMLParser(html)
    for node in tree.css("head, style, script"):
        node.decompose(recursive=False)
    for node in tree.css("div.wide"):
        node.unwrap()
    layout = 'table[role="presentation"]'
    for cell in tree.css(f"{layout} > * > tr > td"):
        cell.insert_after(LexborHTMLParser("<p></p>").css("p")[0])
    for node in tree.css(f"{layout}, {layout} > *, {layout} > * > tr, {layout} > * > tr > td"):
        node.unwrap()
    return (convert(tree.html or "", _TEXT).content or "").strip() + "\n"


def opening(html: str, length: int = 280) -> str:
    """A post's first words, for one that has no excerpt."""
    spaced = re.sub(r"(?i)<(/?(p|div|li|h\d|td|blockquote)|br)\b", r" \g<0>", html[:20_000])
    text = nh3.clean(spaced, tags=set(), clean_content_tags=_DROPPED | {"figcaption", "pre"})
    return shorten(stdlib_html.unescape(text), length)


def shorten(text: str, length: int) -> str:
    short = textwrap.shorten(text, length, placeholder="…")
    return text.strip()[: length - 1] + "…" if short == "…" else short


def links(html: str) -> list[str]:
    return [node.attributes["href"] or "" for node in LexborHTMLParser(html).css("a[href]")]
