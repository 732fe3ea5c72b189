"""Values that are spliced into an encoded email."""

import re
from email.header import decode_header

from hypothesis import example, given
from hypothesis import strategies as st
from markupsafe import Markup, escape

from flask_subscribe.emails import mime
from flask_subscribe.emails.render.rendering import Content
from flask_subscribe.testing import Mail

SLOT = mime.value_slot("value_1")
PIECES = [".", " ", "\t", "\n", "=", "=?", "%", "<", "é", "🌍" * 9, "a", "b" * 24, "c" * 73]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@given(texts, texts, texts)
@example("c" * 75 + " \n", "c" * 74 + "\t\n", "c" * 75 + "...")
def test_a_value_survives_encoding_in_every_place(before, value, after):
    text = before + SLOT + after + "\n"
    data = mime.Draft(Content(text, text, text), []).splice("", {"value_1": value})
    mail = Mail((), data)
    assert mail.subject == " ".join(text.replace(SLOT, value).split())
    assert mail.text == text.replace(SLOT, value)
    assert mail.html == text.replace(SLOT, str(escape(value)))
    head, _, body = data.decode("ascii").partition("\r\n\r\n")
    for line in body.split("\r\n"):
        assert len(line) <= 76 and not re.search(r"\s$|\n", line)
    for line in head.split("\r\n"):
        if word := re.search(r"=\?\S+", line):
            assert len(line) <= 76 and decode_header(word[0])[0][0].decode()


def test_markup_is_not_escaped():
    data = mime.Draft(Content("Hi", "", SLOT), []).splice("", {"value_1": Markup("<b>a</b>")})
    assert Mail((), data).html == "<b>a</b>\n"
