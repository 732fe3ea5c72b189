"""People's text may have any joiner or space, and nothing that breaks a line."""

import re
from email.header import decode_header, make_header

import pytest

from flask_subscribe import ConfigError, InvalidInput, Topic
from flask_subscribe.characters import as_one_line

NAMES = [
    "علی\u200cرضا",
    "👩\u200d💻 Ann",
    "山田\u3000太郎",
    "Le\u00a0Blog",
    "Donau\u00addampf",
    "דנה\u200f",
    "Ann \U0001fae9",  # newer than Python 3.11
]


def name_in(mail, header):
    words = re.search(rf"(?ms)^{header}: (.*?)\s+<", mail.data.decode("ascii"))[1]
    return str(make_header(decode_header(words)))


@pytest.mark.parametrize("name", NAMES)
def test_a_name_arrives_as_it_was_spelled(make_blog, relay, name):
    blog = make_blog({"SUBSCRIBE_FROM": f"{name} <news@blog.example>"}, name=name)
    to = f"{name} <a@example.com>"
    blog.call("send_email", to, subject="Hi", text="Hi", headers={"X-Name": name}, key=name)
    blog.tick()
    assert [name_in(relay.mail[0], header) for header in ("From", "To")] == [name, name]
    assert (Topic(name, name).key, as_one_line(name)) == (name, name)


@pytest.mark.parametrize("character", "\0\x1b\x7f\x85\u2028\u2029\u202e\ud800", ids=ascii)
def test_what_breaks_a_line_is_refused(blog, make_blog, character):
    name = f"A{character}B"
    with pytest.raises(ConfigError):
        make_blog(from_name=name)
    with pytest.raises(InvalidInput):
        blog.call("send_email", f"{name} <a@example.com>", subject="Hi", text="Hi")
    with pytest.raises(InvalidInput):
        Topic(name, "Name")
    assert as_one_line(name) == "A B"
