"""What an email holds, as a reader sees it and as its bytes go over the wire."""

import re

import pytest
from support.blog import TESTS
from support.browser import overflows

from flask_subscribe import ConfigError
from flask_subscribe.emails.palette import contrast, palettes

READER = "reader@example.com"
SAMPLE = (TESTS / "support/sample_post.html").read_text("utf-8")


@pytest.fixture
def mail_for(make_blog, relay, time):
    def send(settings=None, **fields):
        blog = make_blog(**settings or {})
        blog.add()
        blog.publish(len(relay.mail) + 1, **fields)
        blog.tick()
        return relay.mail[-1]

    return send


def test_the_wire_bytes(mail_for):
    base = "https://a-rather-long-name-for-a-blog.example/and/a/mount/point"
    settings = {
        "base_url": base,
        "from": "Café, “Notes” <news@blog.example>",
        "reply_to": "me@blog.example",
    }
    mail = mail_for(settings, html=SAMPLE, title="नमस्ते 🌍 " * 20)
    head, _, body = mail.data.partition(b"\r\n\r\n")
    assert mail.data.isascii()
    assert not re.search(rb"\r(?!\n)|(?<!\r)\n", mail.data)
    assert max(map(len, body.split(b"\r\n"))) <= 76
    lines = head.decode().split("\r\n")
    assert max(len(line) for line in lines if not line.startswith("List-Unsubscribe:")) <= 100
    assert f"List-Unsubscribe: <{mail.link('/unsubscribe/')}>" in lines
    assert mail.link("/unsubscribe/").startswith(f"{base}/subscribe/unsubscribe/")
    assert {"List-Unsubscribe-Post: List-Unsubscribe=One-Click", "Precedence: bulk"} <= set(lines)
    message = mail.message
    assert message["List-Id"].endswith("<subscribe.a-rather-long-name-for-a-blog.example>")
    assert message["From"].addresses[0].display_name == "Café, “Notes”"
    assert (message["Reply-To"], mail.subject) == ("me@blog.example", ("नमस्ते 🌍 " * 20).strip())
    assert message["Date"].datetime.year == 2030
    assert [part.get_content_type() for part in message.walk()] == [
        "multipart/alternative",
        "text/plain",
        "text/html",
    ]
    assert not any(part.defects for part in message.walk())


def test_prompt_mail_has_no_list_headers(blog, relay):
    blog.submit()
    blog.tick()
    assert not re.search(rb"(?m)^(List-|Precedence)", relay.mail[0].data)
    assert relay.mail[0].link("/confirm/") in relay.mail[0].text


def test_a_real_post_arrives_readable(mail_for):
    mail = mail_for(html=SAMPLE)
    for part in (mail.html, mail.text):
        for expected in (
            "https://blog.example/about?a=1",
            "https://blog.example/posts/clip.mp4",
            *("{{ 7*7 }}", "🌍", "समुद्र तट 🌊", "هذه جملة", "Theodolite", "\n.\n", "[1]"),
        ):
            assert expected in part
        for removed in (
            "alert(",
            "<form",
            "/steal",
            "Steal",
            "<iframe",
            "position:fixed",
            "googleapis",
        ):
            assert removed not in part
    assert "first\nsecond\n.\nFrom here" in mail.text
    assert "first\nsecond" in mail.html
    assert re.search(r'<span class="k" style="color: #\w+', mail.html)
    assert 'width="536"' in mail.html
    assert mail.html.count("<img") == 1  # so there is no tracking pixel


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1000])
def test_a_real_post_fits_the_screen_in_light_and_dark(browser, mail_for, width, scheme):
    page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=scheme)
    page.set_content(mail_for(html=SAMPLE).html)
    assert not overflows(page)
    assert page.locator(".card").bounding_box()["width"] == min(width, 600)
    ink = page.locator(".prose p").first.evaluate("p => getComputedStyle(p).color")
    assert ink == {"light": "rgb(28, 29, 33)", "dark": "rgb(233, 233, 236)"}[scheme]
    page.close()


@pytest.mark.parametrize(
    "title",
    [
        "One\r\nBcc: x@example.com\n",
        "<b>Bold</b> & {{site}} {{ 7*7 }}",
        "=?utf-8?q?x?=",
        "a\u2028b",
        "x" * 1500,
    ],
)
def test_a_title_stays_text(mail_for, title):
    mail = mail_for(title=title, author="<i>A</i>", excerpt="a < b <script>")
    assert mail.subject == " ".join(title.split())
    assert mail.message["Bcc"] is None
    assert not re.search("<b>|<i>|<script", mail.html)
    assert max(map(len, mail.data.split(b"\r\n"))) <= 998


def test_a_hook_swaps_images(make_blog, relay):
    blog = make_blog(logo_url="/logo.svg")
    blog.subscribe.image_rewriter(lambda url: re.sub(r"\.(webp|svg|avif)$", ".png", url))
    blog.add()
    blog.publish(html=SAMPLE, image="cover.avif")
    blog.tick()
    sources = re.findall(r'<img[^>]* src="https://blog.example/([^"]+)"', relay.mail[0].html)
    assert sources == ["logo.png", "cover.png", "static/wide.png"]


def test_the_brand_comes_from_settings_and_a_post_can_tint_it(mail_for):
    settings = {
        "name": "Notes & Co",
        "postal_address": "1 Sample Street",
        "colors": {"accent": "#a31"},
    }
    mail = mail_for(settings)
    assert all(text in mail.html for text in ("Notes &amp; Co", "1 Sample Street", "#aa3311"))
    assert "#aa3311" not in mail_for(settings, accent="#117755").html


@pytest.mark.parametrize(
    "colors",
    [
        {},
        {"accent": "#ffe100"},
        {"surface": "#101418"},
        {"background": "#000000", "text": "#eeeeee"},
        {"surface": "#777777"},
    ],
)
def test_any_palette_stays_readable(colors):
    for p in palettes(colors):
        pairs = [
            (p.text, p.surface),
            (p.muted, p.surface),
            (p.link, p.wash),
            (p.footer, p.background),
            (p.on_accent, p.accent),
        ]
        assert min(contrast(*pair) for pair in pairs) >= 4.5


def test_words_are_plain_substitution_and_can_differ_by_language(make_blog, relay):
    words = {
        "post_subject": {"*": "{{ site }}: {{title}}", "es": "Nuevo: {{title}}"},
        "footer": "{% if %} <b>",
    }
    blog = make_blog(words=words)
    blog.add()
    blog.add("es@example.com", language="es")
    blog.publish(title="{{site}}")
    blog.tick()
    assert sorted(mail.subject for mail in relay.mail) == ["Example: {{site}}", "Nuevo: {{site}}"]
    assert "{% if %} &lt;b&gt;" in relay.mail[0].html


def test_an_unknown_placeholder_is_refused_by_name(make_blog):
    with pytest.raises(ConfigError, match=r"footer has no placeholder \{\{7\*7\}\}"):
        make_blog(words={"footer": "{{ 7*7 }}"})
