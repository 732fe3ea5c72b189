"""Files in transactional email, from the call to every transport, and until they are erased."""

import random

import pytest
from support.providers import STAND_INS

from flask_subscribe import Attachment, InvalidInput
from flask_subscribe.delivery import connection_pool
from flask_subscribe.outbox import attachments

TO = "customer@example.com"
PDF = Attachment("a.pdf", b"%PDF\0\r\n.\n\xff sample")


def send(blog, *files, **more):
    more = {"subject": "Files", "text": "See them.", **more}
    return blog.call("send_email", TO, attachments=files, **more)


def files_in(mail):
    named = (part for part in mail.message.walk() if part.get_filename())
    return {part.get_filename(): part for part in named}


def stored(blog):
    return blog.sql("SELECT COUNT(*) FROM subscribe_attachments")[0][0]


@pytest.mark.every_database
def test_ten_megabytes_arrive_intact_and_are_erased_with_the_content(blog, relay, time):
    data = random.Random(1).randbytes(10_000_000 - len(PDF.data))
    send(blog, PDF, Attachment("empty", b""), Attachment("large.bin", data))
    blog.tick()
    arrived = {
        name: part.get_payload(decode=True) for name, part in files_in(relay.mail[0]).items()
    }
    assert arrived == {"a.pdf": PDF.data, "empty": b"", "large.bin": data}
    assert relay.mail[0].text.strip() == "See them."
    time.advance(days=1, minutes=1)
    blog.tick()
    assert stored(blog) == 0


def test_names_in_any_script_and_types_from_names(blog, relay):
    types = {
        "請求書 2030.pdf": "application/pdf",
        "فاتورة.PNG": "image/png",
        'a "b"; c=\\d%20.csv': "text/csv",
        "é" * 125 + ".txt": "text/plain",
        "site.tar.gz": "application/octet-stream",
        "site.tgz": "application/octet-stream",
        "forwarded.eml": "application/octet-stream",
    }
    send(blog, *(Attachment(name, "é\n".encode()) for name in types))
    blog.tick()
    parts = files_in(relay.mail[0])
    assert {name: part.get_content_type() for name, part in parts.items()} == types
    assert {part.get_payload(decode=True) for part in parts.values()} == {"é\n".encode()}
    assert relay.mail[0].data.isascii() and max(map(len, relay.mail[0].data.splitlines())) < 998


def test_a_picture_is_related_to_the_html_and_a_file_is_beside_both(blog, relay):
    send(blog, PDF, Attachment("logo.png", b"png", cid="logo"), html='<img src="cid:logo">')
    blog.tick()
    message = relay.mail[0].message
    assert [part.get_content_subtype() for part in message.walk()] == (
        "mixed alternative plain related html png pdf".split()
    )
    assert files_in(relay.mail[0])["logo.png"]["Content-ID"] == "<logo>"


@pytest.mark.parametrize(
    "files",
    [
        lambda: [Attachment("a.bin", bytes(6_000_000))] * 2,
        lambda: [PDF] * 101,
        lambda: [Attachment("a.txt", "text")],
        lambda: [Attachment("a\r\nBcc: x", b"")],
        lambda: [Attachment("a", b"", content_type="text/plain\r\nBcc: x")],
        lambda: [Attachment("a.png", b"", cid="a> <b")],
        lambda: [Attachment("a.png", b"", cid="a")] * 2,
        lambda: [("a.txt", b"")],
    ],
)
def test_a_refused_file_queues_nothing(blog, files):
    with blog.transaction(), pytest.raises(InvalidInput):
        blog.subscribe.send_email(TO, subject="Files", text="See them.", attachments=files())
    assert not blog.sends() and not stored(blog)


def test_a_rollback_or_a_used_key_stores_nothing(blog, relay):
    with blog.app.app_context():
        blog.subscribe.send_email(TO, subject="Files", text="See them.", attachments=[PDF])
        blog.db.session.rollback()
    assert stored(blog) == 0
    assert send(blog, PDF, key="one").id == send(blog, Attachment("b.pdf", b"b"), key="one").id
    blog.tick()
    assert list(files_in(relay.mail[0])) == ["a.pdf"]


def test_erasing_the_recipient_erases_the_files_at_once(blog):
    send(blog, PDF)
    blog.tick()
    blog.call("erase", TO)
    assert stored(blog) == 0


def test_only_a_few_emails_of_a_claim_have_their_files_in_memory(blog, relay, monkeypatch):
    monkeypatch.setattr(connection_pool, "MAX_BYTES_AHEAD_OF_FILES", 100_000)
    ahead, read = [], attachments.of

    def counted(send_id):
        ahead.append(len(ahead) - len(relay.mail))
        return read(send_id)

    monkeypatch.setattr(attachments, "of", counted)
    for _ in range(12):
        send(blog, Attachment("a.bin", bytes(50_000)))
    blog.tick()
    assert len(relay.mail) == 12 and max(ahead) <= 1


@pytest.mark.parametrize("provider", STAND_INS)
def test_every_provider_carries_them(through, provider):
    blog, api = through(provider)
    send(blog, PDF)
    send(blog, PDF, category="copies")
    blog.tick()
    assert [mail.attachments for mail in api.mail] == [[PDF.data]] * 2
    assert ["List-Unsubscribe" in mail.headers for mail in api.mail].count(True) == 1


@pytest.mark.parametrize(
    ("provider", "file", "words"),
    [
        ("brevo", Attachment("a.png", b"a", cid="a"), "shows no attached picture"),
        ("brevo", Attachment("a.json", b"{}"), "that type"),
        ("postmark", Attachment("a.bin.pdf", bytes(8_000_000)), "7,000,000 bytes"),
        ("resend", Attachment("a.txt", b""), "empty"),
        ("ses", Attachment("a.EXE", b"a"), "that type"),
        ("sendgrid", Attachment("a", b"a", content_type="text/calendar; method=REQUEST"), "param"),
    ],
)
def test_the_call_says_what_a_provider_cannot_carry(through, provider, file, words):
    blog, _ = through(provider)
    with pytest.raises(InvalidInput, match=words):
        send(blog, file)


def test_a_later_provider_that_cannot_carry_one_fails_the_email(blog, through):
    queued = send(blog, Attachment("a.json", b"{}"))
    later, api = through("brevo")
    later.tick()
    assert "Brevo refuses" in later.call("get_send", queued.id).error and not api.requests


def test_the_local_inbox_offers_them(make_blog):
    blog = make_blog({"TESTING": True}, smtp_url=None)
    send(blog, PDF)
    blog.tick()
    assert 'href="/subscribe/inbox/1/0">a.pdf' in blog.client.get("/subscribe/inbox").text
    assert blog.client.get("/subscribe/inbox/1/0").data == PDF.data
