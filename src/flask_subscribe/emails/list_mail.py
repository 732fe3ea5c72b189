"""What each kind of email to a subscriber says, and the variables that its template gets."""

from dataclasses import dataclass, replace
from datetime import datetime, time
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from .. import hooks, i18n, urls
from ..config import Config, wording
from ..errors import InvalidInput, MessageError, TemplateError
from ..i18n import gettext as _
from ..i18n import ngettext
from ..outbox.states import SUBSCRIBED_MAIL
from . import mime, post_html
from .palette import palettes
from .render import Content, Renderer

KINDS = ("post", "digest", "letter", "confirm", "manage", "welcome")
DIGEST_LIMIT = 20


class PostText(NamedTuple):
    """The columns of a post that its emails show."""

    title: str
    url: str
    published_at: datetime
    author: str | None
    image: str | None
    excerpt: str | None
    html: str | None
    accent: str | None


@dataclass(frozen=True)
class PostView:
    """A post as templates see it."""

    title: str
    url: str
    date: str
    author: str | None
    image: str | None
    excerpt: str | None
    html: post_html.Html | None = None
    text: str | None = None


def site_variables(config: Config, accent: str | None = None) -> dict[str, Any]:
    """What the layout needs, which transactional mail may extend too."""
    colors, dark = palettes(config.colors, accent)
    site = {
        "name": config.site_name,
        "url": urls.absolute("/"),
        "logo": config.logo_url and hooks.rewrite_image(urls.absolute(config.logo_url)),
        "postal_address": config.postal_address,
    }
    return {"site": site, "colors": colors, "dark": dark, **i18n.html_language()}


class Writer:
    """Makes an email's content in the current language, with slots where tokens will go."""

    def __init__(self, config: Config, renderer: Renderer) -> None:
        self._config, self._renderer = config, renderer

    def post(self, row: PostText) -> Content:
        teaser = self._view(row)
        values = {"title": row.title, "author": row.author or ""}
        if row.html and (html := post_html.clean(row.html, teaser.url)):
            shown = f'src="{teaser.image}"' in html  # no need for the same picture twice
            image = None if shown else teaser.image
            full = replace(teaser, html=html, text=post_html.as_text(html).strip(), image=image)
            content = self._write("post", values, row.accent, post=full)
            if not mime.would_be_clipped(content):
                return content
        return self._write("post", values, row.accent, post=teaser)

    def digest(self, rows: list[PostText], count: int, cadence: str) -> Content:
        periods = {"daily": _("Today"), "weekly": _("This week"), "monthly": _("This month")}
        values = {
            "period": periods.get(cadence, _("Lately")),
            "new_posts": ngettext("%(num)d new post", "%(num)d new posts", count) % {"num": count},
            "count": count,
        }
        archive_url = urls.absolute(self._config.archive_url)
        while True:
            listed: dict[str, Any] = {"posts": self._list(rows), "more": count - len(rows)}
            content = self._write("digest", values, archive_url=archive_url, **listed)
            if len(rows) == 1 or not mime.would_be_clipped(content):
                return content
            rows = rows[: len(rows) * 3 // 4]

    def letter(self, title: str, markdown: str) -> Content:
        from markdown_it import MarkdownIt

        html = post_html.clean(MarkdownIt("js-default").render(markdown), urls.absolute("/"))
        if html is None:
            raise InvalidInput("This letter has too much markup to fit in an email.")
        letter = {"title": title, "html": html, "text": post_html.as_text(html).strip()}
        return self._write("letter", {}, subject=title, letter=letter)

    def confirm(self) -> Content:
        return self._write("confirm", {}, confirm_url=_link("confirm", "confirm"))

    def manage(self) -> Content:
        return self._write("manage", {}, manage_url=_link("manage_link", "manage"))

    def welcome(self, rows: list[PostText]) -> Content:
        return self._write("welcome", {}, posts=self._list(rows))

    def _list(self, rows: list[PostText]) -> list[PostView]:
        views = map(self._view, rows)
        return [replace(v, excerpt=v.excerpt and post_html.shorten(v.excerpt, 280)) for v in views]

    def _view(self, row: PostText) -> PostView:
        when = row.published_at
        if when.time() != time():  # a bare date is stored as midnight, and must keep its day
            when = when.astimezone(ZoneInfo(self._config.timezone))
        return PostView(
            title=row.title,
            url=urls.absolute(row.url),
            date=i18n.long_date(when.date()),
            author=row.author,
            image=row.image and hooks.rewrite_image(urls.absolute(row.image)),
            excerpt=row.excerpt or (row.html and post_html.opening(row.html)),
        )

    def _word(self, name: str, values: dict[str, Any]) -> str:
        if name not in wording.WORDS:
            return ""
        text = self._config.wording(name, i18n.language())
        text = _(wording.WORDS[name].default) if text is None else text
        return wording.fill(text, {"site": self._config.site_name, **values})

    def _write(
        self, kind: str, values: dict[str, Any], accent: str | None = None, **own: Any
    ) -> Content:
        variables = site_variables(self._config, accent)
        for part in ("subject", "intro"):
            variables[part] = self._word(f"{kind}_{part}", values)
        if kind in SUBSCRIBED_MAIL:
            variables["footer"] = self._word("footer", {})
            variables["manage_url"] = _link("manage_link", "preferences")
            variables["unsubscribe_url"] = unsubscribe_url()
        variables.update(own)
        name = f"subscribe/email/{kind}.mjml"
        try:
            content = self._renderer.render(name, variables["subject"], variables)
        except MessageError as error:  # we chose the variables, so the fault is the template's
            raise TemplateError(str(error)) from error
        _require_link(kind, name, content)
        return content


def _link(endpoint: str, purpose: str) -> str:
    return urls.url_for(f"subscribe.{endpoint}", token=mime.slot(purpose))


def unsubscribe_url() -> str:
    return _link("unsubscribe", "unsubscribe")


def _require_link(kind: str, name: str, content: Content) -> None:
    purpose = kind if kind in ("confirm", "manage") else "unsubscribe"
    in_html = any(mime.slot(purpose) in link for link in post_html.hrefs(content.html or ""))
    if not in_html or mime.slot(purpose) not in content.text:
        part = name.replace(".mjml", ".txt") if in_html else name
        raise TemplateError(
            f"{part} has no {purpose} link, so its mail is not sent."
            f" Link to {{{{ {purpose}_url }}}} in it, or in the layout that it extends."
        )
