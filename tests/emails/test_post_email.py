"""What stands around a post's body in its email."""

import base64
import re

import pytest
from support.previews import preview

from flask_subscribe import ConfigError

GIF = b"GIF89a\x02\x00\x02\x00" + bytes(range(256))


def pasted(data):
    return f'<img src="data:image/gif;base64,{base64.b64encode(data).decode()}" alt="A plot">'


def test_a_pasted_picture_travels_once_inside_the_email(blog, relay):
    blog.add()
    blog.publish(html=pasted(GIF) * 2)
    blog.tick()
    message = relay.mail[0].message
    kinds = [part.get_content_type() for part in message.walk()]
    assert kinds[2:] == ["multipart/related", "text/html", "image/gif"]
    picture = list(message.walk())[-1]
    assert picture.get_content() == GIF
    assert relay.mail[0].html.count(f'src="cid:{picture["Content-ID"].strip("<>")}"') == 2
    assert not any(part.defects for part in message.walk())


def test_the_preview_and_the_local_inbox_show_pasted_pictures(make_blog):
    blog = make_blog({"TESTING": True}, smtp_url=None)
    blog.add()
    blog.publish(html=pasted(GIF))
    blog.tick()
    for html in (blog.open("/subscribe/inbox/1").text, preview(blog, html=pasted(GIF)).html):
        assert base64.b64encode(GIF).decode() in html


def test_pasted_pictures_past_the_limit_become_links(blog):
    shown = preview(blog, html=pasted(GIF + bytes(600_000)) + pasted(GIF + bytes(600_001)))
    assert shown.html.count("data:image/gif") == 1
    assert "A plot (https://blog.example/posts/1)" in shown.text
    assert "too large" in shown.warnings[0]


def test_a_preview_stores_nothing(blog):
    assert preview(blog).subject == "Post 1"
    assert blog.call("get_mailing", 1) is None


@pytest.mark.parametrize(
    "excerpt, copies", [("Why it took so long.", 1), ("It began, oddly, in…", 0), (None, 0)]
)
def test_the_excerpt_is_a_subtitle_unless_the_body_starts_with_it(blog, excerpt, copies):
    html = preview(blog, excerpt=excerpt, html="<p>It began, <b>oddly</b>, in May.</p>").html
    assert html.count('class="subtitle"') == copies


def test_an_excerpt_keeps_its_paragraphs(blog):
    shown = preview(blog, excerpt="One\r\n<two>\r\n \r\n\r\nThree")
    assert "One\n<two>\n\nThree" in shown.text
    assert re.search(r"One<br>&lt;two&gt;</p>\s*<p[^>]*>Three", shown.html)


def test_reading_time_and_the_line_for_forwarded_mail(blog):
    shown = preview(blog, html="<p>" + "word " * 700)
    assert "3 min read" in shown.html
    assert "Forwarded to you? Subscribe: https://blog.example/subscribe\n" in shown.text
    assert "min read" not in preview(blog, excerpt="Only a teaser").html


@pytest.mark.every_database
def test_a_post_can_have_its_own_subject_and_describe_its_image(blog, relay):
    blog.add()
    blog.publish(subject="Read this", image="/a.jpg", image_alt='A "kiln"')
    blog.tick()
    assert relay.mail[0].subject == "Read this"
    assert 'alt="A &#34;kiln&#34;"' in relay.mail[0].html


@pytest.mark.parametrize("source", ["/a.jpg?w=800&amp;q=70", "/a-1024x768.jpg"])
def test_a_cover_that_the_body_has_is_not_shown_twice(blog, source):
    assert preview(blog, image="/a.jpg", html=f'<img src="{source}">').html.count("<img") == 1


def test_a_cover_stays_if_the_body_has_it_only_far_down(blog):
    html = "<p>Words</p>" * 400 + '<img src="/a-150x150.jpg">'
    assert preview(blog, image="/a.jpg", html=html).html.count("<img") == 2


@pytest.mark.parametrize(
    "setting, expected", [(None, []), (2, ["4", "2"]), (True, ["4", "2", "1"])]
)
def test_recent_posts(make_blog, relay, time, setting, expected):
    blog = make_blog(recent_posts=setting)
    for number in range(1, 5):
        blog.publish(number)
        blog.tick()
        time.advance(hours=1)
    blog.withdraw(3)
    blog.add()
    blog.publish(5)
    blog.tick()
    assert re.findall(r"- Post (\d)", relay.mail[0].text) == expected


def test_the_preheader_is_padded(blog):
    assert re.search("A teaser(\u034f&nbsp;){80}", preview(blog, excerpt="A teaser").html)


@pytest.fixture
def show(browser):
    pages = []

    def open_page(html, scheme="light"):
        pages.append(browser.new_page(viewport={"width": 360, "height": 700}, color_scheme=scheme))
        pages[-1].set_content(html)
        return pages[-1]

    yield open_page
    for page in pages:
        page.close()


def style(page, selector, name):
    return page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{name}")


def test_fonts(make_blog, show):
    blog = make_blog(fonts={"heading": '"Sample Sans", sans-serif', "body": "メイリオ, serif"})
    page = show(preview(blog, html="<p>Words</p>").html)
    assert style(page, "h1", "fontFamily") == '"Sample Sans", sans-serif'
    assert style(page, ".prose p", "fontFamily") == "メイリオ, serif"
    with pytest.raises(ConfigError, match="font names"):
        make_blog(fonts="serif; } body { display: none")


def test_a_dark_logo_stays_visible_in_dark_mode(make_blog, show):
    page = show(preview(make_blog(logo_url="/logo.png")).html, "dark")
    assert style(page, ".logo", "backgroundColor") == "rgb(244, 244, 244)"


@pytest.mark.parametrize("scheme, logo", [("light", "day"), ("dark", "night")])
def test_a_logo_for_dark_mode(make_blog, show, scheme, logo):
    page = show(preview(make_blog(logo_url="/day", dark_logo_url="/night")).html, scheme)
    assert page.locator("img:visible").get_attribute("src") == f"https://blog.example/{logo}"


@pytest.mark.parametrize("columns", [3, 4, 12])
def test_a_table_needs_no_scrolling_on_a_phone(blog, show, columns):
    row = "<tr>" + "<td>Measurement</td>" * columns
    page = show(preview(blog, html=f"<table>{row * 3}</table>").html)
    assert page.evaluate("[...document.querySelectorAll('.wide')].every(e => e.scrollWidth <= 320)")
    assert style(page, ".data td", "wordBreak") == "normal"


def test_in_a_browser_small_pictures_stay_small_and_a_right_to_left_title_is_right(blog, browser):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="300"/>'
    html = '<p>a <img src="/a.png" height="20"> <img src="/b.png" class="emoji"> b</p>'
    page = browser.new_page()
    page.route("**/*.png", lambda route: route.fulfill(body=svg, content_type="image/svg+xml"))
    page.set_content(preview(blog, title="Python چیست و چرا", excerpt="خلاصه", html=html).html)
    assert [image.bounding_box()["height"] for image in page.locator("img").all()] == [20, 18]
    for selector in ("h1", ".subtitle", ".byline"):
        assert "right" in page.locator(selector).evaluate("e => getComputedStyle(e).textAlign")
    page.close()
