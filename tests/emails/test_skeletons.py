"""An email that is filled into a shared skeleton is the one that rendering it whole gives."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from flask_subscribe import state
from flask_subscribe.emails import memo, mime, post_html
from flask_subscribe.emails.kinds.list_mail import Writer
from flask_subscribe.emails.render import rendering, shapes
from flask_subscribe.emails.render.rendering import Renderer
from flask_subscribe.errors import MessageError
from flask_subscribe.testing import Mail

BODY = """{% macro link(url) %}<a href="{{ url }}">{{ caller() }}</a>{% endmacro %}
<h1>Hi {{ a }} <a href="{{ url }}">{{ b }}</a></h1><p>{{ a }}<b>{{ b|upper }}</b>{{ a }}</p>
{% call link(url) %}{{ url }}{% endcall %} <a href="mailto:{{ a }}" title="{{ b }}">{{ a }}</a>
<ol>{% for item in items %}<li>{% include "item.html" %}</li>{% endfor %}</ol>
{% if b %}<blockquote><h2>{{ b }}</h2><img src="{{ url }}" alt="{{ a }}" /></blockquote>{% endif %}
<table><tr><td>{{ a }}</td><td style="color: {{ ink }}">{{ b }}</td></tr></table>
<pre>{{ a }}</pre>x<sup><a href="/note">{{ b }}</a></sup><i class="{{ ink }}">{{ _("For %(b)s", b=b) }}</i>
<!--[if mso]><v:rect href="{{ url }}">{{ a }}</v:rect><![endif]-->{{ ("<br>" ~ ink)|safe }}"""
LONG = '<p>Its <b>own</b> text,   <a href="/a?b=1&amp;c=é" title="a > b">left whole</a> &amp; long.</p>\n'
BODY += f'{{{{ a }}}} and {LONG * 4}<a href="{{{{ url }}}}">{LONG * 4}</a> or {{{{ b }}}}'
TEMPLATES = {
    "item.html": "{{ item }}",
    "order.mjml": """{% extends "subscribe/email/layout.mjml" %}
{% block preheader %}{{ a }}{% endblock %}{% block styles %}.red { color: {{ ink }} }{% endblock %}
{% block content %}<mj-text>BODY</mj-text><!-- {{ a }} -->
<mj-image src="{{ url }}" alt="{{ b }}" />
<mj-button href="{{ url }}" background-color="{{ ink }}">{{ a }}</mj-button>{% endblock %}""",
    "order.html": "<title>{{ a }}</title><style>b { color: {{ ink }} }</style>BODY",
    "selecting.html": '<style>a[href^="https"] { display: none }</style>BODY',
}
ODD = [
    *("Ada", "x", "1", " ", "  ", "\n", "\r\n", "\t", "\xa0", "\u2028", "\x0c", "\x01", "é", "🌍"),
    *("<b>", "</mj-text>", "-->", '"', "'", "&", "&amp;", "#", ".", "=", "%s", "long " * 300),
    *("{{ a }}", "slot0123456789abtext_nameslot0123456789ab", "value0123456789abcdefn0n"),
]
URLS = ["https://a.example/?a=1&copy=é", "javascript:alert('a')", "#top", "a.png#only-dark", "x"]
texts = st.lists(st.sampled_from(ODD), max_size=3).map("".join)
variables = st.fixed_dictionaries(
    {
        "a": texts,
        "b": texts,
        "url": st.sampled_from(URLS) | texts,
        "items": st.lists(texts, max_size=2),
        "ink": st.sampled_from(["red", "#111111", "rgb(1, 2, 3)"]),
    }
)
PLAIN = {"a": "A", "b": "B", "url": "https://a.example/", "items": ["C"], "ink": "red"}


@pytest.fixture
def write(blog):
    for name, source in TEMPLATES.items():
        blog.template(name, source.replace("BODY", BODY))
    with blog.app.app_context():
        site = Writer(state.config(), Renderer()).site_variables()
        yield lambda renderer, name, own: renderer.render(
            name, "S", {**site, "subject": "S", **own}
        )


def parsed(html):
    """A comment is compared as it was written, and all else by its meaning."""
    return LexborHTMLParser(html.strip()).html


@pytest.mark.parametrize("name", ["order.mjml", "order.html", "selecting.html"])
def test_filling_a_skeleton_equals_rendering_whole(write, name):
    shared = Renderer()

    @settings(max_examples=60)
    @given(variables)
    def compare(own):
        content = write(shared, name, own)
        mail = Mail((), mime.Draft(content, []).splice("", {}))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(shapes.Splitter, "split", lambda _, output: (("".join(output),), []))
            whole = write(shared, name, own).html
        assert parsed(mail.html) == parsed(whole)
        assert mail.text == post_html.as_text(whole)
        assert content.document.find("a[href]", "href") == post_html.hrefs(whole)

    compare()


def test_emails_of_one_shape_are_compiled_once_and_share_no_values(write, monkeypatch):
    compiled, compile_, renderer = [], rendering.mjml2html, Renderer()
    monkeypatch.setattr(
        rendering, "mjml2html", lambda *a, **k: compiled.append(a) or compile_(*a, **k)
    )
    for number in range(3):
        own = {"items": [f"Secret{number}"], "url": f"https://a.example/Secret{number}"}
        content = write(renderer, "order.mjml", PLAIN | own)
        for part in (content.html, content.text):
            assert part.count("Secret") == part.count(f"Secret{number}") > 0
    assert len(compiled) == 1 and "Secret" not in compiled[0][0]


def test_what_can_change_is_not_remembered(blog, write):
    count = itertools.count()
    blog.app.jinja_env.globals["counted"] = lambda: next(count)
    blog.app.jinja_env.filters["numbered"] = lambda _: next(count)
    blog.template("global.txt", "{{ counted() }}")
    blog.template("filter.txt", "{{ site|numbered }}")
    blog.template("list.txt", "{{ seen }}")
    blog.template(
        "all.txt",
        '{% for _n in "ab" %}{% include "global.txt" %} {% include "filter.txt" %} '
        '{% include "list.txt" %}{{ seen.append(1) }} {% endfor %}',
    )
    assert write(Renderer(), "all.txt", {"seen": []}).text == "0 1 [] 2 3 [1]\n"


@pytest.mark.parametrize("change", ["site.update(name=a)", "site.pop('name')", "fonts.clear()"])
def test_a_template_cannot_change_what_all_emails_share(blog, write, change):
    blog.template("change.txt", "{{ " + change + " }}")
    with pytest.raises(MessageError, match="shared by all emails"):
        write(Renderer(), "change.txt", PLAIN)


@pytest.mark.parametrize("title", ['"{{ a }}"', '<b>"{{ a }}"</b>'])
def test_quotes_in_a_title_do_not_end_the_attribute_that_it_is_copied_to(blog, write, title):
    blog.template(
        "t.mjml", f"<mjml><mj-head><mj-title>{title}</mj-title></mj-head><mj-body/></mjml>"
    )
    label = LexborHTMLParser(write(Renderer(), "t.mjml", PLAIN).html).css_first("[aria-label]")
    assert label.attributes["aria-label"] == title.replace("{{ a }}", "A")


def test_a_filter_block_may_give_a_number(blog, write):
    blog.template("count.html", "<p>{% filter wordcount %}a b{% endfilter %} words</p>")
    assert write(Renderer(), "count.html", PLAIN).text == "2 words\n"


def test_one_partial_serves_mjml_and_html(blog, write):
    blog.template("bold.html", "{{ ('<b>' ~ site.url ~ '</b>')|safe }}")
    blog.template("a.html", '{% include "bold.html" %}')
    blog.template("a.mjml", TEMPLATES["order.mjml"].replace("BODY", '{% include "bold.html" %}'))
    shared = Renderer()
    write(shared, "a.mjml", PLAIN)
    assert write(shared, "a.html", PLAIN) == write(Renderer(), "a.html", PLAIN)


def test_a_memo_is_bounded(monkeypatch):
    monkeypatch.setattr(memo, "ROOM", 5000)
    lengths = memo.Memo(len)
    assert [lengths["x" * size] for size in range(1000, 1100)] == list(range(1000, 1100))
    assert len(lengths) <= 5
