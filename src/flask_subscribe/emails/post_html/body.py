"""A post's body, from the HTML of its page to the HTML and the text of its email."""

from collections.abc import Callable
from dataclasses import replace
from operator import call

from ... import hooks
from ...errors import InvalidInput
from ...i18n import gettext as _
from ...values import Attachment
from . import (
    code,
    formulas,
    hidden,
    image_layout,
    images,
    markup,
    parsing,
    plain_text,
    prose,
    tables,
    widgets,
)
from .conversion import Conversion, examples
from .tree import HEADINGS, Element, Node, Replacement, is_blank, rewrite

Pass = Callable[[Element, Conversion], Replacement]

# Each is offered every element. One that takes a structure apart comes before those for its parts.
PASSES: list[Pass] = [
    hidden.convert,
    formulas.convert,
    code.convert,
    prose.convert_footnote,
    prose.convert_heading,
    prose.convert_list,
    widgets.convert_card,
    widgets.convert_tabs,
    widgets.convert_callout,
    images.choose_source,
    widgets.convert_embed,
    images.convert,
    image_layout.convert_gallery,
    tables.convert,
    prose.convert_formatting,
]


class Body:
    """It can be made smaller, step by step, until its email fits."""

    def __init__(self, html: str, url: str, title: str = "") -> None:
        self._post = Conversion(url, title)
        self._root, self.is_whole = _converted(html, self._post)
        if not self.is_whole:
            self._post.warn(f"{parsing.TOO_COMPLEX} The email has only the start of the post.")
        self._opening_image = images.opening_image(self._root)
        self._without_alt: set[str] = set()  # their `src`
        self._swap_images()
        self.opening = plain_text.first_words(self._root)
        self.first_characters = self._root.text()[:1000]
        self.minutes = plain_text.minutes_to_read(self._root)

    def _swap_images(self) -> None:
        for image in self._root.find_all("img"):
            source = image.get("src")
            # An empty alt text counts as none: Markdown and most editors write one by default.
            lacks_alt = not image.get("alt") and source not in self._post.decorations
            if source not in self._post.pictures:
                source = image.attrs["src"] = hooks.rewrite_image(source)
            if lacks_alt:
                self._without_alt.add(source)
            if not image.get("alt") and not images.shows_everywhere(source):
                image.attrs["alt"] = _("See the picture on the site")

    def html(self) -> markup.Html:
        return markup.as_html(self._root)

    def text(self) -> str:
        return plain_text.as_text(self._root)

    @property
    def warnings(self) -> list[str]:
        shown = (image.get("src") for image in self._root.find_all("img"))
        without_alt = [source for source in shown if source in self._without_alt]
        if not without_alt:
            return self._post.warnings
        missing = f"These images have no alt text: {examples(without_alt)}"
        return [*self._post.warnings, missing]

    @property
    def pictures(self) -> tuple[Attachment, ...]:
        shown = {image.get("src") for image in self._root.find_all("img")}
        return tuple(picture for name, picture in self._post.pictures.items() if name in shown)

    def opens_with_image(self, url: str) -> bool:
        """Perhaps in another size."""
        return images.identity(url) == images.identity(self._opening_image)

    @property
    def size(self) -> int:
        return _size_of(self._root)

    def drop_colors(self) -> None:
        rewrite(self._root, code.without_colors)

    def cut_to(self, size: int) -> None:
        self._root = _cut(self._root, size)
        if self.is_whole:
            self._post.warn(
                "The post is too long for an email, so it ends with “Continue reading”."
            )
        self.is_whole = False


def _converted(html: str, post: Conversion) -> tuple[Element, bool]:
    content, is_whole = parsing.parse(html)
    root = Element("div", [content])  # so that the passes are offered the outermost element too
    for convert in PASSES:
        _run(convert, root, post)
    formulas.warn_of_raw_tex(root, post)
    image_layout.fit(root, post)
    markup.simplify(root, post)
    prose.drop_repeated_title(root, post)
    return root, is_whole


def _run(convert: Pass, root: Element, post: Conversion) -> None:
    rewrite(root, lambda element: convert(element, post))


def opening(html: str, url: str) -> str:
    """A post's first words, for one that has no excerpt."""
    return plain_text.first_words(_converted(html, Conversion(url))[0])


def as_text(html: str, derive: plain_text.Derive = call) -> str:
    """The text part for HTML that was written for mail, and is sent as it is."""
    root, is_whole = parsing.parse(html)
    if not is_whole:
        raise InvalidInput(parsing.TOO_COMPLEX)
    rewrite(
        root, lambda each: [] if each.tag in ("script", "title") or hidden.is_hidden(each) else None
    )
    return plain_text.as_text(root, derive) + "\n"


# Cutting a post that is too long, between two blocks if it can.

_TAG_SIZE = 40  # with its inlined style, roughly


def _size_of(node: Node) -> int:
    """A measure that grows as the encoded email does."""
    if isinstance(node, str):
        return len(node.encode())
    own = _TAG_SIZE + sum(map(len, node.attrs.values()))
    return own + sum(map(_size_of, node.children))


def _cut(root: Element, size: int) -> Element:
    """A copy with no more than that size."""
    start = _start_of(root, size, worth_splitting=size // 4)
    while start.children and _says_nothing_alone(start.children[-1]):
        start.children.pop()
    return start


def _start_of(element: Element, room: int, worth_splitting: int) -> Element:
    """A block is split only if leaving it out would waste much of the room."""
    kept: list[Node] = []
    for child in element.children:
        size = _size_of(child)
        if size <= room:
            kept.append(child)
            room -= size
            continue
        if isinstance(child, str):
            kept.append(_words_that_fit(child, room, element.tag))
        elif room > worth_splitting and child.children:
            kept.append(_start_of(child, room - _TAG_SIZE, worth_splitting))
        break
    if element.tag == "pre":  # to the end of a whole line
        ends = [index for index, node in enumerate(kept) if isinstance(node, str) and "\n" in node]
        if ends:
            kept[ends[-1] :] = [str(kept[ends[-1]]).rpartition("\n")[0]]
    return replace(element, children=kept)


def _words_that_fit(text: str, room: int, tag: str) -> str:
    start = text.encode()[: max(room, 0)].decode(errors="ignore")
    return start if tag == "pre" else (start.rpartition(" ")[0] or start) + " …"


def _says_nothing_alone(node: Node) -> bool:
    return is_blank(node) or (isinstance(node, Element) and node.tag in {*HEADINGS, "hr"})
