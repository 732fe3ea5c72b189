"""The wire, against a server that is not ours: TLS, pipelining, refusals and the URL's options."""

import re
from collections import Counter

import pytest

from flask_subscribe.config.senders import SmtpServer
from flask_subscribe.testing import Mail
from flask_subscribe.transports.attempt import Attempt, Batch
from flask_subscribe.transports.smtp.client import SmtpTransport
from flask_subscribe.values import Message

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


@pytest.mark.parametrize("tls", ["off", "starttls", "implicit"])
@pytest.mark.parametrize("pipelining", [True, False])
def test_refusals_in_the_middle_of_a_mailing(make_blog, server, tls, pipelining):
    relay = server(tls, pipelining)
    blog = make_blog(smtp_url=relay.url, connections=3)
    readers = blog.add_many(30)
    blog.publish(html="<pre>one\n.\n..two</pre>")
    blog.tick()
    fates = {"3": "bounced", "7": "bounced", "5": "failed"}
    expected = {reader: fates.get(reader.partition("@")[0][-1], "sent") for reader in readers}
    assert {send.recipient: send.status for send in blog.sends()} == expected
    assert sorted(e.rcpt_tos[0] for e in relay.envelopes) == sorted(
        r for r in readers if expected[r] == "sent"
    )
    for envelope in relay.envelopes:
        assert f"To: {envelope.rcpt_tos[0]}\r\n".encode() in envelope.content
        assert "one\n.\n..two" in Mail((), envelope.content).text


@pytest.mark.parametrize("tls", ["off", "starttls"])
def test_a_message_larger_than_the_sockets_buffers(make_blog, server, tls):
    relay = server(tls)
    blog, text = make_blog(smtp_url=relay.url), "é.\n.\n" * 300_000
    blog.call("send_email", "a@example.com", subject="Large", text=text, html=text)
    blog.tick()
    assert Mail((), relay.envelopes[0].content).text == text


@pytest.mark.parametrize("data", [b".a\r\n..b\r\n", b"a\r\n.\r\nQUIT\r\n.\r\n", b"a\r\n."])
def test_lines_that_begin_with_a_dot_arrive_as_they_are(relay, data):
    message = Message("<1@blog.example>", "news@blog.example", ("a@example.com",), Mail((), data))
    batch = Batch([Attempt(None, message, message.recipients)])
    session = SmtpTransport(SmtpServer(*relay.server_address, "off"), "blog.example").connect()
    session.offer(batch)
    session.stage(batch)
    (verdict,) = session.commit(batch, None)
    session.close()
    assert verdict.action == "sent"
    assert [mail.data for mail in relay.mail] == [data.removesuffix(b"\r\n") + b"\r\n"]


@pytest.mark.parametrize("pipelining", [[], ["-p"]])
@pytest.mark.parametrize(
    "fault", [[], ["-r", "RCPT"], ["-f", "MAIL"], ["-r", "DATA"], ["-q", "DATA"], ["-Q", "RCPT"]]
)
def test_postfixs_sink_after_each_kind_of_trouble(make_blog, postfix_sink, time, pipelining, fault):
    broken, working = postfix_sink(*pipelining, *fault), postfix_sink(*pipelining)
    blog = make_blog(smtp_url=(broken if fault else working).url, connections=4)
    readers = blog.add_many(60)
    blog.publish()
    blog.run(time, every=720, days=1)
    blog.app.config["SUBSCRIBE_SMTP_URL"] = working.url
    blog.run(time, every=61, hours=2)
    assert sorted(working.recipients()) == sorted(readers)
    assert {(send.status, send.attempts) for send in blog.sends()} == {("sent", 1)}


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
@pytest.mark.parametrize("fault", [{"trusted": False}, {"name": "other.example"}])
def test_a_bad_certificate_pauses_the_relay(make_blog, server, tls, fault):
    relay = server(tls, **fault)
    blog = make_blog(smtp_url=relay.url)
    blog.submit()
    assert "certificate could not be verified" in blog.cli("tick").output
    assert (relay.envelopes, blog.sends()[0].status, blog.sends()[0].attempts) == ([], "queued", 0)


def test_a_relay_without_starttls_gets_neither_login_nor_mail(make_blog, server):
    relay = server("off")
    blog = make_blog(smtp_url=f"{relay.url}?tls=on")
    blog.submit()
    assert "STARTTLS" in blog.cli("tick").output
    assert relay.envelopes == []


def test_a_wrong_password_pauses_and_is_never_logged(make_blog, server, caplog):
    relay = server("starttls")
    blog = make_blog(smtp_url=relay.url.replace("p%2Fss", "hunter2"))
    blog.submit()
    output = blog.cli("tick").output + blog.cli("status", "--json").output
    assert "535" in output
    ours = [record.getMessage() for record in caplog.records if record.name == "flask_subscribe"]
    assert "hunter2" not in output + str(ours)


@pytest.mark.parametrize("tls", ["off", "implicit"])
@pytest.mark.parametrize("pipelining", [True, False])
@pytest.mark.parametrize("most", [1, 4])
def test_max_messages(make_blog, server, tls, pipelining, most):
    relay = server(tls, pipelining)
    blog = make_blog(smtp_url=f"{relay.url}?max_messages={most}&ehlo=mx.example", connections=1)
    blog.add_many(10)
    blog.publish()
    blog.tick()
    # The three who are refused get a second try, and the two dead ones a witness each.
    assert list(Counter(relay.begun).values()) == ([4, 4, 4, 3] if most == 4 else [1] * 15)
    assert (len(relay.envelopes), set(relay.greetings)) == (7, {"mx.example"})
    assert {send.attempts for send in blog.sends()} == {1}


@pytest.mark.parametrize(
    ("host", "ehlo", "list_id"),
    [
        ("www.blog.example.", "www.blog.example", "www.blog.example"),
        ("192.0.2.7:8000", "[192.0.2.7]", "192-0-2-7.localhost"),
        ("[2001:db8::7]", "[IPv6:2001:db8::7]", "2001-db8-7.localhost"),
        ("intranet", "blog.example", "intranet.localhost"),
        ("my_blog:5000", "blog.example", "my-blog.localhost"),
        ("localhost", "blog.example", "localhost"),
        ("Faß.example:8000", "xn--fa-hia.example", "xn--fa-hia.example"),
    ],
)
def test_names_that_come_from_the_base_url_are_valid(make_blog, server, host, ehlo, list_id):
    relay = server("off")
    blog = make_blog(smtp_url=relay.url, base_url=f"https://{host}")
    blog.add()
    blog.publish()
    blog.tick()
    data = relay.envelopes[0].content.decode("ascii")
    assert relay.greetings == [ehlo]
    assert f"List-Id: Example <subscribe.{list_id}>\r\n" in data
    assert re.search(r"Message-ID: <\d+\.\w+@blog\.example>\r\n", data)
