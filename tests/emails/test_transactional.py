"""Transactional email, from `send_email` and from plain SQL."""

import subprocess
from datetime import timedelta

import httpx
import pytest
import sqlalchemy as sa
from support import servers

from flask_subscribe import InvalidInput
from flask_subscribe.delivery import connection_pool

TO = "customer@example.com"
INSERT = (
    "INSERT INTO subscribe_sends (recipient, template, subject, variables) VALUES (:r, :t, :s, :v)"
)
RECEIPT = """{% extends "subscribe/email/layout.mjml" %}{% block content %}
<mj-text>Thanks, {{ name }}</mj-text><mj-button href="{{ url }}">Your order</mj-button>{% endblock %}"""
VARIABLES = {"name": "<b>अनु</b> 🎉 {{ 7*7 }}", "url": "https://blog.example/o?a=1&b=é"}


@pytest.fixture
def blog(blog):
    blog.template("receipt.mjml", RECEIPT)
    blog.template("note.txt", "Hello {{ name }}")
    return blog


def send(blog, to=TO, **options):
    content = {} if "template" in options or "html" in options else {"text": "Hello"}
    return blog.call("send_email", to, **{"subject": "Hi", **content, **options})


def insert(blog, r=TO, t="note.txt", s="Hi", v='{"name": "Ana"}'):
    blog.sql(INSERT, r=r, t=t, s=s, v=v)


@pytest.mark.every_database
def test_a_template_with_any_unicode_and_a_text_part_made_from_it(blog, relay):
    queued = send(blog, template="receipt.mjml", subject="Grüße 🎉", variables=VARIABLES)
    blog.tick()
    (mail,) = relay.mail
    assert mail.subject == "Grüße 🎉"
    assert "Thanks, &lt;b&gt;अनु&lt;/b&gt; 🎉 {{ 7*7 }}" in mail.html
    assert mail.link("/o?") == VARIABLES["url"]
    assert "\nYour order (https://blog.example/o?a=1&b=é)\n" in mail.text
    assert "|" not in mail.text
    assert mail.message["List-Unsubscribe"] is None
    found = blog.call("get_send", queued.id)
    assert (queued.status, found.status, found.message_id) == (
        "queued",
        "sent",
        mail.message["Message-ID"],
    )


def test_html_and_text_templates_and_literal_bodies(blog, relay):
    blog.template("note.html", "<p>Hi {{ name }}</p>")
    for options in (
        {"template": "note.html"},
        {"template": "note.txt"},
        {"html": "<a href='https://x.example/'>{{ x }}</a>"},
    ):
        send(blog, variables={"name": "A&B"}, **options)
        blog.tick()
    twin, plain, literal = relay.mail
    assert ("Hi A&amp;B" in twin.html, twin.text) == (True, "Hello A&B\n")
    assert plain.message.get_content_type() == "text/plain"
    assert literal.text == "{{ x }} (https://x.example/)\n"


def test_large_emails_are_not_prepared_far_ahead(make_blog, relay, monkeypatch):
    blog = make_blog(connections=1)
    for number in range(12):
        send(blog, f"r{number}@example.com", text="A long line\n" * 1000)
    prepared, dispatch = [], connection_pool.ConnectionPool.dispatch

    def counted(pool, attempt):
        dispatch(pool, attempt)
        prepared.append(len(pool.in_flight))

    monkeypatch.setattr(connection_pool, "MAX_PROMPT_BYTES", 60_000)
    monkeypatch.setattr(connection_pool.ConnectionPool, "dispatch", counted)
    blog.tick()
    assert max(prepared) == 5
    assert len(relay.mail) == 12


def test_headers_and_hidden_recipients(blog, relay):
    options = {
        "cc": "c@example.com",
        "bcc": ["secret@example.com", TO],
        "reply_to": "r@example.com",
    }
    send(blog, ["Doe, Zoë <z@example.com>", TO], headers={"X-Order": "7 €"}, **options)
    blog.tick()
    (mail,) = relay.mail
    assert mail.recipients == ("z@example.com", TO, "c@example.com", "secret@example.com")
    assert mail.message["To"].addresses[0].display_name == "Doe, Zoë"
    assert [mail.message[name] for name in ("Cc", "Reply-To", "X-Order")] == [
        "c@example.com",
        "r@example.com",
        "7 €",
    ]
    assert b"secret" not in mail.data


@pytest.mark.every_database
@pytest.mark.parametrize("pipelining", [True, False])
def test_one_refused_recipient_leaves_the_others_with_one_copy(blog, relay, time, pipelining):
    replies = {"dead@example.com": "550 No such user", "busy@example.com": "451 Later"}
    relay.pipelining = pipelining
    relay.rule = lambda stage, address: replies.get(address) if stage == "rcpt" else None
    queued = send(blog, cc=list(replies))
    blog.tick()
    del replies["busy@example.com"]
    blog.run(time, every=5, minutes=5)
    assert relay.copies == {TO: 1, "busy@example.com": 1}
    found = blog.call("get_send", queued.id)
    assert (found.status, found.error) == ("sent", "dead@example.com: 550 No such user")


def test_each_recipient_counts_in_the_budget(make_blog, relay, time):
    blog = make_blog(budget="2/minute")
    send(blog, [f"r{number}@example.com" for number in range(5)])
    blog.run(time, every=1, minutes=3)
    assert [len(mail.recipients) for mail in relay.mail] == [2, 2, 1]
    assert [(row.status, row.attempts) for row in blog.sends()] == [("sent", 1)]


def test_a_recipient_who_is_always_refused_holds_up_no_other(make_blog, relay, time):
    blog = make_blog(budget="1/minute")
    relay.refuse("rcpt", "451 Later", only=["busy@example.com"])
    send(blog, ["busy@example.com", TO])
    blog.run(time, every=5, minutes=10)
    assert relay.copies == {TO: 1}
    blog.run(time, every=720, days=3)
    assert (relay.copies, blog.sends()[0].status) == ({TO: 1}, "sent")


def test_retry_reaches_every_recipient_of_a_failed_send(blog, relay):
    relay.refuse("end", "554 Rejected")
    send(blog, cc="c@example.com")
    blog.tick()
    relay.mend()
    blog.cli("retry")
    blog.tick()
    assert relay.copies == {TO: 1, "c@example.com": 1}


def test_a_transport_that_cannot_connect_costs_no_attempt(make_blog, time):
    blog, url = make_blog(smtp_url=None), f"http://127.0.0.1:{servers.free_port()}"
    blog.subscribe.transport()(lambda message: httpx.post(url, trust_env=False))
    send(blog)
    blog.run(time, every=720, days=3)
    assert [(row.status, row.attempts) for row in blog.sends()] == [("queued", 0)]


def test_mail_for_a_sender_that_was_removed_is_reported(make_blog):
    send(make_blog(senders={"shop": {}}), sender="shop")
    result = make_blog().cli("status")
    assert (result.exit_code, "'shop'" in result.output) == (1, True)


def test_it_reaches_those_who_unsubscribed_but_not_dead_addresses(blog, relay):
    blog.call("unsubscribe", blog.add(TO))
    relay.refuse("rcpt", "550 No such user", only=["dead@example.com"])
    send(blog, "dead@example.com")
    blog.tick()
    relay.mend()
    again = send(blog, "dead@example.com")
    send(blog, cc="dead@example.com")
    blog.tick()
    assert relay.copies == {TO: 1}
    assert blog.call("get_send", again.id).status == "cancelled"


@pytest.mark.every_database
def test_rollback_send_at_and_key(blog, relay, time):
    with blog.app.app_context():
        blog.subscribe.send_email(TO, subject="Undone", text="x", key="order-1")
        blog.db.session.rollback()
    first = send(blog, key="order-1", send_at=time() + timedelta(hours=1))
    blog.tick()
    assert relay.mail == []
    blog.run(time, every=1440, days=2)
    assert send(blog, key="order-1").id == first.id
    send(blog, key="ORDER-1")
    blog.tick()
    assert (len(relay.mail), blog.call("get_send", key="order-1").status) == (2, "sent")


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_bad_input_raises_and_leaves_the_transaction_usable(blog, relay):
    cases = [
        *(
            {"to": bad}
            for bad in ("nope", [], None, "a@example.com, b@example.com", "A\n<a@example.com>")
        ),
        *({"subject": bad} for bad in ("a\r\nBcc: x@example.com", "", "a\0", "\ud800")),
        *(
            {"headers": bad}
            for bad in ({"X": "a\nb"}, {"X: y": "a"}, {"bcc": "x@example.com"}, {"X": 1})
        ),
        *({"variables": {"x": bad}} for bad in (object(), float("nan"), "x" * 300_000)),
        *({"template": bad, "text": None} for bad in ("../x.txt", "/etc/x.txt", "x.py")),
        *({"template": "note.txt"}, {"sender": "nobody"}, {"key": "k" * 201}, {"send_at": "soon"}),
    ]
    with blog.transaction():
        for case in cases:
            with pytest.raises(InvalidInput):
                blog.subscribe.send_email(**{"to": TO, "subject": "Hi", "text": "x", **case})
        blog.subscribe.send_email(TO, subject="Good", text="x")
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Good"]


@pytest.mark.every_database
def test_plain_sql_and_bad_rows_fail_alone(blog, relay):
    bad = {
        "not a valid address": {"r": "nope"},
        "needs a recipient": {"r": None},
        "no template 'gone.txt'": {"t": "gone.txt"},
        "not valid JSON": {"v": "{"},
        "JSON object": {"v": "[1]"},
        "note.txt, line 1: 'name' is undefined": {"v": None},
        "line break": {"s": "a\nBcc: x@example.com"},
    }
    for columns in bad.values():
        insert(blog, **columns)
    blog.sql("INSERT INTO subscribe_sends (recipient, sender) VALUES ('a@example.com', 'nobody')")
    insert(blog, r=" Customer@Example.com")
    blog.tick()
    assert [(mail.recipients, mail.text) for mail in relay.mail] == [((TO,), "Hello Ana\n")]
    for row, reason in zip(blog.sends(status="failed"), [*bad, "SUBSCRIBE_SENDERS"], strict=True):
        assert reason in row.error


def test_sqlite_reads_times_as_other_languages_write_them(blog, relay, time):
    for due in ("2030-01-09T13:00:00Z", "2030-01-09 15:00:00+02:00", "tomorrow"):
        insert(blog)
        blog.sql("UPDATE subscribe_sends SET due_at = :due WHERE due_at IS NULL", due=due)
    blog.tick()
    assert relay.mail == []
    blog.run(time, every=60, hours=1)
    assert (len(relay.mail), blog.sends(status="failed")[0].error) == (2, "due_at is not a time.")


@pytest.mark.every_database
@pytest.mark.parametrize("also", ["", ", due_at = NULL"])
def test_an_update_sends_again_until_the_content_is_erased(blog, relay, time, also):
    again = f"UPDATE subscribe_sends SET status = 'queued'{also} WHERE id = 1"
    insert(blog)
    blog.tick()
    blog.sql(again)
    blog.tick()
    assert len({mail.message["Message-ID"] for mail in relay.mail}) == 2
    blog.run(time, every=720, days=1)
    assert blog.sends()[0].variables is None
    blog.sql(again)
    blog.tick()
    assert (len(relay.mail), blog.sends()[0].status) == (2, "failed")
    assert "erased" in blog.sends()[0].error


@pytest.mark.every_database
def test_upgrade_sql_prints_a_schema_that_works(make_blog, relay):
    blog = make_blog(create=False)
    script = blog.cli("upgrade", "--sql").output
    with blog.app.app_context(), blog.db.engine.begin() as connection:
        for statement in filter(str.strip, script.split(";\n")):
            connection.exec_driver_sql(statement)
    send(blog)
    assert blog.cli("tick").output == "1 sent.\n"


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_an_insert_from_psql_wakes_the_worker(make_blog, relay, redis, database, source):
    source.files["/mail/hello.txt"] = "Hello {{ name }}"
    blog = make_blog(runner="rq", redis_url=redis.url, template_url=f"{source.url}/mail")
    blog.worker()
    listening = (
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"
    )
    servers.wait_until(
        lambda: (
            blog.sql(listening) and blog.sql("SELECT 1 FROM subscribe_facts WHERE name = 'cleaned'")
        )
    )
    url = sa.make_url(database).set(drivername="postgresql").render_as_string()

    def psql(script):
        subprocess.run([servers.program("psql", "postgresql"), url, "-c", script], check=True)

    row = (
        INSERT.partition("VALUES")[0]
        + f"VALUES ('{TO}', 'hello.txt', '%s', jsonb_build_object('name', 'Ana'))"
    )
    psql(f"BEGIN; {row % 'Rolled back'}; ROLLBACK")
    psql(row % "Committed")
    servers.wait_until(
        lambda: blog.sends(status="sent"), seconds=20
    )  # the next tick is a minute away
    psql("UPDATE subscribe_sends SET status = 'queued'")
    servers.wait_until(lambda: len(relay.mail) == 2, seconds=20)
    assert {(mail.subject, mail.text) for mail in relay.mail} == {("Committed", "Hello Ana\n")}
