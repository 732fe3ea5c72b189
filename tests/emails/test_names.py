"""A reader's name in words, letters and templates."""

import html
import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from flask_subscribe import ConfigError, InvalidInput
from flask_subscribe.emails.render.rendering import Renderer

WORDS = {
    "post_subject": "For {{name|you}}: {{title}}",
    "post_intro": "Hi {{name}}, look.",
    "footer": "Thanks, {{ name | dear <reader> }}!",
}
NAMES = ["Ada", "山田 太郎", "=?utf-8?q?x?=", '<b>"O\'Neil" & co', ".", "..a", "🌍" * 100, r"\1 %s"]
POST = "subscribe/email/post.mjml"


def add(blog, name, email="reader@example.com"):
    blog.add(email)
    blog.sql("UPDATE subscribe_subscribers SET name = :n WHERE email = :e", n=name, e=email)


def by_recipient(relay):
    return {mail.recipients[0]: mail for mail in relay.mail}


def with_block(blog, source):
    blog.template(POST, f'{{% extends "{POST}" %}}{{% block above_body %}}{source}{{% endblock %}}')


def test_one_rendering_gives_each_reader_their_name_as_text(make_blog, relay, time, monkeypatch):
    blog, rendered, render = make_blog(words=WORDS), [], Renderer.render
    monkeypatch.setattr(Renderer, "render", lambda *a: rendered.append(a) or render(*a))
    for number, name in enumerate([*NAMES, None]):
        add(blog, name, f"{number}@example.com")
    blog.publish(title="100% {{name}}", html="<p>Own {{name|text}}</p>")
    blog.tick()
    assert len(rendered) == 1
    for number, name in enumerate(NAMES):
        mail = by_recipient(relay)[f"{number}@example.com"]
        assert mail.subject == f"For {name}: 100% {{{{name}}}}"
        assert mail.text.startswith(f"Hi {name}, look.") and f"Thanks, {name}!" in mail.text
        assert f"Hi {name}, look." in html.unescape(mail.html) and "<b>" not in mail.html
        assert "Own {{name|text}}" in mail.html and "Own {{name|text}}" in mail.text
        lines = [line for line in mail.data.split(b"\r\n") if b"List-Unsubscribe:" not in line]
        assert mail.data.isascii() and max(map(len, lines)) <= 78
    nameless = by_recipient(relay)[f"{len(NAMES)}@example.com"]
    assert nameless.subject == "For you: 100% {{name}}"
    assert "Hi, look." in nameless.text and "Thanks, dear <reader>!" in nameless.text
    assert "Hi, look." in nameless.html and "Thanks, dear &lt;reader&gt;!" in nameless.html


@pytest.fixture
def letter(blog, relay):
    """The emails of a reader called Ada, and of one who has no name."""

    def send(markdown, subject="News"):
        add(blog, "Ada", "ada@example.com")
        add(blog, None)
        blog.call("send_letter", subject, markdown)
        blog.tick()
        return by_recipient(relay)["ada@example.com"], by_recipient(relay)["reader@example.com"]

    return send


def test_a_missing_name_leaves_no_gap(letter):
    lines = {
        "Hi {{name}},": "Hi,",
        "Hello ***{{name}}***, all": "Hello, all",
        "Thanks, {{name}}!": "Thanks!",
        "Well, {{name}}, yes": "Well, yes",
        "{{name}}, look": "look",
        "Bye, {{name}}": "Bye",
        "You {{name}} and I": "You and I",
        "こんにちは、{{name}}。": "こんにちは。",
    }
    _, mail = letter("\n\n".join(lines), "{{name}}: News")
    assert mail.subject == "News"
    for line in lines.values():
        assert f"\n{line}\n" in mail.text.replace("\r", "") and f">{line}</p>" in mail.html


def test_a_letter_has_the_name_in_its_prose(letter):
    markdown = "やあ**{{name|君}}**さん [_{{name}}_](/a)\n\n| A |\n|---|\n| In {{name|a *cell*}} |"
    named, nameless = letter(markdown, "Dear {{name|friend}}")
    assert (named.subject, nameless.subject) == ("Dear Ada", "Dear friend")
    assert re.search(r"やあ<strong[^>]*>Ada</strong>さん <a [^>]*><em[^>]*>Ada</em>", named.html)
    assert "In Ada" in named.html and "In a *cell*" in nameless.html
    assert "やあ君さん" in nameless.text


def test_a_letter_has_no_name_in_code_or_addresses(letter):
    named, _ = letter(
        "`{{name|<a>}}` [x](https://a.example/?n={{name}}) <mailto:{{name}}@a.example>"
        " https://b.example/{{name}} ![y](/{{name}}.png) \\{\\{name}}\n\n```\n{{ name }}\n```"
    )
    assert "Ada" not in named.html + named.text
    for typed in ("{{name|<a>}}", "?n={{name}}", "b.example/{{name}}", " {{name}}", "{{ name }}"):
        assert typed in named.text


def test_a_name_that_the_inbox_preview_cuts_leaves_no_trace(letter):
    for mail in letter("あ" * 132 + "{{name}}" + "あ" * 50):
        assert not re.search("[\ufdd0-\ufdef]", mail.html + mail.text)


def test_a_subject_needs_more_than_a_name(make_blog, blog):
    with pytest.raises(InvalidInput, match="more than"):
        blog.call("send_letter", "{{name}}!", "Text")
    with pytest.raises(ConfigError, match="more than"):
        make_blog(words={"post_subject": "{{name}}"})
    with pytest.raises(ConfigError, match="no placeholder"):
        make_blog(words={"post_subject": "{{title|x}}"})


@pytest.mark.parametrize("status", ["confirmed", "pending", "unsubscribed"])
def test_only_a_confirmed_reader_is_sent_their_name(make_blog, relay, time, status):
    greeting = "Hi {{name|friend}}"
    blog = make_blog(words={"confirm_subject": greeting, "manage_subject": greeting})
    add(blog, "Ada")
    blog.sql("UPDATE subscribe_subscribers SET status = :status", status=status)
    blog.submit()
    blog.press("/subscribe/manage", email="reader@example.com")
    blog.tick()
    expected = "Hi Ada" if status == "confirmed" else "Hi friend"
    assert [mail.subject for mail in relay.mail] == [expected, expected]


def test_a_template_prints_the_name(blog, relay):
    with_block(blog, '<p>A {{ reader_name("<friend>")|upper }}. B {{ reader_name }}.</p>')
    assert "A SAMPLE READER. B Sample Reader." in blog.cli("preview", "post").output
    add(blog, "<Ada>", "ada@example.com")
    add(blog, None)
    blog.publish()
    blog.tick()
    assert "A &lt;ADA&gt;. B &lt;Ada&gt;." in by_recipient(relay)["ada@example.com"].html
    assert "A &lt;FRIEND&gt;. B." in by_recipient(relay)["reader@example.com"].html


COMPUTED = {
    "?n={{ reader_name|urlencode }}": ("?n=Ada%20L%C3%A9", "?n="),
    "Hi {{ reader_name|upper }}, you": ("Hi ADA LÉ, you", "Hi, you"),
    "Hi {{ reader_name.split()[0] }}!": ("Hi Ada!", "Hi!"),
    'Hi {{ reader_name("friend")[:2] }}': ("Hi Ad", "Hi fr"),
    '{{ reader_name or "friend" }}': ("Ada Lé", "friend"),
    "{% if reader_name %}Named{% else %}Not{% endif %}": ("Named", "Not"),
    '{{ reader_name == "Ada Lé" }} {{ reader_name is string }}': ("True True", "False True"),
    "{{ reader_name|length }} {{ reader_name|tojson }}": (r'6 "Ada L\u00e9"', '0 ""'),
    "{% set n = reader_name %}{{ n|reverse }}.": ("éL adA.", "."),
    "{% set n %}a{{ reader_name }}{% endset %}{{ n|urlencode }}": ("aAda%20L%C3%A9", "a"),
    "{% filter urlencode %}a{{ reader_name }}{% endfilter %}": ("aAda%20L%C3%A9", "a"),
    "{% macro m() %}a{{ reader_name }}{% endmacro %}{{ m()|length }}": ("7", "1"),
    '{% include "length.html" %}': ("6", "0"),
    '{% include "length" ~ ".html" %}': ("6", "0"),
    "{{ subject|urlencode }}": ("For%20Ada%20L%C3%A9%3A%20T", "For%20you%3A%20T"),
    "{{ self.preheader()|length }} {{ intro.upper() }}": ("1 HI ADA LÉ, LOOK.", "1 HI, LOOK."),
}


@pytest.mark.parametrize(("source", "expected"), COMPUTED.items())
def test_a_template_computes_with_the_real_name(make_blog, relay, time, source, expected):
    blog = make_blog(words=WORDS)
    blog.template("length.html", "{{ reader_name|length }}")
    with_block(blog, f"<p id=own>{source}</p>")
    add(blog, "Ada Lé", "ada@example.com")
    add(blog, None)
    blog.publish(title="T")
    blog.tick()
    mails = [by_recipient(relay)[f"{who}@example.com"] for who in ("ada", "reader")]
    assert tuple(LexborHTMLParser(m.html).css_first("#own").text() for m in mails) == expected
    assert [mail.subject for mail in mails] == ["For Ada Lé: T", "For you: T"]


def test_a_template_computes_with_the_real_links(blog, relay):
    source = "{{ unsubscribe_url|upper }} {{ unsubscribe_url[-9:] }} {{ manage_url|length }}"
    with_block(blog, f"<p id=own>{source}</p>")
    blog.add_many(2)
    blog.publish()
    blog.tick()
    assert len(relay.mail) == 2
    for mail in relay.mail:
        link, manage = mail.link("/unsubscribe/"), mail.link("/manage/")
        own = LexborHTMLParser(mail.html).css_first("#own").text()
        assert own == f"{link.upper()} {link[-9:]} {len(manage)}"
        assert mail.message["List-Unsubscribe"] == f"<{link}>"


def test_a_template_computes_with_a_letters_real_text(blog, letter):
    name = "subscribe/email/letter.txt"
    source = "{{ letter.title|urlencode }} {{ letter.html|striptags|upper }}"
    blog.template(name, f'{{% extends "{name}" %}}{{% block content %}}{source}{{% endblock %}}')
    named, nameless = letter("Hi **{{name}}**, all", "To {{name|you}}")
    assert named.text.startswith("To%20Ada HI ADA, ALL")
    assert nameless.text.startswith("To%20you HI, ALL")


def test_a_template_that_only_prints_them_is_rendered_once(make_blog, relay, time, monkeypatch):
    blog, rendered, render = make_blog(words=WORDS), [], Renderer.render
    monkeypatch.setattr(Renderer, "render", lambda *a: rendered.append(a) or render(*a))
    blog.cli("templates", "layout.mjml")
    with_block(
        blog,
        '{% macro hi() %}Hi {{ reader_name("you") }}{% endmacro %}{{ hi() }}{{ super() }}'
        "{% if intro and manage_url is defined %}{{ intro }}{% endif %}{{ post.url|urlencode }}",
    )
    blog.add_many(3)
    blog.publish()
    blog.tick()
    assert (len(rendered), len(relay.mail)) == (1, 3)


def test_a_stranger_is_not_sent_a_computed_name(blog, relay):
    name = "subscribe/email/confirm.txt"
    blog.template(name, '{{ reader_name("you")|upper }} {{ confirm_url }}')
    add(blog, "Ada")
    blog.sql("UPDATE subscribe_subscribers SET status = 'pending'")
    blog.submit(name="Ada")
    blog.tick()
    assert relay.mail[0].text == f"YOU {relay.mail[0].link('/confirm/')}\n"


def test_transactional_mail_has_the_fallback(blog, relay):
    add(blog, "Ada")
    blog.template("note.txt", 'Hi {{ reader_name("a friend")|urlencode }} {{ reader_name }}!')
    blog.call("send_email", "reader@example.com", subject="Note", template="note.txt")
    blog.tick()
    assert relay.mail[0].text.strip() == "Hi a%20friend!"
