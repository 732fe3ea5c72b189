"""What each kind of email to a subscriber says, and the variables that its template gets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from ... import i18n, urls
from ...config import Config, wording
from ...errors import InvalidInput, MessageError, TemplateError
from ...i18n import gettext as _
from ...i18n import ngettext
from ...outbox.states import SUBSCRIBED_MAIL, Kind
from .. import mime, post_html
from ..messages import Values
from ..render import names
from ..render.rendering import Content, Reader, Renderer
from . import brand, post_views, utm
from .post_texts import MAX_LISTED, PostText
from .post_views import PostView
from .redirects import Counting

KINDS = ("post", "digest", "letter", "confirm", "reminder", "manage", "welcome", "change", "moved")
SAMPLE_READER = Reader("Sample Reader", lambda purpose: f"sample-{purpose}")
IN_FULL = 20  # posts in a digest. Each further one gets a line
MAX_TITLES = 140  # characters
# The purpose of the link without which a kind of email must not go.
_REQUIRED_LINKS: dict[str, str] = {
    **dict.fromkeys(SUBSCRIBED_MAIL, "unsubscribe"),
    "confirm": "confirm",
    "reminder": "confirm",
    "change": "confirm",
    "manage": "manage",
}
_NAMED_MAIL = (*SUBSCRIBED_MAIL, Kind.MANAGE)  # the others may reach a stranger


class DigestFrame(NamedTuple):
    """All that a digest says around its posts."""

    cadence: str
    post_count: int
    more: int
    language: str | None  # of its posts

    @classmethod
    def of(cls, rows: Sequence[PostText], cadence: str, more: int) -> Self:
        return cls(cadence, len(rows), more, _language_of(rows))


class Writer:
    """Makes an email's content in the current language, with room for tokens and a name."""

    def __init__(self, config: Config, renderer: Renderer) -> None:
        self._config, self._renderer = config, renderer
        self.encoder = mime.Encoder()
        self._site_name = config.site_name
        # What many emails share is made once for each language, which is part of every key.
        self._site = lru_cache(lambda _language, accent: brand.site_variables(config, accent))
        self._wording = lru_cache(lambda _language, name: self._marked_wording(name))
        self._views = lru_cache(4 * MAX_LISTED)(lambda _language, view, row: view(row, config))
        self._links = lru_cache(_link)
        self._tagger = lru_cache(lambda campaign: utm.Tagger(config, campaign))

    def site_variables(self, accent: str | None = None) -> dict[str, Any]:
        return dict(self._site(i18n.language(), accent))

    def post(
        self, row: PostText, recent: Sequence[PostText] = (), counting: Counting | None = None
    ) -> Content:
        heading, listed = post_views.without_body(row, self._config), self._list(recent)
        values = {"title": row.title, "author": row.author or ""}
        own: dict[str, Any] = {"recent": listed, "subscribe_url": self._link("form")}
        own |= i18n.html_language(row.language)
        if row.subject:
            own["subject"] = row.subject
        if not row.html:
            return self._write("post", values, row.accent, counting, post=heading, **own)
        body = post_html.Body(row.html, heading.url, row.title)

        def write() -> Content:
            view = post_views.with_body(heading, row, body)
            return self._write("post", values, row.accent, counting, post=view, **own)

        content = _shrunk_to_fit(body, write, self.encoder)
        return replace(content, attachments=body.pictures, warnings=tuple(body.warnings))

    def digest(
        self, rows: list[PostText], cadence: str, more: int = 0, counting: Counting | None = None
    ) -> Content:
        frame = DigestFrame.of(rows, cadence, more)

        def write(in_full: int) -> Content:
            posts = self._list(rows[:in_full]) + self._list(rows[in_full:], post_views.brief)
            return self._digest(frame, counting, posts=posts, titles=titles_of, seam="")

        content = write(IN_FULL)
        # Better every title than some posts in full.
        return write(0) if mime.would_be_clipped(content, self.encoder) else content

    def digest_to_cut_up(
        self, frame: DigestFrame, rows: list[PostText], seam: str, counting: Counting | None
    ) -> Content:
        """It has a slot for its titles, and the seam on both sides of its posts."""
        posts, slot = self._list(rows), mime.value_slot("titles")
        return self._digest(frame, counting, posts=posts, titles=lambda _: slot, seam=seam)

    def _digest(self, frame: DigestFrame, counting: Counting | None, **own: Any) -> Content:
        # A digest is sent after its period, and may be late, so "This month" would be untrue.
        periods = {
            "daily": _("Your daily digest"),
            "weekly": _("Your weekly digest"),
            "monthly": _("Your monthly digest"),
        }
        count = frame.post_count
        values = {
            "period": periods.get(frame.cadence, _("Your digest")),
            "new_posts": ngettext("%(num)d new post", "%(num)d new posts", count) % {"num": count},
            "count": count,
        }
        own |= {"more": frame.more, "archive_url": urls.absolute(self._config.archive_url)}
        own |= i18n.html_language(frame.language)
        return self._write("digest", values, None, counting, **own)

    def is_overridden(self, kind: str) -> bool:
        """Whether any template of a kind of email is the host's."""
        return self._renderer.uses(_template(kind)).templates > 0

    def letter(
        self,
        title: str,
        markdown: str,
        language: str | None = None,
        url: str | None = None,
        counting: Counting | None = None,
    ) -> Content:
        """`url` is that of its page, if it is public."""
        from . import letter_markdown  # which loads the Markdown parser

        title = names.marked(title)
        body = post_html.Body(letter_markdown.as_html(markdown), urls.absolute("/"), has_tex=False)
        if not body.is_whole:
            raise InvalidInput("This letter has too much markup to fit in an email.")
        letter = {"title": title, "html": body.html(), "text": body.text(), "opening": body.opening}
        letter |= {"url": url or "", "dir": post_views.direction(title)}
        own: dict[str, Any] = {"subject": title, "letter": letter, **i18n.html_language(language)}
        content = self._write("letter", {}, None, counting, **own)
        if counting and mime.would_be_clipped(content, self.encoder):  # a letter is never cut
            content = self._write("letter", {}, **own)
        return replace(content, attachments=body.pictures, warnings=tuple(body.warnings))

    def confirm(self) -> Content:
        return self._write("confirm", {}, confirm_url=self._link("confirm", "confirm"))

    def reminder(self) -> Content:
        return self._write("reminder", {}, confirm_url=self._link("confirm", "confirm"))

    def manage(self, offered: Sequence[str] | None = None) -> Content:
        """If the link offers to add something, `offered` has those topics' names that are known."""
        offer = None if offered is None else _offer(offered)
        return self._write(
            "manage", {}, manage_url=self._link("manage_link", "manage"), offer=offer
        )

    def change(self) -> Content:
        return self._write("change", {}, confirm_url=self._link("confirm", "confirm"))

    def moved(self) -> Content:
        return self._write("moved", {}, subscribe_url=self._link("form"))

    def welcome(self, rows: list[PostText]) -> Content:
        language: dict[str, Any] = i18n.html_language(_language_of(rows))
        return self._write("welcome", {}, posts=self._list(rows), **language)

    def _link(self, endpoint: str, purpose: str | None = None) -> str:
        return self._links(endpoint, purpose, i18n.language())

    def _list(
        self,
        rows: Sequence[PostText],
        view: Callable[[PostText, Config], PostView] = post_views.listed,
    ) -> list[PostView]:
        return [self._views(i18n.language(), view, row) for row in rows]

    def _word(self, name: str, values: dict[str, Any]) -> str:
        text = self._wording(i18n.language(), name)
        return wording.fill(text, {"site": self._site_name, **values})

    def _marked_wording(self, name: str) -> str:
        if name not in wording.WORDS:
            return ""
        text = self._config.wording(name, i18n.language())
        return names.marked(_(wording.WORDS[name].default) if text is None else text)

    def _write(
        self,
        kind: str,
        values: dict[str, Any],
        accent: str | None = None,
        counting: Counting | None = None,
        **own: Any,
    ) -> Content:
        variables = self.site_variables(accent)
        for part in ("subject", "intro"):
            variables[part] = self._word(f"{kind}_{part}", values)
        if kind in SUBSCRIBED_MAIL:
            variables["footer"] = self._word("footer", {})
            variables["manage_url"] = self._link("manage_link", "preferences")
            variables["unsubscribe_url"] = self._link("unsubscribe", "unsubscribe")
        variables.update(own)
        render = partial(self._render, kind, _campaign(kind, own))
        uses = self._renderer.uses(_template(kind))
        is_shared = not any(_is_personal(variables.get(key)) for key in uses.computed)
        if is_shared and not uses.reworks_output:
            content = render(variables, mime.slot)
            content = counting(content, content) if counting else content
            return content if kind in _NAMED_MAIL else content.with_name(None)

        personal = [key for key, value in variables.items() if _is_personal(value)]

        def for_reader(reader: Reader) -> Content:
            if kind not in _NAMED_MAIL:
                reader = reader._replace(name=None)
            theirs = {key: _for_reader(variables[key], reader) for key in personal}
            content = render(variables | theirs, reader.token)
            # Tagging leaves this reader's links there, and the cache outlives the tick.
            urlsplit.cache_clear()  # type: ignore[attr-defined]
            return content.with_name(None)

        sample = for_reader(SAMPLE_READER)
        if counting is None:
            return replace(sample, for_reader=for_reader)
        counted = counting(sample, sample)
        return replace(counted, for_reader=lambda reader: counting(for_reader(reader), sample))

    def _render(
        self, kind: str, campaign: str, variables: dict[str, Any], token: Callable[[str], str]
    ) -> Content:
        try:
            content = self._renderer.render(_template(kind), variables["subject"], variables)
        except MessageError as error:  # we chose the variables, so the fault is the template's
            raise TemplateError(str(error)) from error
        _require_link(kind, content, token)
        if kind in SUBSCRIBED_MAIL and self._config.utm:
            # Before anybody measures the email, since tags make it longer.
            return self._tagger(campaign).tagged(content)
        return content


def _language_of(rows: Sequence[PostText]) -> str | None:
    """A reader reads one language, so all of their posts that have one have the same."""
    return next((row.language for row in rows if row.language), None)


def titles_of(posts: Sequence[PostText | PostView]) -> str:
    """For an inbox to show beside a digest's subject."""
    line = " · ".join([post.title for post in posts])
    return line if len(line) <= MAX_TITLES else line[: MAX_TITLES - 1].rstrip() + "…"


def _template(kind: str) -> str:
    return f"subscribe/email/{kind}.mjml"


def _is_personal(value: object) -> bool:
    """Whether a variable has a mark for a reader's name or token."""
    if type(value) is dict:  # a letter
        return any(map(_is_personal, value.values()))
    if isinstance(value, str):
        return names.is_in(value) or mime.has_a_slot(value)
    return isinstance(value, names.MarkedName)


def _for_reader(value: Any, reader: Reader) -> Any:
    """A variable with this reader's values in place of its marks."""
    if isinstance(value, names.MarkedName):
        return names.RealName(reader.name or "")
    if isinstance(value, dict):
        return {key: _for_reader(each, reader) for key, each in value.items()}
    if isinstance(value, post_html.Html):
        return post_html.Html(names.filled_html(str(value), reader.name))
    return names.filled(mime.filled(value, Values(reader.token, name="")), reader.name)


def _offer(topic_names: Sequence[str]) -> str:
    if not topic_names:
        return _(
            "You asked to change what you get. To do that, open the link and save your choice."
        )
    sentence = _("You asked to follow %(topics)s. To start, open the link and save your choice.")
    return sentence % {"topics": i18n.join(list(topic_names))}


def _campaign(kind: str, variables: Mapping[str, Any]) -> str:
    if kind == "post":
        return utm.slug(variables["post"].title) or kind
    if kind == "letter":
        return utm.slug(variables["letter"]["title"]) or kind
    return kind


def _shrunk_to_fit(
    body: post_html.Body, write: Callable[[], Content], encoder: mime.Encoder
) -> Content:
    """The email with as much of the body as mail clients will show."""
    if body.size < 2 * mime.CLIP_LIMIT and not mime.would_be_clipped(content := write(), encoder):
        return content
    body.drop_decoration()
    if body.size > 3 * mime.CLIP_LIMIT:  # not worth rendering
        body.link_costly_blocks(3 * mime.CLIP_LIMIT)
    if body.size > 3 * mime.CLIP_LIMIT:
        body.cut_to(3 * mime.CLIP_LIMIT)
    while True:
        content = write()
        share_that_fits = mime.CLIP_LIMIT / encoder.html_size(content)
        if share_that_fits >= 1 or body.size < 1000:  # or else the template itself is too large
            return content
        size = int(body.size * share_that_fits * 0.95)
        if not body.link_costly_blocks(size):
            body.cut_to(size)


def _link(endpoint: str, purpose: str | None, language: str = "en") -> str:
    """A translated email's links name its language, as their page may know no other."""
    token = mime.slot(purpose) if purpose else None
    named = None if language == "en" else language
    return urls.url_for(f"subscribe.{endpoint}", token=token, language=named)


def unsubscribe_url() -> str:
    return _link("unsubscribe", "unsubscribe")


def _require_link(kind: str, content: Content, token_for: Callable[[str], str]) -> None:
    purpose = _REQUIRED_LINKS.get(kind)
    if purpose is None:
        return
    assert content.document
    name, token = _template(kind), token_for(purpose)
    in_html = token in " ".join(content.document.find("a[href]", "href"))
    if not in_html or token not in content.text:
        part = name.replace(".mjml", ".txt") if in_html else name
        raise TemplateError(
            f"{part} has no {purpose} link, so its mail is not sent."
            f" Link to {{{{ {purpose}_url }}}} in it, or in the layout that it extends."
        )
