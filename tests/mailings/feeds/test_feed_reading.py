"""What a feed's entry becomes: its title, date, text and pictures, and whether it is mailed."""

import json
from datetime import UTC, datetime
from html import escape

import pytest
import sqlalchemy as sa

from flask_subscribe.mailings.feeds import dates, entries, formats
from flask_subscribe.store.tables import mailings

SITE = "https://blog.example"
TODAY = "Wed, 09 Jan 2030 10:00:00 GMT"
YESTERDAY = "Tue, 08 Jan 2030 20:00:00 GMT"


def item(title="Kiln", text="", *, guid="g", path="kiln", date=TODAY, more=""):
    dated = f"<pubDate>{date}</pubDate>" if date else ""
    return (
        f'<item><guid isPermaLink="false">{guid}</guid><title>{escape(title)}</title>{dated}'
        f"<link>{SITE}/{path}/</link><description>{escape(text)}</description>{more}</item>"
    )


def rss(*items):
    media = 'xmlns:media="http://search.yahoo.com/mrss/"'
    return f'<rss version="2.0" {media}><channel><title>B</title>{"".join(items)}</channel></rss>'


def json_text(*items, version="1.1"):
    feed = {"version": f"https://jsonfeed.org/version/{version}", "items": items}
    return json.dumps(feed, ensure_ascii=False)


@pytest.fixture
def read(blog):
    blog.add()

    def read(text, encoding="utf-8"):
        (blog.folder / "feed").write_text(text, encoding)
        output = blog.cli("feed", blog.folder / "feed").stdout
        blog.tick()
        return output

    return read


@pytest.fixture
def read_next(read):
    read(rss())
    return read


def test_a_short_entry_keeps_its_links_and_pictures(read_next, relay):
    read_next(rss(item(text='See <a href="https://maps.example/x">my map</a>.<img src="a.jpg">')))
    (mail,) = relay.mail
    assert 'href="https://maps.example/x"' in mail.html
    assert f'src="{SITE}/kiln/a.jpg"' in mail.html
    assert mail.text.count("my map") == 1


@pytest.mark.parametrize(
    ("text", "more", "pictures"),
    [
        ('<img src="/a.png" alt="A strip">', "", "a"),
        ("", f'<enclosure url="{SITE}/a.png" type="image/png"/>', "a"),
        ("", f'<media:content url="{SITE}/a.png"/>', "a"),
        ("", f'<media:thumbnail url="{SITE}/a.png"/>', "a"),
        ("", "".join(f'<media:content url="{SITE}/{n}.png" medium="image"/>' for n in "ab"), "ab"),
        (f'<p>Look</p><img src="{SITE}/a.png">', f'<media:content url="{SITE}/a.png?w=9"/>', "a"),
        ('<img src="/a.png">', "<media:description>A caption</media:description>", "a"),
        ("", f'<enclosure url="{SITE}/a.mp3" type="audio/mpeg"/>', ""),
        ("", '<media:content url="https://0.gravatar.com/avatar/1" medium="image"/>', ""),
    ],
)
def test_each_picture_arrives_once(read_next, relay, text, more, pictures):
    read_next(rss(item(text=text, more=more)))
    (mail,) = relay.mail
    assert mail.html.count("<img") == len(pictures)
    assert all(f'src="{SITE}/{name}.png"' in mail.html for name in pictures)


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("&lt;div&gt; or &lt;/div&gt;", "<div> or </div>"),
        ("&lt;b&gt; or &lt;/b&gt;", "<b> or </b>"),
        ("<![CDATA[Vec<T> &amp; a < b > c]]>", "Vec<T> & a < b > c"),
        ("<![CDATA[AT&T&#8217;s <dialog>]]>", "AT&T\u2019s <dialog>"),
        ("The &amp;lt;a&amp;gt; tag", "The <a> tag"),
        ("On &lt;em&gt;Dune&lt;/em&gt;", "On Dune"),
        ("cut&amp;copy", "cut&copy"),
        ("Q&amp;A: &lt;p&gt; or &lt;/p&gt;", "Q&A: <p> or </p>"),
    ],
)
def test_an_rss_title(written, title):
    (found,) = formats.read(rss(f"<item><title>{written}</title></item>").encode()).items
    assert found.title == title


@pytest.mark.parametrize(
    ("kind", "written", "title"),
    [
        ("text", "&lt;em&gt;a&lt;/em&gt; &amp;amp; b", "<em>a</em> &amp; b"),
        ("html", "&lt;code&gt;&amp;lt;div&amp;gt;&lt;/code&gt; &amp;amp; b", "<div> & b"),
        ("html", "a &lt; b &gt; c", "a < b > c"),
        ("html", "On &lt;dialog&gt;", "On <dialog>"),
        (
            "xhtml",
            '<div xmlns="http://www.w3.org/1999/xhtml"><b>&lt;p&gt;</b> &amp;</div>',
            "<p> &",
        ),
    ],
)
def test_an_atom_title(kind, written, title):
    entry = f'<entry><title type="{kind}">{written}</title></entry>'
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
    assert formats.read(feed.encode()).items[0].title == title


@pytest.mark.parametrize(
    ("text", "blog_zone"),
    [
        ("Tue, 05 Mar 2030 20:00:00 JST", "UTC"),
        ("Di, 5 Mar 2030 12:00 CET", "UTC"),
        ("Tue, 05 Mar 2030 05:00:00 CST", "UTC"),
        ("Tue, 05 Mar 2030 19:00:00 CST", "Asia/Shanghai"),
        ("Tue, 05 Mar 2030 16:30:00 IST", "Asia/Kolkata"),
        ("Tue, 05 Mar 2030 20:00:00 Asia/Tokyo", "UTC"),
        ("Tue, 05 Mar 2030 20:00:00 GMT+9", "UTC"),
        ("Tue Mar 05 2030 20:00:00 GMT+0900 (Japan Standard Time)", "UTC"),
        ("Tue Mar  5 20:00:00 JST 2030", "UTC"),
        ("March 5, 2030 8:00 PM JST", "UTC"),
        ("2030-03-05 20:00:00 +0900 JST", "UTC"),
        ("2030-03-05T07:30:00.250-03:30", "UTC"),
        ("2030-03-05T11:00:00Z", "Asia/Tokyo"),
        ("2030-03-05T11:00:00", "UTC"),
    ],
)
def test_a_date(text, blog_zone):
    assert dates.read(text, blog_zone) == (datetime(2030, 3, 5, 11, tzinfo=UTC), "")


@pytest.mark.parametrize(
    ("date", "reason"),
    [
        ("Wed, 09 Jan 2030 10:00:00 IST", "time zone 'IST'"),
        ("2030-01-09 10:00:00 XYZ", "time zone 'XYZ'"),
        ("01/09/2030 10:00", "cannot be read"),
        ("Mon, 01 Jan 0001 00:00:00 +0000", "before flask-subscribe was installed"),
    ],
)
def test_a_held_entry_is_reported_with_its_reason(read_next, relay, date, reason):
    first, second = read_next(rss(item(date=date))), read_next(rss(item(date=date)))
    assert first.startswith("Entries: 1 held.")
    assert reason in first
    assert "still held" in second
    assert relay.mail == []


@pytest.mark.parametrize("title", ["Coast", "Week 2"])
def test_a_guid_from_the_first_read_that_is_reused_is_held(read, relay, title):
    read(rss(item("Week 1", date=YESTERDAY)))
    assert "1 held" in read(rss(item(title, path="coast")))
    assert relay.mail == []


def test_a_reused_guid_that_passes_for_an_edit_is_reported(read_next, relay):
    read_next(rss(item()))
    assert "an edit of 'Kiln'" in read_next(rss(item("Coast", path="coast")))
    assert len(relay.mail) == 1


@pytest.mark.parametrize("date", [TODAY, YESTERDAY])
def test_the_second_entry_with_one_guid_is_held(read_next, blog, relay, date):
    kiln, coast = item(date=date), item("Coast", path="coast")
    read_next(rss(kiln))
    assert "1 held" in read_next(rss(coast, kiln))
    for items in ([kiln, coast], [coast]):
        assert "still held" in read_next(rss(*items))
    stored = blog.sql(sa.select(mailings.c.title).order_by(mailings.c.id))
    assert stored == [("Kiln",), ("Coast",)]
    assert [mail.subject for mail in relay.mail] == ["Kiln"]


def test_an_archive_that_shares_a_guid_stays_quiet(read):
    feed = rss(item("Coast", path="coast"), item(date=YESTERDAY))
    read(feed)
    assert read(feed) == "Entries: 2 already known.\n"


def test_an_entry_that_is_listed_twice_is_mailed_once(read_next, relay):
    assert read_next(rss(item(), item())) == "Entries: 1 new, 1 already known.\n"
    assert len(relay.mail) == 1


@pytest.mark.parametrize("mailed", [True, False])
@pytest.mark.parametrize("guid", ["g", "changed"])
@pytest.mark.parametrize("date", ["Wed, 09 Jan 2030 10:00:00 JST", None])
@pytest.mark.parametrize(
    ("title", "text", "stored"),
    [
        ("<div> or </div>", "", {"title": "or"}),
        ("", '<img src="a.png" alt="A strip">', {"title": f"{SITE}/kiln/"}),
        ("Kit", "<ul><li>a</li><li>b</li></ul>", {"title": "Kit", "excerpt": "ab"}),
    ],
)
def test_a_post_stored_as_feedparser_reads_it_is_known(
    read_next, blog, relay, time, mailed, guid, date, title, text, stored
):
    as_utc = datetime(2030, 1, 9, 10, tzinfo=UTC)
    blog.publish(
        entries.digest("g"), url=f"{SITE}/kiln/", published_at=as_utc, notify=mailed, **stored
    )
    blog.tick()
    time.advance(hours=1)
    feed = rss(item(title, text, guid=guid, date=date))
    assert [read_next(feed), read_next(feed)] == ["Entries: 1 already known.\n"] * 2
    assert len(relay.mail) == mailed


@pytest.mark.parametrize(
    ("version", "encoding", "byline"),
    [
        ("1", "utf-8-sig", {"author": {"name": "Sample Author"}}),
        ("1.1", "utf-16", {"authors": [{"name": "Sample Author"}]}),
    ],
)
def test_json_feed(read_next, relay, version, encoding, byline):
    post = {"id": 1, "url": f"{SITE}/1", "title": "<b>Café</b>", "image": f"{SITE}/a.png", **byline}
    post |= {"content_html": "<p>The <b>text</b>", "date_published": "2030-01-09T10:00:00Z"}
    note = {"id": f"{SITE}/2", "content_text": "Is 1 <b or not?\n\nYes.", "tags": None}
    output = read_next(json_text(note, post, None, version=version), encoding)
    assert output.startswith("Entries: 2 new, 1 skipped.")
    mails = {mail.subject: mail for mail in relay.mail}
    assert "<b or not?\n\nYes." in mails["Is 1 <b or not? Yes."].text
    assert f'src="{SITE}/a.png"' in mails["<b>Café</b>"].html
    assert "Sample Author" in mails["<b>Café</b>"].text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"error": "down"}', "lacks a JSON Feed's version"),
        (json_text().encode()[:-1], "JSON is broken"),
        (json_text({"title": "Café"}).encode("cp1252"), "saved as UTF-8"),
    ],
)
def test_json_that_is_no_feed(data, cause):
    with pytest.raises(ValueError, match=cause):
        formats.read(data)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("It&#8217;s &quot;Q&amp;A&quot;", 'It\u2019s "Q&A"'),
        ("AT&T and Vec<T>", "AT&T and Vec<T>"),
        ("cut&copy; cut&copying; R&D;", "cut© cut&copying; R&D;"),
    ],
)
def test_entities_in_a_json_feeds_text(written, text):
    post = dict.fromkeys(["title", "summary", "content_text"], written)
    post |= {"tags": [written], "authors": [{"name": written}]}
    (found,) = formats.read(json_text(post).encode()).items
    assert [found.title, found.author, *found.categories] == [text] * 3
    assert [found.summary, found.content] == [f"<p>{escape(text)}</p>"] * 2


def test_entities_in_an_rss_author_and_category():
    more = "<author><![CDATA[O&#8217;Neil]]></author><category><![CDATA[Q&amp;A]]></category>"
    (found,) = formats.read(rss(item(more=more)).encode()).items
    assert (found.author, found.categories) == ("O\u2019Neil", ["Q&A"])


@pytest.mark.parametrize("guid", ["g", "changed"])
def test_a_post_stored_with_an_entity_in_its_title_is_known(read_next, blog, relay, time, guid):
    post = {"title": "It&#8217;s", "url": f"{SITE}/1"}
    blog.publish(entries.digest("g"), **post)
    blog.tick()
    time.advance(hours=1)
    assert read_next(json_text({"id": guid, **post})) == "Entries: 1 already known.\n"
    assert len(relay.mail) == 1


@pytest.mark.parametrize(
    "feed",
    [
        rss(f'<item><title>One</title><enclosure url="{SITE}/1.mp3" type="audio/mpeg"/></item>'),
        json_text({"id": "1", "title": "One", "attachments": [{"url": f"{SITE}/1.mp3"}]}),
    ],
    ids=["rss", "json"],
)
def test_an_episode_with_no_page_links_to_its_file(read_next, relay, feed):
    assert read_next(feed) == "Entries: 1 new.\n"
    assert f"{SITE}/1.mp3" in relay.mail[0].text
