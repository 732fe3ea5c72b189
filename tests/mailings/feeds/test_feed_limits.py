"""A large feed is refused at once, or read in steps between which mail goes."""

import pytest
import sqlalchemy as sa

from flask_subscribe import InvalidInput
from flask_subscribe.mailings import feeds
from flask_subscribe.mailings.feeds import entries, formats
from flask_subscribe.mailings.posts import identity, publishing
from flask_subscribe.store.tables import mailings

JSON = '{"version": "https://jsonfeed.org/version/1.1", "items": [%s]}'


def rss(body, before=""):
    return f'{before}<rss version="2.0"><channel><title>B</title>{body}</channel></rss>'


def items(*numbers):
    return "".join(
        f"<item><title>Post {n}</title><link>https://blog.example/{n}</link>"
        f"<pubDate>Wed, 09 Jan 2030 09:{n:02}:00 GMT</pubDate></item>"
        for n in numbers
    )


def doctype(value):
    return f'<!DOCTYPE rss [\n<!ENTITY e "{value}">\n]>'


TOO_MUCH = {
    "10,000 entries": lambda: rss("<item/>" * 10_001),
    "10,000 entries. Use": lambda: JSON % ",".join(["{}"] * 10_001),
    "500,000 values": lambda: JSON % ("[]," * 500_000 + "[]"),
    "3,000,000 tags": lambda: rss("<a/>" * 4_750_000),
    "100,000 elements in one entry": lambda: rss("<item>" + "<a>" * 100_001),
    "500,000 elements": lambda: rss(("<item>" + "<a/>" * 60 + "</item>") * 9_000),
    "1,000 attributes": lambda: rss("<a " + " ".join(f'a{n}=""' for n in range(1_001)) + "/>"),
    "1,000 categories": lambda: rss("<item>" + "<category>a</category>" * 1_001 + "</item>"),
    "categories in one entry": lambda: rss(f"<itunes:keywords>{'a,' * 1_001}</itunes:keywords>"),
    "in one author": lambda: rss(f"<item><author>{'a' * 10_001}</author></item>"),
    "before its first element": lambda: rss("", before="\n" * 30_001),
    "<!ENTITY>": lambda: rss(f"<item><title>{'&e;' * 3_000}</title></item>", doctype("a" * 9_000)),
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_a_feed_past_a_limit_is_refused(blog, limit):
    (blog.folder / "feed").write_text(TOO_MUCH[limit]())
    result = blog.cli("feed", blog.folder / "feed")
    assert (result.exit_code, limit in result.output) == (1, True)
    assert blog.sql(sa.select(mailings.c.id)) == []


def test_utf_16_has_the_same_limits():
    with pytest.raises(InvalidInput, match="10,000 entries"):
        formats.read(rss("<item/>" * 10_001).encode("utf-16"))


def test_what_only_looks_like_entries_or_values_is_not_counted():
    text = "<item>" * 10_001
    xml = rss(f"<item><description><![CDATA[{text}]]></description></item><!--{text}-->")
    assert len(formats.read(xml.encode()).items) == 1
    commas = JSON % ('{"content_html": "\\"%s"}' % ("," * 500_001))
    assert len(formats.read(commas.encode()).items) == 1


def test_a_feed_may_define_a_small_entity():
    xml = rss("<item><title>a&e;b</title></item>", doctype("&#8211;"))
    assert formats.read(xml.encode()).items[0].title == "a\u2013b"


@pytest.fixture
def one_entry_a_step(monkeypatch):
    monkeypatch.setattr(feeds, "STEP_SECONDS", 0)


def test_mail_goes_before_and_while_a_feed_is_read(
    make_blog, relay, source, monkeypatch, one_entry_a_step
):
    blog = make_blog(feed_url=f"{source.url}/feed")
    source.files["/feed"] = rss(items(3, 2, 1))
    parse, publish, sent_by_then = entries.parse, publishing.publish, []
    reset = {"to": "customer@example.com", "subject": "Reset", "text": "A link"}

    def parse_and_look(*arguments):
        sent_by_then.append(len(relay.mail))
        return parse(*arguments)

    def publish_and_queue(post):
        sent_by_then.append(len(relay.mail))
        blog.subscribe.send_email(**reset)
        return publish(post)

    monkeypatch.setattr(entries, "parse", parse_and_look)
    monkeypatch.setattr(publishing, "publish", publish_and_queue)
    blog.call("send_email", **reset)
    blog.tick()
    assert sent_by_then == [1, 1, 2, 3]


@pytest.mark.every_database
def test_a_first_read_that_is_cut_short_still_mails_nothing(blog, relay, one_entry_a_step):
    blog.add()
    path = blog.folder / "feed"
    path.write_text(rss(items(3, 2, 1)))
    with blog.app.app_context():
        download = feeds.Download(str(path))
        while not download.outcomes:
            assert download.step()
    assert blog.cli("feed", path).stdout.startswith("Entries: 3 recorded")
    path.write_text(rss(items(4, 3, 2, 1)))
    blog.cli("feed", path)
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Post 4"]


def test_the_tick_does_not_parse_a_feed_that_is_unchanged(make_blog, source, time, monkeypatch):
    blog = make_blog(feed_url=f"{source.url}/feed")
    source.files["/feed"] = rss(items(1))
    blog.tick()
    parsed = []
    monkeypatch.setattr(entries, "parse", lambda *arguments: parsed.append(arguments))
    time.advance(minutes=5)
    blog.tick()
    assert (len(source.requests), parsed) == (2, [])


def test_unrelated_entries_of_an_archive_are_not_compared(blog, monkeypatch):
    path = blog.folder / "feed"
    path.write_text(rss(""))
    blog.cli("feed", path)
    path.write_text(rss(items(*range(30))))
    monkeypatch.delattr(identity, "under_another_id")
    assert blog.cli("feed", path).stdout == "Entries: 30 new.\n"
