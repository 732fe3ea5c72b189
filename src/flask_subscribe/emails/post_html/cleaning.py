"""The passes over a post's HTML, which end by removing all that is not known to be safe."""

import unicodedata

import nh3
from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser, LexborNode

from . import embeds, images

# A post with more tags cannot fit in an email, and parsers slow down badly on deep nesting.
MAX_TAGS = 20_000
MAX_DEPTH = 60

_TAGS = set(
    "a abbr b blockquote br caption cite code dd del div dl dt em figcaption figure h1 h2 h3 h4"
    " h5 h6 hr i img ins kbd li mark ol p pre q s samp small span strong sub sup table tbody td"
    " tfoot th thead tr u ul".split()
)
DROPPED = set("script style form button select textarea svg template title annotation".split())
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


class Html(Markup):
    """Cleaned HTML. It goes into the email as it is, without passing through MJML."""


def clean(html: str, url: str) -> Html | None:
    """`url` is the post's own. None if the post is too large to be worth trying."""
    if html.count("<") > MAX_TAGS:
        return None
    tree = LexborHTMLParser(f"<!doctype html><body>{html}")
    _flatten(tree.root)
    for node in reversed(tree.css("iframe, video, audio, embed, object")):
        embeds.replace_with_link(node, url)
    for node in tree.css("img"):
        images.fit(node, url)
    for node in tree.css("p, h1, h2, h3, h4, h5, h6, ul, ol, blockquote, figcaption"):
        if "dir" not in node.attributes and _runs_right_to_left(node.text()):
            node.attrs["dir"] = "rtl"  # few mail clients know `dir="auto"`
    cleaned = nh3.clean(
        tree.html or "",
        tags=_TAGS,
        clean_content_tags=DROPPED,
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
        node.replace_with("" if node.tag in DROPPED else node.text(separator=" "))


def _runs_right_to_left(text: str) -> bool:
    """By its first letter."""
    for character in text[:200]:
        kind = unicodedata.bidirectional(character)
        if kind in ("L", "R", "AL"):
            return kind != "L"
    return False
