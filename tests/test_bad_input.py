"""Arbitrary text, bytes and sizes: never a 500, an injected header, or a change without a token."""

import io
import json
import re
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.admin import Owner

from flask_subscribe import ConfigError, InvalidInput, addresses
from flask_subscribe.actions import imports
from flask_subscribe.bounces import reports
from flask_subscribe.config import PROVIDERS, SETTINGS
from flask_subscribe.emails import mime, post_html
from flask_subscribe.emails.render.rendering import Content
from flask_subscribe.mailings import feeds
from flask_subscribe.testing import Mail, capture
from flask_subscribe.transports.smtp import replies

READER = "reader@example.com"
NASTY = [
    "\r\nBcc: x@example.com",
    "\0",
    "\ud800",
    "\u2028",
    "=?utf-8?q?x?=",
    "{{7*7}}",
    "'\"<>&%_\\",
    ".",
    "\n.",
    "9" * 30,
    "-1",
    "x" * 1100,
]
USEFUL = [READER, "atlas", "each", "weekly", "es", "2030-02-01", "Asia/Tokyo", "confirmed", "post"]


def mixed(*pieces, most=4):
    return st.lists(st.text(max_size=12) | st.sampled_from([*NASTY, *pieces]), max_size=most).map(
        "".join
    )


text = mixed(*USEFUL) | st.sampled_from(USEFUL)
sendable = text.map(lambda value: value.encode(errors="replace").decode())
header = text.map(
    lambda value: re.sub("[\r\n]", " ", value).encode(errors="replace").decode("latin-1")
)
KEYS = "email topics cadence timezone Type Message SubscribeURL RecordType Email event event-data signature data to type recipient bounce".split()
documents = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | text
    | st.sampled_from(["Bounce", "spam", "spamreport", "SpamComplaint"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5)
    ),
    max_leaves=10,
)
FIELDS = "email topics cadence timezone language until website csrf_token title markdown at nonce to kind upload status column text before after open format relay budget from_name reply_to footer post_subject digest_hour".split()
ACTIONS = "save pause resume link resubscribe review send edit import retry lift resend".split()
forms = st.fixed_dictionaries({}, optional={"action": st.sampled_from(ACTIONS)}).flatmap(
    lambda fixed: st.dictionaries(st.sampled_from(FIELDS), sendable, max_size=5).map(
        lambda more: fixed | more
    )
)
bodies = st.one_of(
    forms.map(lambda fields: {"data": fields}),
    documents.map(lambda value: {"data": json.dumps(value), "content_type": "application/json"}),
    st.builds(
        lambda data, times, kind: {"data": data * times, "content_type": kind},
        st.binary(max_size=20) | st.just(b"["),
        st.sampled_from([1, 30_000]),
        st.sampled_from(
            [
                "application/json",
                "application/x-www-form-urlencoded",
                "multipart/form-data; boundary=x",
            ]
        ),
    ),
)
NAMES = "Accept Accept-Language Referer X-Forwarded-For Authorization Cookie svix-id svix-signature svix-timestamp".split()
headers = st.dictionaries(st.sampled_from(NAMES), header, max_size=3)
on_postgres = pytest.mark.parametrize(
    "database", ["postgres"], indirect=True
)  # it is the strictest


def routes(blog, admin=False):
    rules = (rule for rule in blog.app.url_map.iter_rules() if rule.rule.startswith("/subscribe"))
    return sorted(
        (m, rule.rule)
        for rule in rules
        for m in rule.methods & {"GET", "POST"}
        if ("/admin" in rule.rule) == admin
    )


def fill(rule, value):
    return re.sub("<.*?>", lambda _: quote(value, safe=""), rule)


@on_postgres
def test_strangers_change_nothing(make_blog):
    blog = make_blog(webhook_secrets=dict.fromkeys(PROVIDERS, "whsec_c2VjcmV0"))
    blog.add(cadence="weekly")
    mine = f"SELECT * FROM subscribe_subscribers WHERE email = '{READER}' OR status <> 'pending'"
    before = blog.sql(mine)
    tokens = (
        sendable
        | st.sampled_from(PROVIDERS)
        | st.from_regex(r"1\.([0-9a-f]{1,20}\.){0,3}[\w-]{43}", fullmatch=True)
    )

    @settings(max_examples=200)
    @given(
        st.sampled_from(routes(blog) + routes(blog, admin=True)[:2]), tokens, bodies, forms, headers
    )
    def check(route, token, content, query, extra):
        answer = blog.client.open(
            fill(route[1], token),
            method=route[0],
            query_string=query,
            headers=extra,
            **content,
            **blog.visitor(),
        )
        assert answer.status_code < 500

    check()
    assert (blog.sql(mine), blog.sql("SELECT * FROM subscribe_optouts")) == (before, [])


@on_postgres
def test_readers_with_real_links(blog, relay):
    blog.add()
    blog.submit()
    blog.publish()
    blog.tick()
    links = sorted(
        {url for mail in relay.mail for url in post_html.hrefs(mail.html) if "/subscribe/" in url}
    )
    links += [f"{links[-1]}/digest", f"{links[-1]}/undo"]

    @settings(max_examples=150)
    @given(st.sampled_from(links), st.sampled_from(["GET", "POST"]), bodies, forms, headers)
    def check(url, method, content, query, extra):
        assert (
            blog.client.open(
                url, method=method, query_string=query, headers=extra, **content
            ).status_code
            < 500
        )

    check()


@on_postgres
def test_an_admins_typing(blog, relay):
    owner = Owner(blog)
    blog.add()
    blog.publish()

    @settings(max_examples=150)
    @given(st.sampled_from(routes(blog, admin=True)), forms, forms)
    def check(route, fields, query):
        data = {**fields, "csrf_token": owner.token}
        answer = owner.client.open(
            fill(route[1], "1"), method=route[0], query_string=query, data=data
        )
        assert (answer.status_code < 500, bool(answer.data)) == (True, True)

    check()
    assert blog.cli("tick").exit_code == 0


@on_postgres
def test_authentic_webhooks_of_any_shape(make_blog):
    blog = make_blog(webhook_secrets=dict.fromkeys(PROVIDERS, "secret"))

    @settings(max_examples=150)
    @given(st.sampled_from(PROVIDERS), documents)
    def check(provider, document):
        answer = blog.client.post(
            f"/subscribe/hooks/{provider}", data=json.dumps(document), auth=("", "secret")
        )
        assert answer.status_code in (200, 400, 401)

    check()


def well_formed(mail, allowed):
    assert mail.data.isascii() and mail.data.endswith(b"\r\n")
    assert not re.search(rb"\r(?!\n)|(?<!\r)\n|\0|[^\r\n]{999}", mail.data)
    names = list(mail.message.keys())
    assert len(names) == len(set(names)) and set(names) <= allowed


USUAL = set(
    "From To Subject Date Message-ID MIME-Version Content-Type Content-Transfer-Encoding".split()
)


@on_postgres
def test_whatever_a_host_passes_is_refused_or_becomes_well_formed_mail(blog):
    blog.add()
    listed = USUAL | {"List-Id", "List-Unsubscribe", "List-Unsubscribe-Post", "Precedence"}
    tags = mixed(
        "<p>",
        "</div>",
        "<a href='",
        "<img src=",
        "<iframe src=//[",
        "<table>",
        "<svg>",
        "<mj-text>",
        "<!--",
        "<pre>",
        most=8,
    )
    numbers = iter(range(10**6))

    @settings(max_examples=80)
    @given(text, text, tags, text)
    def check(title, other, html, url):
        queued = 0
        with suppress(InvalidInput):
            blog.publish(
                number := next(numbers),
                title=title,
                author=other,
                excerpt=other,
                html=html,
                url=f"/{url}",
                image=url,
            )
            blog.call("release", number)  # it is held if it repeats an earlier one
            queued += 1
        with suppress(InvalidInput):
            blog.call(
                "send_email",
                f"{other} <a@example.com>",
                subject=title,
                html=html,
                headers={"X-Note": other},
            )
            queued += 1
        delivered = outbox.tick()
        assert len(delivered) == queued
        for mail in delivered:
            well_formed(mail, listed | {"X-Note"})
            assert mail.recipients in ((READER,), ("a@example.com",))

    with capture(blog.app) as outbox:
        check()


@given(sendable.map(lambda value: re.sub("[\r\0]", "", value)), sendable)
def test_text_survives_encoding(content, subject):
    mail = Mail((), mime.Draft(Content(subject, content), []).splice("", {}))
    well_formed(mail, USUAL)
    assert mail.text == content.removesuffix("\n") + "\n"
    assert mail.subject == " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", subject).split())


@settings(max_examples=200)
@given(mixed("@", "a", "example.com", "ü", "ß", "。", "+", " "))
def test_an_address_is_refused_or_has_one_safe_spelling(typed):
    with suppress(InvalidInput):
        address = addresses.normalize(typed)
        assert re.fullmatch(r"[!-~]+@[a-z0-9.-]+", address)
        assert addresses.normalize(f" {address.upper()} ") == address


@settings(max_examples=200)
@given(
    st.sampled_from(sorted(SETTINGS)),
    documents | mixed("smtp://", "https://", "[", ":", "/hour", "#"),
)
def test_a_setting_is_parsed_or_named(name, raw):
    try:
        SETTINGS[name].parse(raw)
    except ConfigError as error:
        assert str(error).startswith(SETTINGS[name].key)


@given(
    st.sampled_from(["rcpt", "data", "end"]), st.integers(400, 499), mixed("user unknown", "5.1.1 ")
)
def test_no_temporary_refusal_suppresses(stage, code, words):
    assert replies.classify(stage, code, words) in ("retry", "pause")


def raw(*pieces):
    chosen = st.sampled_from([piece.encode(errors="replace") for piece in (*NASTY, *pieces)])
    return st.lists(st.binary(max_size=8) | chosen, max_size=14).map(b"".join)


@settings(max_examples=150)
@given(
    raw(
        "Content-Type: multipart/report; boundary=b\n\n",
        "--b\n",
        "Content-Type: message/delivery-status\n\n",
        "Reporting-MTA: x\n",
        "Final-Recipient: rfc822;",
        READER,
        "\n",
        "Feedback-Type: abuse\n",
        "Content-Transfer-Encoding: base64\n",
    )
)
def test_any_bytes_can_be_read_as_a_bounce(data):
    assert all(
        re.fullmatch(r"\S+@\S+", found.event.address) for found in reports.read(data).findings
    )


@on_postgres
def test_any_bytes_as_an_import_or_a_feed(blog):
    lists = raw(
        "email,status,created_at\n",
        "email,status,cadence,topics\n",
        "email,name,Unsubscribed,subscribed\n",
        f"\n{READER}",
        "\nb@example.com,active,",
        ",",
        ";",
        '"',
        "PK\3\4",
        "[{",
        "[",
        "1/2/3",
        "99999",
    )
    xml = raw(
        "<rss><channel>",
        "<item>",
        "</item>",
        "<link>/x</link>",
        "<title>",
        "</title>",
        "<pubDate>",
        "<enclosure url='//['>",
        "<category>",
        "&#",
    )

    @settings(max_examples=200)
    @given(lists, xml)
    def check(table, feed):
        (blog.folder / "feed").write_bytes(feed)
        with blog.app.app_context():
            with (
                suppress(InvalidInput),
                imports.import_files(
                    [("list", io.BytesIO(table))], "confirmed", (), dry_run=False
                ) as result,
            ):
                assert all(count > 0 for count in result.counts.values())
            with suppress(InvalidInput):
                feeds.Download(str(blog.folder / "feed")).take_in()

    check()
    assert all(
        addresses.normalize(email) == email
        for (email,) in blog.sql("SELECT email FROM subscribe_subscribers")
    )
