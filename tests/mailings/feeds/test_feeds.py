"""Feeds as a source of posts."""

from email.utils import format_datetime

import pytest

from flask_subscribe import clock


def rss(*items):
    entries = "".join(
        f"""<item><guid>{item.get("guid", item["n"])}</guid><title>{item.get("title", f"Post {item['n']}")}</title>
        <link>https://blog.example/{item.get("path", item["n"])}</link><category>{item.get("topic", "Kiln")}</category>
        <pubDate>{item.get("date", format_datetime(clock.now()))}</pubDate>
        <description>A &lt;b&gt;teaser&lt;/b&gt;</description></item>"""
        for item in items
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>Blog</title>{entries}</channel></rss>'


def read(blog, text, name="feed.xml", encoding="utf-8"):
    (blog.folder / name).write_text(text, encoding)
    result = blog.cli("feed", blog.folder / name)
    blog.tick()
    return result


@pytest.mark.every_database
def test_only_entries_that_are_really_new_are_mailed(blog, relay, time):
    blog.add(topics=["kiln"])
    assert "first read" in read(blog, rss({"n": 2}, {"n": 1})).output
    time.advance(days=1)
    edited = ({"n": 1, "title": "Edited", "path": "moved"}, {"n": 2, "guid": "changed"})
    old = {"n": 0, "date": "Mon, 01 Jan 2029 00:00:00 GMT"}
    for name in ("moved.xml", "moved.xml", "feed.xml"):
        read(blog, rss(*edited, {"n": 3}, {"n": 4, "topic": "Atlas"}, old), name)
    assert [mail.subject for mail in relay.mail] == ["Post 3"]
    assert "A teaser" in relay.mail[0].text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_atom_with_full_text(blog, relay, encoding):
    feed = '<feed xmlns="http://www.w3.org/2005/Atom"><title>Blog</title>{}</feed>'
    entry = """<entry><id>urn:1</id><title type="html">Café &amp;amp; &lt;em&gt;tea&lt;/em&gt;</title><link href="/posts/1"/>
    <updated>2030-01-09T10:00:00Z</updated><author><name>Sample Author</name></author>
    <content type="html">&lt;p&gt;The &lt;a href="x"&gt;whole&lt;/a&gt; text&lt;/p&gt;</content></entry>
    <entry><id>urn:2</id><title>No link</title></entry>"""
    blog.add()
    read(blog, feed.format(""))
    read(blog, feed.format(entry), encoding=encoding)
    (mail,) = relay.mail
    assert mail.subject == "Café & tea"
    assert "Sample Author" in mail.text
    assert "The whole (https://blog.example/posts/x) text" in mail.text


@pytest.mark.parametrize(
    ("entries", "mailed"),
    [
        ([{"n": 2, "date": "le 4 mars 2019"}], 0),
        ([{"n": n, "date": None} for n in range(2, 6)], 0),
        ([{"n": 2, "date": None, "title": "Post 1"}], 0),
        ([{"n": 2, "path": 1}], 0),
        ([{"n": 2, "date": None}], 1),
        ([{"n": 2, "path": 1}, {"n": 1}], 1),
    ],
)
def test_an_entry_that_might_be_old_is_held(blog, relay, time, entries, mailed):
    blog.add()
    read(blog, rss({"n": 1}))
    time.advance(days=1)
    output = read(blog, rss(*entries).replace("<pubDate>None</pubDate>", "")).output
    assert (len(relay.mail), "held" in output) == (mailed, not mailed)


def test_something_that_is_no_feed_does_not_count_as_the_first_read(blog, relay):
    blog.add()
    assert read(blog, "<html><p>Down for maintenance").exit_code == 1
    read(blog, rss({"n": 1}))
    assert relay.mail == []


def test_the_tick_polls_and_carries_on_when_the_feed_is_down(make_blog, relay, source, time):
    blog = make_blog(feed_url=f"{source.url}/feed")
    blog.add()
    blog.publish(9)
    blog.tick()
    assert "the source answered 404" in blog.cli("status").output
    for items in ([{"n": 1}], [{"n": 2}, {"n": 1}]):
        source.files["/feed"] = rss(*items)
        blog.run(time, every=1, minutes=5)
    assert ([mail.subject for mail in relay.mail], len(source.requests)) == (
        ["Post 9", "Post 2"],
        3,
    )
    assert "404" not in blog.cli("status").output
