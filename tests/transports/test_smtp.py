"""The wire, against a server that is not ours: TLS, login, pipelining and refusals."""

import ssl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from support.servers import free_port

from flask_subscribe.testing import Mail

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


class Handler:
    def __init__(self, pipelining):
        self.pipelining, self.envelopes = pipelining, []

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        return [responses[0], *["250-PIPELINING"] * self.pipelining, *responses[1:]]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.endswith(("3@example.com", "7@example.com")):
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if envelope.rcpt_tos[0].endswith("5@example.com"):
            return "554 5.6.0 Scored as spam"
        self.envelopes.append(envelope)
        return "250 OK"


@pytest.fixture
def server(tmp_path, monkeypatch):
    running = []

    def start(tls, pipelining=True, name="127.0.0.1", trusted=True):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        if trusted:
            authority.cert_pem.write_to_path(tmp_path / "ca.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        options = {
            "implicit": {"ssl_context": context},
            "starttls": {"tls_context": context},
            "off": {},
        }[tls]

        def check(server, session, envelope, mechanism, data):
            return AuthResult(
                success=(data.login, data.password) == (b"me@blog", b"p/ss"), handled=False
            )

        port, handler = free_port(), Handler(pipelining)
        login = {"authenticator": check, "auth_required": True, "auth_require_tls": False}
        running.append(
            Controller(
                handler,
                "127.0.0.1",
                port,
                server_hostname=None,
                ready_timeout=30,
                **login,
                **options,
            )
        )
        running[-1].start()
        scheme, query = "smtps" if tls == "implicit" else "smtp", "?tls=on" * (tls == "starttls")
        return f"{scheme}://me%40blog:p%2Fss@127.0.0.1:{port}{query}", handler.envelopes

    yield start
    for controller in running:
        controller.stop()


@pytest.mark.parametrize("tls", ["off", "starttls", "implicit"])
@pytest.mark.parametrize("pipelining", [True, False])
def test_refusals_in_the_middle_of_a_mailing(make_blog, server, tls, pipelining):
    url, envelopes = server(tls, pipelining)
    blog = make_blog(smtp_url=url, connections=3)
    readers = blog.add_many(30)
    blog.publish(html="<pre>one\n.\n..two</pre>")
    blog.tick()
    fates = {"3": "bounced", "7": "bounced", "5": "failed"}
    expected = {reader: fates.get(reader.partition("@")[0][-1], "sent") for reader in readers}
    assert {send.recipient: send.status for send in blog.sends()} == expected
    assert sorted(e.rcpt_tos[0] for e in envelopes) == sorted(
        r for r in readers if expected[r] == "sent"
    )
    for envelope in envelopes:
        assert f"To: {envelope.rcpt_tos[0]}\r\n".encode() in envelope.content
        assert "one\n.\n..two" in Mail((), envelope.content).text


@pytest.mark.parametrize("tls", ["off", "starttls"])
def test_a_message_larger_than_the_sockets_buffers(make_blog, server, tls):
    url, envelopes = server(tls)
    blog, text = make_blog(smtp_url=url), "é.\n.\n" * 300_000
    blog.call("send_email", "a@example.com", subject="Large", text=text, html=text)
    blog.tick()
    assert Mail((), envelopes[0].content).text == text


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
    url, envelopes = server(tls, **fault)
    blog = make_blog(smtp_url=url)
    blog.submit()
    assert "CERTIFICATE_VERIFY_FAILED" in blog.cli("tick").output
    assert (envelopes, blog.sends()[0].status, blog.sends()[0].attempts) == ([], "queued", 0)


def test_a_relay_without_starttls_gets_neither_login_nor_mail(make_blog, server):
    url, envelopes = server("off")
    blog = make_blog(smtp_url=f"{url}?tls=on")
    blog.submit()
    assert "STARTTLS" in blog.cli("tick").output
    assert envelopes == []


def test_a_wrong_password_pauses_and_is_never_logged(make_blog, server, caplog):
    url, _ = server("starttls")
    blog = make_blog(smtp_url=url.replace("p%2Fss", "hunter2"))
    blog.submit()
    output = blog.cli("tick").output + blog.cli("status", "--json").output
    assert "535" in output
    ours = [record.getMessage() for record in caplog.records if record.name == "flask_subscribe"]
    assert "hunter2" not in output + str(ours)
