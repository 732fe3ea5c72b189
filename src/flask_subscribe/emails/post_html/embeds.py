"""Videos, audio and frames, which mail cannot play. Each becomes a link."""

from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ...i18n import gettext as _
from .links import resolve


def replace_with_link(node: LexborNode, post_url: str) -> None:
    source = node.css_first("source[src]") or node
    target = resolve(post_url, source.attributes.get("src") or source.attributes.get("data"))
    label = node.attributes.get("title") or _label(node, target or "")
    link = Markup('<p class="embed"><a href="{}">▶ {}</a></p>').format(target or post_url, label)
    if replacement := LexborHTMLParser(link).css_first("p"):
        node.replace_with(replacement)


def _label(node: LexborNode, target: str) -> str:
    if node.tag == "audio":
        return _("Listen to the audio")
    if node.tag == "video" or "youtu" in target or "vimeo" in target:
        return _("Watch the video")
    return _("Open the embedded content")
