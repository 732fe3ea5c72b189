"""Images: an absolute source, and a width that fits the column."""

from selectolax.lexbor import LexborNode

from ... import hooks
from .links import resolve

WIDTH = 536  # the column, in pixels


def fit(node: LexborNode, url: str) -> None:
    given = node.attributes
    candidates = (
        given.get("src"),
        given.get("data-src"),
        (given.get("srcset") or "").split(" ")[0],
    )
    source = next(filter(None, (resolve(url, candidate) for candidate in candidates)), None)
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
