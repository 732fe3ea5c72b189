"""Posts and emails that are long, or costly to parse."""

import subprocess
import sys

import pytest
from support.blog import TESTS
from support.previews import preview

from flask_subscribe import InvalidInput

LINE = '<span class="k">if</span> <span class="n">a</span> <span class="mi">2</span> <span class="s">b</span>\n'


def mailed(blog, relay, html):
    blog.add()
    blog.publish(html=html)
    blog.tick()
    (mail,) = relay.mail
    assert len(mail.message.get_body(("html",)).get_payload()) < 102_000
    return mail


@pytest.mark.parametrize(
    "html",
    [
        f"<pre>{LINE * 200}</pre>",
        f"<pre>{LINE * 2000}</pre>",
        "<table>" + ("<tr>" + "<td>12</td>" * 6) * 120 + "</table>",
    ],
    ids=["code", "code without its colours", "table"],
)
def test_a_post_is_shrunk_before_it_is_cut(blog, relay, html):
    mail = mailed(blog, relay, html + "<p>The end.</p>")
    assert "The end." in mail.html
    assert "Continue reading" not in mail.html


@pytest.mark.parametrize(
    "frame, block",
    [
        ("{}", "<h2>Heading</h2><p>Start {} of some words, end.</p>"),
        ("<div>Bare text<ul>{}</ul></div>", "<li>Start {} из нескольких слов, end.</li>"),
        ("{}", '<div><p>Start {} end.</p><p>As in:</p><div class="prompt">In [1]:</div></div>'),
    ],
)
def test_a_post_that_is_too_long_is_cut_at_a_block(blog, relay, caplog, frame, block):
    mail = mailed(blog, relay, frame.format("".join(map(block.format, range(8000)))))
    body = mail.html.partition('class="prose"')[2]
    assert body.count("Start ") == body.count("end.") > 150
    assert "end.\n\nContinue reading: https://blog.example/posts/1" in mail.text
    assert "too long" in caplog.text


@pytest.mark.parametrize(
    "costly",
    [
        f"<pre>{LINE * 9_000}</pre>",
        "<table>" + ("<tr>" + "<td>12345.6</td>" * 23) * 400 + "</table>",
    ],
    ids=["listing", "table"],
)
def test_the_costliest_block_becomes_a_link_before_any_prose_is_cut(blog, relay, costly):
    prose = "<p>Some words of prose.</p>" * 500
    mail = mailed(blog, relay, f"<pre>short</pre>{costly}{prose}<p>The end.</p>")
    assert "short" in mail.text and "The end." in mail.text and "Continue reading" not in mail.html
    assert mail.html.count("See the whole") == 1


def test_listings_make_room_for_prose_that_only_just_fits(blog):
    listings = f"<pre>{'a line of code ' * 500}</pre>" * 9
    text = preview(blog, html=listings + f"<p>{'word ' * 100}</p>" * 140).text
    assert text.count("word") > 12_000


def test_a_cell_has_no_style_of_its_own(blog):
    assert "<td>12</td>" in preview(blog, html="<table><tr><td>12<td>13</table>").html


def test_one_endless_paragraph_is_cut_at_a_word(blog):
    assert "word …\n" in preview(blog, html="word " * 100_000).text


def test_html_too_costly_to_parse_is_refused_and_stalls_no_other_mail(blog, relay):
    nested = "<div>" * 100_000
    with pytest.raises(InvalidInput, match="too many tags"):
        blog.call("send_email", "a@example.com", subject="Deep", html=nested)
    insert = "INSERT INTO subscribe_sends (recipient, subject, html) VALUES (:to, 'S', :html)"
    blog.sql(insert, to="a@example.com", html=nested)
    blog.template("raw.html", "{{ body|safe }}")
    blog.call("send_email", "b@example.com", "raw.html", "S", {"body": nested[:200_000]})
    blog.sql(insert, to="c@example.com", html="<p>Fine</p>")
    blog.tick()
    assert relay.copies == {"c@example.com": 1}
    assert [send.status for send in blog.sends()] == ["failed", "failed", "sent"]


UNDER_A_CAP = """
import resource
from support.blog import SETTINGS, Blog
from support.previews import preview

blog = Blog({**SETTINGS, "SQLALCHEMY_DATABASE_URI": "sqlite://"})
resource.setrlimit(resource.RLIMIT_DATA, (500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for html in [
    "".join(f'<p><font color="#{n:06}">word</p>' for n in range(3000)),
    f'<p><font face="{"a" * 500_000}">' + "<p>word" * 50_000,
    "<p>" + '<img src="/a.png">' * 19_000,
    "<div>" * 100_000,
    "$a$ " * 100_000 + "\\\\( $$ \\\\begin{align}" * 50_000,
    "<style>a~p~p~p~p~p, a * * * p {display: none}</style>" + "<div>" * 40 + "<p>word" * 9000,
    "<blockquote><ul><li><table><tr><td>word" * 5000,
    "<p " + " ".join(f"a{n}=1" for n in range(100_000)) + ">",
    "<table><tr>" + '<td colspan="9999" rowspan="9999">word' * 9000,
]:
    print(len(preview(blog, html=html).warnings))
"""


def test_costly_posts_are_cut_under_a_cap_on_memory_and_time():
    output = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP], cwd=TESTS, text=True)
    assert [int(count) > 0 for count in output.split()] == [True] * 9
