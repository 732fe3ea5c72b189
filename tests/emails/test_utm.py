"""UTM tags on links to the blog."""

from html import escape

import pytest

from flask_subscribe import ConfigError
from flask_subscribe.emails import mime, post_html
from flask_subscribe.emails.render.rendering import Content

SITE = "https://blog.example"
TAGS = "utm_source=newsletter&utm_medium=email&utm_campaign=post-1"
TAGGED = {
    f"{SITE}/a": f"{SITE}/a?{TAGS}",
    f"{SITE}/b?q=a%20b+c&copy=1&flag#part?x": f"{SITE}/b?q=a%20b+c&copy=1&flag&{TAGS}#part?x",
    f"{SITE}/c?utm_source=me": f"{SITE}/c?utm_source=me&utm_medium=email&utm_campaign=post-1",
    f"{SITE}/d_(e)": f"{SITE}/d_(e)?{TAGS}",
    f"{SITE}/etc.": f"{SITE}/etc.?{TAGS}",
    f"{SITE}/café": f"{SITE}/café?{TAGS}",
    "http://www.blog.example/f": f"http://www.blog.example/f?{TAGS}",
}
LEFT_ALONE = (
    "https://other.example/?from=https://blog.example/",
    "https://blog.example.org/",
    "https://shop.blog.example/",
    f"{SITE}:8443/",
    f"{SITE}/photo.JPG",
    f"{SITE}/subscribe/manage/1.abc",
    "mailto:me@blog.example",
)


def preview(blog, html, **fields):
    return blog.call("preview", blog.post(html=html, **fields))


def test_links_are_left_alone_by_default(blog):
    email = preview(blog, '<a href="/a">A</a>')
    assert "utm_" not in email.html + email.text


def test_only_links_to_the_blogs_pages_are_tagged(make_blog):
    expected = TAGGED | {url: url for url in LEFT_ALONE}
    html = "".join(
        f'<p><a title="a > b" href="{escape(url)}">Link</a>です。</p>' for url in expected
    )
    email = preview(make_blog(utm=True), html)
    assert set(expected.values()) <= set(post_html.hrefs(email.html))
    assert [url for url in expected.values() if f"({url})です。" not in email.text] == []


def test_code_images_and_anchors_are_left_alone(make_blog):
    html = f"""<pre>curl {SITE}/api\n&lt;a href="{SITE}/sample"&gt;</pre>
        <p><img src="/picture" alt="A"><a href="#end">Down</a></p><h2 id="end">End</h2>"""
    plain, tagged = (preview(make_blog(utm=utm), html) for utm in (False, True))
    for kept in (f"curl {SITE}/api\n", f'{SITE}/sample"'):
        assert kept in tagged.html and kept in tagged.text
    assert f'src="{SITE}/picture"' in tagged.html
    anchors = [[h for h in post_html.hrefs(e.html) if h.startswith("#")] for e in (plain, tagged)]
    assert anchors[0] == anchors[1]


def test_a_hosts_templates_are_tagged_as_the_dict_says(make_blog):
    blog = make_blog(utm={"SOURCE": "a&b c", "utm_campaign": "all"})
    extends = '{% extends "subscribe/email/layout.EXT" %}{% block content %}BODY{% endblock %}'
    bodies = {
        "mjml": f"""<mj-button href="{SITE}/shop">Shop</mj-button>
            <mj-text><A class=x HREF='{SITE}/about'>About</A></mj-text>""",
        "txt": f"See {SITE}/only-here.\n",
    }
    for extension, body in bodies.items():
        source = extends.replace("EXT", extension).replace("BODY", body)
        blog.template(f"subscribe/email/post.{extension}", source)
    email, tags = preview(blog, None), "utm_source=a%26b%20c&utm_medium=email&utm_campaign=all"
    assert {f"{SITE}/shop?{tags}", f"{SITE}/about?{tags}"} <= set(post_html.hrefs(email.html))
    assert f"See {SITE}/only-here?{tags}.\n" in email.text


def test_each_kind_names_its_campaign_and_token_links_stay_bare(make_blog, relay, time):
    blog = make_blog(utm="true", welcome=True)
    blog.add("daily@example.com", cadence="daily")
    blog.submit()
    blog.tick()
    assert "utm_" not in relay.mail[0].html + relay.mail[0].text
    blog.press(relay.mail[0].link("/confirm/"))
    blog.publish(title="Café: open!")
    blog.call("send_letter", "We moved", "[Home](/)")
    blog.run(time, every=1440, days=1)
    campaigns = set()
    for mail in relay.mail[1:]:
        links = post_html.hrefs(mail.html)
        assert all(("utm_" in link) != ("/subscribe/" in link) for link in links)
        assert blog.open(mail.link("/unsubscribe/")).status_code == 200
        campaigns |= {link.partition("utm_campaign=")[2] for link in links}
    assert campaigns == {"", "welcome", "caf%C3%A9-open", "we-moved", "digest"}


def test_tags_count_against_the_size_limit(make_blog):
    html = '<p><a href="/a">A</a></p>' * 400
    plain, tagged = (preview(make_blog(utm=utm), html, title="語" * 50) for utm in (False, True))
    assert "Continue reading" not in plain.text and "Continue reading" in tagged.text
    assert not mime.would_be_clipped(Content("", "", tagged.html))


@pytest.mark.parametrize("utm", ["newsletter", {"term": "x"}, {"source": ""}, {"source": None}])
def test_a_malformed_setting_is_refused_at_start_up(make_blog, utm):
    with pytest.raises(ConfigError, match="SUBSCRIBE_UTM is malformed"):
        make_blog(utm=utm)
