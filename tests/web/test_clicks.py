"""Click counts that name nobody."""

import pytest
from support.admin import Owner
from support.blog import path

from flask_subscribe.emails import mime
from flask_subscribe.emails.post_html import hrefs

TARGET = "https://else.example/caf%C3%A9?a=1&b=x+y#part"
HTML = f"""<p><a href="{TARGET.replace("&", "&amp;")}">Words</a> <a href="mailto:a@b.example">Write</a>
<a href="https://plain.example/a">https://plain.example/a</a> <a href="https://bare.example/">bare.example</a>
<a href="/subscribe/manage">Your page</a></p>"""


@pytest.fixture
def blog(make_blog, time):
    return make_blog(count_clicks=True)


def redirects(mail):
    return [url for url in hrefs(mail.html) if "/subscribe/go/" in url]


def mailed(blog, relay):
    blog.add_many(2)
    blog.publish(html=HTML)
    blog.tick()
    return relay.mail[0].link("else.example")


@pytest.mark.every_database
def test_links_are_the_same_for_all_and_are_counted(blog, relay):
    link = mailed(blog, relay)
    assert redirects(relay.mail[0]) == redirects(relay.mail[1])
    for _ in range(2):
        response = blog.open(link)
        assert response.location == TARGET and "Set-Cookie" not in response.headers
    assert blog.client.head(path(link)).location == TARGET
    blog.open(relay.mail[1].link("/posts/1"))
    clicks = blog.call("get_mailing", 1).clicks
    assert list(clicks.items()) == [(TARGET, 2), ("https://blog.example/posts/1", 1)]
    page = Owner(blog).get("/mailings/1").text
    assert (
        page.index("<bdi>https://else") < page.index("<bdi>https://blog") < page.index("scanners")
    )


def test_what_is_never_wrapped(blog, relay):
    mailed(blog, relay)
    blog.submit("new@example.com")
    blog.call("send_email", "a@example.com", subject="Own", html=HTML, category="own")
    blog.tick()
    plain = [url for url in hrefs(relay.mail[0].html) if url not in redirects(relay.mail[0])]
    assert [url.rpartition("/")[0] or url for url in plain] == [
        "mailto:a@b.example",
        "https://plain.example",
        "https://bare.example",
        *(f"https://blog.example/subscribe{page}" for page in ("", "/manage", "/unsubscribe")),
    ]
    assert "/go/" not in relay.mail[0].text + relay.mail[2].html + relay.mail[3].html


@pytest.mark.parametrize("name", ["reader_name", "reader_name|urlencode"])
def test_a_link_that_a_template_makes_of_a_name_is_not_counted(blog, relay, name):
    link = f'<a href="https://else.example/?n={{{{ {name} }}}}">Yours</a>'
    source = f'{{% extends "subscribe/email/post.mjml" %}}{{% block body %}}{link}{{% endblock %}}'
    blog.template("subscribe/email/post.mjml", source)
    blog.add(name="Jo")
    blog.publish()
    blog.tick()
    assert relay.mail[0].link("else.example") == "https://else.example/?n=Jo"
    assert "/go/" in relay.mail[0].link("/posts/1")


def test_it_leads_only_where_we_linked(blog, relay):
    link = mailed(blog, relay)
    forged = (link.replace("else.", "evil."), link.replace("/go/1.", "/go/2."), link + "%0A")
    assert {blog.open(url).status_code for url in (*forged, link.partition("?")[0])} == {404}


def test_it_works_for_good_and_when_it_cannot_count(blog, make_blog, relay, time):
    link = mailed(blog, relay)
    blog.run(time, every=24 * 60 * 200, days=400)
    later = make_blog({"SECRET_KEY": "another"})
    assert later.open(link).location == TARGET and not later.call("get_mailing", 1).clicks
    blog.sql("DROP TABLE subscribe_clicks")
    assert blog.open(link).location == TARGET


def test_a_digests_link_counts_for_its_run_and_its_post_whatever_the_tags(make_blog, relay, time):
    blog = make_blog(count_clicks=True, utm=True)
    blog.add()
    blog.add("daily@example.com", cadence="daily")
    blog.publish()
    blog.run(time, every=24 * 60, days=1)
    for mail in relay.mail:
        assert "utm_campaign" in blog.open(mail.link("/posts/1")).location
    assert blog.call("get_mailing", 1).clicks == {"https://blog.example/posts/1": 2}
    assert "/posts/1</bdi></div><strong>1<" in Owner(blog).get("/mailings/2").text


def test_redirects_never_push_the_footer_past_the_clip(blog, relay):
    blog.add()
    links = [f"https://else.example/{number}" for number in range(700)]
    blog.publish(html="".join(f'<p><a href="{url}">A link</a></p>' for url in links))
    blog.call("send_letter", "Short", f"[A link]({links[0]})")
    blog.call("send_letter", "Long", " ".join(f"[A link]({url})" for url in links))
    blog.tick()
    counted = {mail.subject: bool(redirects(mail)) for mail in relay.mail}
    assert counted == {"Post 1": True, "Short": True, "Long": False}
    assert max(len(mail.html) for mail in relay.mail) < mime.CLIP_LIMIT
