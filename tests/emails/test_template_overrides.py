"""A host's own templates, and what happens when one is broken."""

import re

import pytest
from flask import request
from support.browser import violations
from support.previews import preview

from flask_subscribe.emails.kinds import list_mail
from flask_subscribe.errors import TemplateError

POST = "subscribe/email/post.mjml"
EXTENDS = f'{{% extends "{POST}" %}}\n'


def test_an_override_can_extend_ours_and_replace_one_block(blog, relay):
    blog.app.context_processor(lambda: {"path": request.path})  # would crash outside a request
    blog.app.add_template_filter(str.upper, "shout")
    blog.template(
        POST,
        EXTENDS
        + "{% block body %}{{ post.title|shout }} {{ url_for('home') }}{{ super() }}{% endblock %}",
    )
    blog.add()
    blog.publish(html="<pre><b>a</b>\n<b>b</b></pre><p>one<p>two")
    blog.tick()
    assert "POST 1 https://blog.example/" in relay.mail[0].html
    assert "<b>a</b>\n<b>b</b>" in relay.mail[0].html


def test_a_page_can_be_overridden(blog):
    name = "subscribe/pages/subscribe.html"
    blog.template(name, f'{{% extends "{name}" %}}{{% block intro %}}Our words{{% endblock %}}')
    page = blog.open("/subscribe").text
    assert ("Our words" in page, "How often" in page) == (True, True)


@pytest.mark.parametrize(
    ("setting", "block"), [("base.html", "content"), ("base.html#main", "main")]
)
def test_one_setting_puts_pages_in_the_hosts_base(make_blog, setting, block):
    blog = make_blog({"SUBSCRIBE_NAME": "A & B"}, base_template=setting)
    blog.app.context_processor(lambda: {"site": "the host's", "choices": "also"})
    blog.template(
        "base.html",
        f"<title>{{% block title %}}{{% endblock %}}</title>{{{{ site|safe }}}}{{% block {block} %}}{{% endblock %}}",
    )
    page = blog.open("/subscribe").text
    assert page.strip().startswith("<title>Subscribe to A &amp; B</title>the host's")
    assert "How often" in page


@pytest.mark.parametrize(
    ("name", "source", "problem"),
    [
        (POST, EXTENDS + "{% block body %}\n{% if %}{% endblock %}", f"{POST}, line 3"),
        (POST, EXTENDS + "{% block body %}\n\n{{ post.titel }}{% endblock %}", f"{POST}, line 4"),
        (POST, EXTENDS + "{% block action %}\n<mj-text>{% endblock %}", f"{POST}, line 3"),
        (
            POST,
            EXTENDS + "{% block body %}{% include 'gone.html' %}{% endblock %}",
            f"{POST}, line 2",
        ),
        (POST, EXTENDS + "{% block footer %}{% endblock %}", f"{POST} has no unsubscribe link"),
        ("subscribe/email/post.txt", "{{ post.title }}", "post.txt has no unsubscribe link"),
    ],
)
def test_a_broken_template_holds_its_mail_until_it_is_mended(
    blog, relay, time, name, source, problem
):
    blog.template(name, source)
    readers = blog.add_many(3)
    blog.publish()
    blog.submit("new@example.com")
    blog.run(time, every=1440, days=2)
    assert relay.copies == {"new@example.com": 1}
    for command in (["tick"], ["status"], ["preview", "post"]):
        assert problem in blog.cli(*command).output
    (blog.folder / "templates" / name).unlink()
    blog.tick()
    assert relay.copies == dict.fromkeys([*readers, "new@example.com"], 1)
    assert {send.attempts for send in blog.sends()} == {1}
    assert blog.cli("status").exit_code == 0


def test_a_post_that_cannot_be_rendered_harms_no_other(blog, relay):
    blog.template(POST, EXTENDS + "{% block body %}{{ post.author.upper() }}{% endblock %}")
    blog.add()
    blog.publish(1)
    blog.publish(2, author="Sample Author")
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Post 2"]


def test_a_digest_that_cannot_be_rendered_harms_no_other(blog, relay, time):
    blog.template("subscribe/email/entry.mjml", "{{ post.author.upper() }}")
    for number, (topic, author) in enumerate([("atlas", None), ("kiln", "Sample Author")]):
        blog.add(f"{topic}@example.com", cadence="daily", topics=[topic])
        blog.publish(number, topics=[topic], author=author)
    blog.run(time, every=1440, days=1)
    assert (relay.copies, blog.cli("status").exit_code) == ({"kiln@example.com": 1}, 1)


def test_the_templates_command_lists_and_copies_but_never_overwrites(blog):
    assert blog.cli("templates", "post.mjml").exit_code == 0
    assert f"{POST}  (overridden)" in blog.cli("templates").output
    assert blog.cli("preview", "post").exit_code == 0
    blog.template(POST, "mine")
    assert blog.cli("templates", POST).exit_code == 1
    assert (blog.folder / "templates" / POST).read_text() == "mine"
    assert blog.cli("templates", "../../x").exit_code == 2


@pytest.mark.parametrize("kind", list_mail.KINDS)
def test_preview_renders_each_kind_with_sample_links(blog, kind):
    assert 'lang="es"' in blog.cli("preview", kind, "--language", "es").output
    has_a_token = "/sample\n" in blog.cli("preview", kind, "--text").output
    assert has_a_token == (kind != "moved")


def overridden(blog, block, source):
    blog.template(POST, EXTENDS + f"{{% block {block} %}}{source}{{% endblock %}}")
    return preview(blog, html="<p>The body</p>").html


def test_a_one_line_attributes_block(blog):
    assert "Verdana" in overridden(blog, "attributes", '<mj-all font-family="Verdana" />')


def test_the_head_block(blog):
    html = overridden(blog, "head", "<mj-style>.prose p { letter-spacing: 7px }</mj-style>")
    assert "letter-spacing: 7px" in html


@pytest.mark.parametrize("block", ["heading", "above_body", "body", "below_body", "forwarded"])
def test_a_block_takes_both_html_and_components(blog, block):
    source = '<p>One</p><mj-button href="https://a.example/">Two</mj-button><mj-divider />Three'
    html = overridden(blog, block, source + "{{ super() }}")
    assert re.search(r'One.*href="https://a.example/".*Two.*Three', html, re.DOTALL)
    assert "<mj-" not in html
    assert "The body" in html


def test_a_block_takes_loose_html(blog):
    html = overridden(blog, "above_body", "<p class=a>one<p>two, and 1 < 2<br>")
    assert "two, and 1 &lt; 2<br>" in html


@pytest.mark.parametrize("source", ["\n<mj-button>Go", "\n<mj-buton>Go</mj-buton>"])
def test_a_component_that_cannot_work_names_its_template_and_line(blog, source):
    with pytest.raises(TemplateError, match=f"{POST}, line 3"):
        overridden(blog, "body", source)


@pytest.mark.parametrize(
    "source",
    [
        '<mj-text container-background-color="#ffe9c7">Own <p><a href="/">words</a></p></mj-text>',
        '<mj-text container-background-color="white"><h1><a href="/">Own</a></h1></mj-text>',
        '<div style="background: lightyellow">Own</div><font color="#222">words</font>',
        '<p style="color: #333">Own <span style="color: navy">words</span></p>',
        '<div style="background: #eef"><p class="aside">Own <code>words</code></p></div>',
    ],
)
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_hosts_own_text_and_boxes_are_readable(blog, browser, source, scheme):
    page = browser.new_page(color_scheme=scheme)
    page.set_content(overridden(blog, "below_body", source))
    assert violations(page, only="color-contrast") == []
    page.close()
