"""A post's body, from the HTML of its page to the HTML and the text of its email."""

from collections.abc import Callable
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
    shortening,
    tables,
    widgets,
)
from .conversion import Conversion, examples
from .tree import Element, Replacement, rewrite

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
    prose.convert_formatting,
]


class Body:
    """It can be made smaller, step by step, until its email fits."""

    def __init__(self, html: str, url: str, title: str = "", has_tex: bool = True) -> None:
        self._post = Conversion(url, title)
        self._root, self.is_whole = _converted(html, self._post, has_tex)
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
                image.as_text = _("[picture]")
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
        return shortening.size_of(self._root)

    def drop_decoration(self) -> None:
        rewrite(self._root, code.without_decoration)

    def link_costly_blocks(self, size: int) -> bool:
        """False if no table or listing is worth giving up to get down to that size."""
        return shortening.link_costly_blocks(self._root, size, self._post)

    def cut_to(self, size: int) -> None:
        self._root = shortening.cut(self._root, size)
        if self.is_whole:
            self._post.warn(
                "The post is too long for an email, so it ends with “Continue reading”."
            )
        self.is_whole = False


def _converted(html: str, post: Conversion, has_tex: bool = True) -> tuple[Element, bool]:
    content, is_whole = parsing.parse(html)
    root = Element("div", [content])  # so that the passes are offered the outermost element too
    for convert in PASSES:
        _run(convert, root, post)
    if has_tex:  # once it is known what is code
        formulas.convert_tex(root, post)
    _run(tables.convert, root, post)
    image_layout.fit(root, post)
    markup.simplify(root, post)
    prose.drop_repeated_title(root, post)
    widgets.drop_repeated_stand_ins(root)
    code.mark_where_lines_wrap(root)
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
