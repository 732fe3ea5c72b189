"""Each kind of email with sample data, for previews and tests. No link in one is anybody's."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from .. import clock, i18n
from ..config import Config
from ..errors import InvalidInput
from ..mailings.snapshots import Snapshot
from ..values import Post, Preview
from . import mime
from .list_mail import Writer
from .post_views import PostText
from .render import Content, Renderer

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
        image=None,
        accent=None,
    )


def letter(title: str, markdown: str, config: Config) -> Content:
    """An admin's own letter, as its readers will see it."""
    with i18n.speaking(None):
        content = Writer(config, Renderer()).letter(title, markdown)
    if mime.would_be_clipped(content):
        raise InvalidInput("This letter is so long that mail clients would cut off its footer.")
    return without_slots(content)


def preview(post: Post, config: Config) -> Preview:
    """A host's own post, as its readers would see it."""
    snapshot = Snapshot.of(post)
    row = PostText(*(getattr(snapshot, name) for name in PostText._fields))
    with i18n.speaking(None):
        content = without_slots(Writer(config, Renderer()).post(row))
    return Preview(content.subject, content.html or "", content.text, content.warnings)


def sample(kind: str, config: Config, language: str | None = None) -> Content:
    writer = Writer(config, Renderer())
    titles = ("A sample post", "Another sample post", "A third sample, with a longer title")
    posts = [_post(title, days) for days, title in enumerate(titles)]
    write: dict[str, Callable[[], Content]] = {
        "post": lambda: writer.post(posts[0], posts[1:][: config.recent_posts]),
        "digest": lambda: writer.digest(posts, len(posts), "weekly"),
        "letter": lambda: writer.letter("A sample letter", _LETTER),
        "confirm": writer.confirm,
        "manage": writer.manage,
        "welcome": lambda: writer.welcome(posts),
    }
    with i18n.speaking(language):
        return without_slots(write[kind]())


def without_slots(content: Content) -> Content:
    """As a browser can show it."""
    text, html = (mime.with_sample_links(part or "") for part in (content.text, content.html))
    html = mime.with_pictures_inline(html, content.pictures)
    return replace(content, text=text, html=html, pictures=())
