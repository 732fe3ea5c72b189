"""Our pages and forms inside a host's templates, requests and limits."""

import io

import pytest
import sqlalchemy as sa
from flask import render_template_string
from support.admin import Owner

BASE = """<html><head>{title}</head><body>
{{% block {block} %}}{{% endblock %}}<footer>{{{{ subscribe_form() }}}}</footer></body></html>"""


def page_in_base(make_blog, title="", block="content", config=None):
    blog = make_blog(config, base_template="base.html")
    blog.template("base.html", BASE.format(title=title, block=block))
    return blog.client.get("/subscribe").text


@pytest.mark.parametrize(
    "title",
    [
        "<title>{% block title %}Blog{% endblock %}</title>",
        "{% block title %}<title>Blog</title>{% endblock %}",
        "{% block title %}<title>{{ post.title }}</title>{% endblock %}",
        "<title>{{ title }}</title>",
        "<title>{% filter truncate(25) %}{% block title %}{% endblock %}{% endfilter %}</title>",
    ],
)
def test_the_title_is_ours_however_the_base_holds_it(make_blog, title):
    head = page_in_base(make_blog, title).partition("</head>")[0]
    assert head == "<html><head><title>Subscribe to Example</title>"


def test_the_bases_footer_form_is_left_out_of_our_pages(make_blog):
    page = page_in_base(make_blog)
    assert page.count("<form") == 1
    assert "<footer></footer>" in page


@pytest.mark.parametrize("debug", [False, True])
def test_a_wrong_block_is_reported_and_the_page_still_works(make_blog, caplog, debug):
    page = page_in_base(make_blog, block="main", config={"DEBUG": debug})
    assert 'name="email"' in page
    assert "base.html#main" in caplog.text
    assert ("base.html#main" in page) == debug


@pytest.mark.parametrize("style", ["footer", "panel"])
def test_a_form_takes_the_hosts_words_as_text(blog, style):
    call = "{{ subscribe_form(style=style, title='<b>News', text='Now & then', button='Go') }}"
    with blog.app.test_request_context():
        form = render_template_string(call, style=style)
    assert all(words in form for words in ("&lt;b&gt;News", "Now &amp; then", ">Go<"))


@pytest.mark.every_database
@pytest.mark.parametrize("flushed", [False, True])
def test_our_routes_do_not_commit_what_the_host_left_pending(make_blog, flushed):
    blog = make_blog(create=False)

    class Visit(blog.db.Model):
        id = sa.Column(sa.Integer, primary_key=True)

    @blog.app.before_request
    def count_the_visit():
        blog.db.session.add(Visit())
        if flushed:
            blog.db.session.flush()

    with blog.app.app_context():
        blog.db.create_all()
    assert blog.submit().status_code == 200
    assert blog.get("reader@example.com").status == "pending"
    assert blog.sql("SELECT id FROM visit") == []


def test_our_size_limits_replace_the_hosts(make_blog):
    blog = make_blog({"MAX_CONTENT_LENGTH": 500})
    owner = Owner(blog)
    assert blog.submit(padding="x" * 2_000).status_code == 200
    assert blog.submit(padding="x" * 70_000).status_code == 413
    readers = "\n".join(f"reader{number}@example.com" for number in range(5_000))
    upload = (io.BytesIO(readers.encode()), "list.txt")
    assert "5,000" in owner.post("/import", files=upload, status="confirmed").text
