"""Emails for previews and tests, of a writer's text or of sample data. No link is anybody's."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from ... import clock, i18n, urls
from ...config import Config
from ...errors import InvalidInput
from ...mailings.letters import Text
from ...mailings.posts import publishing
from ...mailings.posts.listing import RecentPosts
from ...mailings.posts.snapshots import Snapshot
from ...outbox.audience import Profile
from ...store import session
from ...values import Post, Preview
from .. import checks, mime
from ..kinds import post_texts
from ..kinds.list_mail import SAMPLE_READER, Writer
from ..kinds.post_texts import PostText
from ..render.rendering import Content, Renderer

_HTML = """
<p>This is a sample. Your own post goes here, with its <a href="/">links</a>,
<strong>emphasis</strong> and pictures.</p>
<h2>A sample heading</h2>
<p>Long paragraphs are set in a comfortable size and width, so that a post reads as well on a
phone as it does at a desk.</p>
<blockquote><p>A quotation stands apart from the text around it.</p></blockquote>
<pre><code><span class="k">def</span> <span class="nf">greet</span>(name):
    <span class="k">return</span> <span class="s">"Hello, "</span> + name</code></pre>
<ul><li>Lists keep their bullets,</li><li>and <code>code</code> keeps its font.</li></ul>
"""
_LETTER = "This is a **sample letter**. Yours is written in Markdown, and can have [links](/)."


def _post(title: str, days_ago: int) -> PostText:
    return PostText(
        title=title,
        url="/",
        published_at=clock.now() - timedelta(days=days_ago),
        author="Sample Author",
        excerpt="A sample excerpt: a sentence or two that tell the reader what the post is about.",
        html=_HTML,
    )


def letter(text: Text, config: Config, language: str | None = None) -> Content:
    """An admin's own letter, as its readers will see it."""

    def write(writer: Writer) -> Content:
        url = urls.url_for("subscribe.letters") if text.public else None  # it may have no page yet
        content = writer.letter(text.title, text.markdown, text.language, url)
        if mime.would_be_clipped(content):
            raise InvalidInput("This letter is so long that mail clients would cut off its footer.")
        return content

    return written(write, config, language or text.language)


def preview(post: Post, config: Config, teaser: bool) -> Preview:
    content = draft(post, config, teaser=teaser)
    return Preview(content.subject, content.html or "", content.text, content.warnings)


def draft(
    given: Post, config: Config, language: str | None = None, teaser: bool = False
) -> Content:
    """A host's own post, as its readers would see it."""
    snapshot = Snapshot.of(given)
    with session.public_read():
        known = publishing.latest(given.id)
    return post(snapshot, known.id if known else None, config, language, teaser)


def post(
    snapshot: Snapshot, mailing_id: int | None, config: Config, language: str | None, teaser: bool
) -> Content:
    """For a reader who is in all of its groups or, with `teaser`, in none."""
    if teaser and not snapshot.groups:
        raise InvalidInput("This post has no groups, so nobody gets a teaser.")
    if teaser and not snapshot.teaser:
        raise InvalidInput("This post has no teaser, so readers outside its groups get nothing.")
    language = language or snapshot.language
    reader = Profile(groups=() if teaser else snapshot.groups, language=language)
    with session.public_read():
        earlier = RecentPosts().before(mailing_id, reader, config.recent_posts)
        recent = list(post_texts.for_a_list(earlier).values())
    text = post_texts.of_snapshot(snapshot, teaser)
    return written(lambda writer: writer.post(text, recent), config, language)


def sample(kind: str, config: Config, language: str | None = None) -> Content:
    titles = ("A sample post", "Another sample post", "A third sample, with a longer title")
    rows = [_post(title, days) for days, title in enumerate(titles)]
    write: dict[str, Callable[[Writer], Content]] = {
        "post": lambda writer: writer.post(rows[0], rows[1:][: config.recent_posts]),
        "digest": lambda writer: writer.digest(rows, "weekly"),
        "letter": lambda writer: writer.letter("A sample letter", _LETTER),
        "confirm": Writer.confirm,
        "reminder": Writer.reminder,
        "manage": Writer.manage,
        "welcome": lambda writer: writer.welcome(rows),
        "change": Writer.change,
        "moved": Writer.moved,
    }
    return written(write[kind], config, language)


def written(write: Callable[[Writer], Content], config: Config, language: str | None) -> Content:
    """An email as a browser can show it, with all its warnings."""
    with i18n.speaking(language):
        content = write(Writer(config, Renderer())).with_name(SAMPLE_READER.name)
    text, html = (mime.with_sample_links(part or "") for part in (content.text, content.html))
    return replace(
        content,
        text=text,
        html=mime.with_pictures_inline(html, content.attachments),
        warnings=(*content.warnings, *checks.warnings(html, config)),
    )
