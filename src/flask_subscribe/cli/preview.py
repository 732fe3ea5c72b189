"""The command that shows an email, with its warnings, or sends it as a test."""

import re
from itertools import chain, combinations
from pathlib import Path
from typing import Any

import charset_normalizer
import click
import sqlalchemy as sa
from flask.cli import AppGroup
from markdown_it import MarkdownIt
from sqlalchemy.orm.attributes import set_committed_value

from .. import addresses, clock, hooks, i18n, state, urls
from ..actions import sending
from ..config import Config
from ..emails.kinds import list_mail
from ..emails.previews import of_mailing, of_text
from ..emails.render.rendering import Content
from ..errors import InvalidInput
from ..mailings.posts import publishing, snapshots
from ..store import admin_settings, session
from ..store.row_types import MailingRow
from ..store.tables import mailings
from ..values import Post
from .output import printable

commands = AppGroup()

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_HTML = (".html", ".htm")
_MARKDOWN = (".md", ".markdown", ".txt")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(\w+ *[:=].*?\n)\1 *(?:\n|$)", re.DOTALL)
_TITLE = re.compile(r"""^title *[:=] *(["']?)(.+)\1$""", re.MULTILINE | re.IGNORECASE)


@commands.command()
@click.argument("kind", type=click.Choice(list_mail.KINDS), required=False)
@click.option("--post", "post_id", metavar="ID", help="A post that was published, by its id.")
@click.option("--row", metavar="MODEL:KEY", help="A row of a watched model, such as Article:3.")
@click.option("--file", type=_FILE, help="A draft, as an HTML or a Markdown file.")
@click.option("--title", help="The title for --file.")
@click.option("--teaser", is_flag=True, help="Show what readers outside its groups get.")
@click.option("--text", is_flag=True, help="Print the text part.")
@click.option("--language", help="Such as es. The default is the site's.")
@click.option("--to", metavar="ADDRESS", help="Send it there as a test, in place of printing it.")
def preview(
    kind: str | None,
    post_id: str | None,
    row: str | None,
    file: Path | None,
    title: str | None,
    teaser: bool,
    text: bool,
    language: str | None,
    to: str | None,
) -> None:
    """Print the HTML of a post's email, or of a kind of email with sample data.

    Its warnings go to standard error.
    """
    sources = [source for source in (post_id, row, file) if source is not None]
    if len(sources) > 1 or (sources and kind not in (None, "post")) or not (sources or kind):
        raise click.UsageError("Give either a kind of email, or one of --post, --row and --file.")
    if title is not None and file is None:
        raise click.UsageError("--title is for --file.")
    if teaser and post_id is None and row is None:
        raise click.UsageError("--teaser is for --post and --row.")
    if language and not i18n.closest(language):
        raise click.BadParameter(f"The languages are: {', '.join(i18n.languages())}.")

    config, kind = admin_settings.load(), kind or "post"
    if post_id is not None:
        content = _stored_email(post_id, config, language, teaser)
    elif row is not None:
        content = of_text.draft(
            _in_language(_posts_in_row(row), language), config, language, teaser
        )
    elif file is not None:
        content = of_text.draft(_post_in_file(file, title), config, language)
    else:
        content = of_text.sample(kind, config, language)

    for warning in content.warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)
    if to is None:
        click.echo((content.text if text else content.html or "").encode())
        return
    message, good = sending.send_test(addresses.normalize(to), kind, content, config)
    if not good:
        raise click.ClickException(printable(message))
    click.echo(printable(message))


def _stored_email(post_id: str, config: Config, language: str | None, teaser: bool) -> Content:
    post = publishing.latest(post_id)
    if post is None:
        raise InvalidInput(f"No post with the id {post_id!r} has been published.")
    mailing = session.one(MailingRow, sa.select(mailings).filter_by(id=post.id))
    return of_mailing.email_of(mailing, config, language, teaser)


def _in_language(posts: list[Post], language: str | None) -> Post:
    """The one that a reader of this language gets, or else the first."""
    config = state.config()
    theirs = config.reads_posts_in(language)
    return next((p for p in posts if config.post_language(p.language) == theirs), posts[0])


def _posts_in_row(model_and_key: str) -> list[Post]:
    """What the host's watch function makes of a row, such as `Article:3`."""
    name, _, key = model_and_key.partition(":")
    watched = {model.__name__: model for model in state.current().hooks.watchers}
    if name not in watched or not key:
        names = ", ".join(watched) or "none"
        raise InvalidInput(f"--row takes MODEL:KEY. The watched models are: {names}.")
    row = _row(watched[name], key)
    if row is None:
        raise InvalidInput(f"There is no {name} with the primary key {key!r}.")
    with urls.under_base_url():
        posts = hooks.as_posts(row) or _as_if_published(row)
    if not posts:
        raise InvalidInput(
            f"The watch function makes no Post of {name} {key}, as it is a draft."
            " Give its text with --file, or call subscribe.preview(post) from your editor."
        )
    return posts


def _as_if_published(draft: object) -> list[Post]:
    """Tries each column that could make a row a draft, and then each two. Nothing is saved."""
    changes: dict[str, object] = {}
    for name, column in sa.orm.class_mapper(type(draft)).columns.items():
        value = getattr(draft, name)
        if isinstance(column.type, sa.Boolean):
            changes[name] = not value
        elif isinstance(column.type, sa.DateTime | sa.Date) and value is None:
            changes[name] = clock.now()
        elif value == "draft":
            changes[name] = "published"
    stored = {name: getattr(draft, name) for name in changes}
    pairs = map(dict, combinations(changes.items(), 2))
    for tried in chain(({name: value} for name, value in changes.items()), pairs):
        for name, value in (stored | tried).items():
            set_committed_value(draft, name, value)
        if posts := hooks.as_posts(draft):
            click.echo(f"This is a draft, shown with another {' and '.join(tried)}.", err=True)
            return posts
    return []


def _row(model: type, key: str) -> object:
    db = state.current().app.extensions.get("sqlalchemy")
    columns: Any = sa.orm.class_mapper(model).primary_key
    if db is None or len(columns) != 1:
        raise InvalidInput("--row needs a Flask-SQLAlchemy model whose primary key is one column.")
    try:
        return db.session.get(model, columns[0].type.python_type(key))
    except (ValueError, OverflowError):  # no row could have such a key
        return None


def _post_in_file(path: Path, title: str | None) -> Post:
    """Its title is the one given, or else that in its front matter, or else its name."""
    if path.suffix.lower() not in (*_HTML, *_MARKDOWN):
        raise InvalidInput(f"{path.name} must be an .html or an .md file.")
    text = _text_of(path)
    if front_matter := _FRONT_MATTER.match(text):
        text = text[front_matter.end() :]
        if not title and (named := _TITLE.search(front_matter[2])):
            title = named[2]
    if not text.strip():
        raise InvalidInput(f"{path.name} has no text.")
    if path.suffix.lower() in _MARKDOWN:
        text = MarkdownIt("js-default", {"html": True}).render(text)
    return Post(str(path), title or path.stem, "/", clock.now(), html=text)


def _text_of(path: Path) -> str:
    limit = snapshots.MAX_BYTES["html"]
    if path.stat().st_size > limit:
        raise InvalidInput(f"{path.name} is larger than a post's limit of {limit:,} bytes.")
    data = path.read_bytes()
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise InvalidInput(f"{path.name} cannot be read as text. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", str(match).removeprefix("\ufeff"))
