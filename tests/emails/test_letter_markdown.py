"""What writers type in a letter, and what becomes of it."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from flask_subscribe import InvalidInput
from flask_subscribe.emails.kinds import letter_markdown


def parsed(markdown):
    return LexborHTMLParser(letter_markdown.as_html(markdown))


@pytest.mark.parametrize(
    ("typed", "link"),
    [
        ("[r](report.csv)", "report.csv"),
        ("[r](talk.mov)", "talk.mov"),
        ("[r](logo@2x.png)", "logo@2x.png"),
        ("[r](example.org/a)", "https://example.org/a"),
        ("[r](www.example.md)", "https://www.example.md"),
        ("[r](ann@example.org?subject=Hi)", "mailto:ann@example.org?subject=Hi"),
        ("www.example.org—my site", "https://www.example.org"),
        ("https://example.org/a—my site", "https://example.org/a"),
        ("https://example.orgをご覧ください", "https://example.org"),
        ("(www.example.org/A_(b))", "https://www.example.org/A_(b)"),
        ("See https://example.org/é?a=1&b=2.", "https://example.org/%C3%A9?a=1&b=2"),
        ("*https://example.org/a*", "https://example.org/a"),
    ],
)
def test_a_link_leads_where_it_was_meant_to(typed, link):
    assert [a.attributes["href"] for a in parsed(typed).css("a")] == [link]


@pytest.mark.parametrize(
    "tag", ["%FIRSTNAME%", "%recipient.name%", "[firstname,fallback=there]", "[subscriber:email]"]
)
def test_a_merge_tag_of_another_platform_is_refused(tag):
    with pytest.raises(InvalidInput, match="no placeholder of ours"):
        letter_markdown.refuse_merge_tags(f"Hi {tag}")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("Type `{{` to open a tag.", "Type {{ to open a tag."),
        ("[Link: my talk](https://example.org/t)", "Link: my talk"),
        ("https://example.org/{username}/repos", "https://example.org/{username}/repos"),
        ("The pattern ^[a-z]+ matches", "The pattern ^[a-z]+ matches"),
    ],
)
def test_text_that_only_looks_like_a_tag_or_a_note_stays(typed, shown):
    letter_markdown.refuse_merge_tags(typed)
    assert parsed(typed).body.text().strip() == shown


def test_a_note_has_one_number_however_often_it_is_cited():
    marks = parsed("One[^a], two[^a].\n\n[^a]: Note").css("sup")
    assert [mark.text() for mark in marks] == ["[1]", "[1]"]


def test_a_note_that_would_be_left_out_is_refused(blog):
    with pytest.raises(InvalidInput, match=r"Nothing refers to the note \[\^b\]"):
        blog.call("send_letter", "Subject", "One[^a].\n\n[^a]: Used\n[^b]: Unused")
