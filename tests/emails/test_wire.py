"""Names, headers and attributes, as the relay gets them."""

import json
import re
from contextlib import suppress
from email.utils import formataddr

import pytest
from email_validator import validate_email
from hypothesis import example, given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from flask_subscribe import ConfigError, InvalidInput, addresses

JOERG = "=?utf-8?b?SsO2cmc=?=\r\n <a@example.com>"
NAMES = {
    'The "Blog" <a@example.com>': "The Blog <a@example.com>",
    '"The" Blog <a@example.com>': "The Blog <a@example.com>",
    formataddr(("Jörg", "a@example.com")): JOERG,
    '"=?iso-8859-1?q?J=F6rg?=" <a@example.com>': JOERG,
    "=?utf-8?q?J?= =?utf-8?q?=C3=B6rg?= <a@example.com>": JOERG,
    r'"A \"b\", c\\" <a@example.com>': r'"A \"b\", c\\" <a@example.com>',
    '"I <3 you" <a@example.com>': '"I <3 you" <a@example.com>',
    'Notes: 5" or 7" (beta) <a@example.com>': r'"Notes: 5\" or 7\" (beta)" <a@example.com>',
}


def header(mail, name):
    return re.search(rf"(?ms)^{name}: (.*?)\r\n(?! )", mail.data.decode("ascii"))[1]


def send(blog, to="customer@example.com", **options):
    blog.call("send_email", to, subject="Hi", text="Hi", **options)
    blog.tick()


@pytest.mark.parametrize(("given", "sent"), NAMES.items())
def test_a_display_name_from_settings_python_and_sql(make_blog, relay, given, sent):
    blog = make_blog({"SUBSCRIBE_FROM": given}, reply_to=given)
    send(blog, given, cc=[given, given])
    blog.sql(
        "INSERT INTO subscribe_sends (recipient, cc, subject, text) VALUES (:to, :cc, 'Hi', 'Hi')",
        to=given,
        cc=f"{given},{given}",
    )
    blog.tick()
    assert len(relay.mail) == 2
    for mail in relay.mail:
        assert [header(mail, name) for name in ("From", "Reply-To", "To")] == [sent] * 3
        assert header(mail, "Cc") == f"{sent},\r\n {sent}"


@pytest.mark.parametrize("given", list(NAMES)[2:6:3])
def test_a_display_name_in_a_test_of_a_post(make_blog, relay, given):
    blog = make_blog(reply_to=given)
    blog.call("send_test", blog.post(), "me@example.com")
    blog.tick()
    assert header(relay.mail[0], "Reply-To") == NAMES[given]


@pytest.mark.parametrize(
    "given",
    ["=?utf-8?q?a=0D=0ABcc=3A_b?= <a@example.com>", "A <a@example.com>, B <b@example.com>"],
)
def test_a_name_cannot_add_a_line_or_hide_an_address(make_blog, blog, given):
    with pytest.raises(InvalidInput):
        send(blog, given)
    with pytest.raises(ConfigError):
        make_blog(reply_to=given)


PIECES = ['"', "\\", " ", ",", "(", "<", ">", "é", "a", "=?", "?=", "?q?", "?b?", "utf-8", "idna"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_name_is_read_or_refused_and_survives_storing(name):
    with suppress(InvalidInput):
        assert addresses.mailbox(f"{name} <a@example.com>").address == "a@example.com"
    if "=?" not in name:
        box = addresses.Mailbox(" ".join(name.split()), "a@example.com")
        items = addresses.split_list(f"{box.as_text()}, {box.as_text()}")
        assert list(map(addresses.split_name, items)) == [box, box]


LABELS = ["a", "Ab", "1", "-", ".", ".", ".com", ".test", ".local", "xn--", "b" * 61, "é", "_"]


@given(st.lists(st.sampled_from(LABELS), max_size=9).map("".join))
@example(".".join(["b" * 63] * 3 + ["c" * 60]))
@example(".".join(["b" * 63] * 3 + ["c" * 61]))
def test_a_domain_is_judged_as_the_validator_judges_it(domain):
    options = {"check_deliverability": False, "test_environment": True}
    try:
        expected = validate_email(f"a@{domain}", **options).ascii_domain
    except ValueError as error:
        with pytest.raises(ValueError, match=re.escape(str(error))):
            addresses.ascii_domain(domain)
    else:
        assert addresses.ascii_domain(domain) == expected


LONG_URL = f"<https://blog.example/u/{'a' * 920}>"
HEADERS = {
    LONG_URL: LONG_URL,
    "<https://blog.example/?a=?b>": "<https://blog.example/?a=?b>",
    "=?utf-8?q?caf=C3=A9?=": "=?utf-8?q?caf=C3=A9?=",
    '{"a": "two  spaces"}': '{"a": "two  spaces"}',
    '{"category": ["Café 🌍"]}': r'{"category": ["Caf\u00e9 \ud83c\udf0d"]}',
    "<https://blog.example/é>, <mailto:a@b>": "<https://blog.example/%C3%A9>, <mailto:a@b>",
    '"Jörg" <a@example.com>': JOERG,
    "Jörg <news.blog.example>": "=?utf-8?b?SsO2cmc=?=\r\n <news.blog.example>",
    f"{LONG_URL}, {LONG_URL}": f"{LONG_URL},\r\n {LONG_URL}",
}


def test_a_hosts_header_changes_only_where_it_must(make_blog, relay):
    headers = {f"X-{number}": value for number, value in enumerate(HEADERS)}
    blog = make_blog(headers=headers)
    blog.add()
    blog.publish()
    send(blog, headers={f"{name}-Own": value for name, value in headers.items()})
    (post,), (own,) = relay.to("reader@example.com"), relay.to("customer@example.com")
    assert [header(post, name) for name in headers] == list(HEADERS.values())
    assert [header(own, f"{name}-Own") for name in headers] == list(HEADERS.values())


def test_long_json_is_folded_between_its_items(blog, relay):
    data = {"to": [f'é, "{number}"' for number in range(300)]}
    send(blog, headers={"X-SMTPAPI": json.dumps(data, separators=(",", ":"), ensure_ascii=False)})
    assert json.loads(header(relay.mail[0], "X-SMTPAPI")) == data
    assert max(map(len, relay.mail[0].data.split(b"\r\n"))) <= 998


def test_a_header_that_cannot_be_folded_is_refused(make_blog, blog):
    with pytest.raises(InvalidInput, match="X-Token needs a space"):
        send(blog, headers={"X-Token": "a" * 990})
    with pytest.raises(ConfigError, match="X-Token needs a space"):
        make_blog(headers={"X-Token": "a" * 990})


@pytest.mark.parametrize("text", ['Say "hi" now', "One\ntwo\tthree", "C:\\new", 'A "b"\n\\ é'])
@pytest.mark.parametrize("is_literal", [True, False])
def test_text_in_mjml_attributes_stays_as_it_is(blog, relay, text, is_literal):
    source = text if is_literal else "{{ text }}"
    blog.template(
        "a.mjml",
        f"<mjml><mj-head><mj-title>{source}</mj-title></mj-head><mj-body><mj-section><mj-column>"
        f"<mj-image src='https://blog.example/a.png' alt='{source}' padding='1px\n2px' />"
        f"<mj-button href='https://blog.example/'><b data-a='{source}' title='{source}'>Go</b>"
        "</mj-button></mj-column></mj-section></mj-body></mjml>",
    )
    blog.call(
        "send_email", "a@example.com", subject="Hi", template="a.mjml", variables={"text": text}
    )
    blog.tick()
    page = LexborHTMLParser(relay.mail[0].html)
    assert page.css_first("title").text() == text
    assert page.css_first("[role=article]").attributes["aria-label"] == text
    assert page.css_first("img").attributes["alt"] == text
    assert page.css_first("b").attributes["title"] == text
    assert page.css_first("b").attributes["data-a"].split() == text.split()
    assert re.search("padding: ?1px 2px", relay.mail[0].html)
