"""A pause is told in plain words, and its advice fits the cause."""

import json
import socket

import pytest
from support.relay import DROP
from support.servers import free_port

from flask_subscribe import Refusal, on_paused
from flask_subscribe.monitoring.advice import advice_on
from flask_subscribe.transports.attempt import Failure, Verdict
from flask_subscribe.transports.smtp import client

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


def reason_of(blog):
    reasons = []
    blog.call("send_email", "a@example.com", subject="Hi", text="Hi")
    with on_paused.connected_to(lambda app, relay, reason: reasons.append(reason)):
        blog.tick()
    assert (blog.sends()[0].status, blog.sends()[0].attempts) == ("queued", 0)
    return reasons[0]


def advice_of(blog):
    (problem,) = json.loads(blog.cli("status", "--json").output)["problems"]
    return problem["fix"].removesuffix(" It is tried again by itself.")


def check(blog, words, advice):
    """The stored reason and the doctor agree."""
    doctor, reason = blog.cli("doctor").output, reason_of(blog)
    assert reason.startswith(words)
    assert "Error" not in reason
    assert advice in advice_of(blog)
    assert f"cannot be used: {words}" in doctor
    assert f"Fix: {advice_of(blog)}" in doctor


def test_a_relay_that_is_down(make_blog):
    blog = make_blog(smtp_url=f"smtp://127.0.0.1:{free_port()}")
    check(blog, "The connection was refused: 127.0.0.1, port", "is running")


@pytest.mark.parametrize(
    ("error", "words", "advice"),
    [
        (socket.gaierror(), "The relay's host name was not found: relay.example", "DNS"),
        (TimeoutError(), "The relay could not be reached: relay.example, port 587", "firewall"),
    ],
)
def test_a_relay_out_of_reach(make_blog, monkeypatch, error, words, advice):
    def look_up(*arguments):
        raise error

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    check(make_blog(smtp_url="smtp://relay.example"), words, advice)


@pytest.mark.parametrize(
    ("options", "typo", "words", "advice"),
    [
        ({"tls": "implicit", "trusted": False}, (), "The relay's certificate", "SSL_CERT_FILE"),
        ({"tls": "off"}, ("smtp:", "smtps:"), "The relay does not speak TLS", "with smtp://"),
        ({"tls": "off", "offers": []}, (), "The relay offers no login.", "only over TLS"),
        ({"tls": "off", "offers": ["XOAUTH2"]}, (), "The relay offers no login by", "smtp_token"),
        ({"tls": "starttls"}, ("p%2Fss", "wrong"), "535", "percent-encoded"),
    ],
)
def test_tls_and_logins_that_do_not_fit(make_blog, server, options, typo, words, advice):
    url = server(**options).url
    check(make_blog(smtp_url=url.replace(*typo) if typo else url), words, advice)


def test_a_port_that_waits_for_tls(make_blog, server, monkeypatch):
    monkeypatch.setattr(client, "CONNECT_TIMEOUT", 0.1)
    blog = make_blog(smtp_url=server("implicit").url.replace("smtps:", "smtp:"))
    check(blog, "The relay took the connection, but sent no greeting", "smtps:// for 465")


def test_no_starttls(make_blog, relay):
    check(make_blog(smtp_url=f"{relay.url}?tls=on"), "The relay does not offer STARTTLS", "tls=off")


def test_another_service(blog, relay):
    relay.refuse("connect", "* OK IMAP ready")
    check(blog, "What answers is not an SMTP server", "another service")


def test_a_hang_up(blog, relay):
    relay.refuse("mail", DROP)
    assert reason_of(blog) == "The relay hung up. (at mail)"


@pytest.mark.parametrize("error", [ConnectionRefusedError(), Refusal("pause", "Over quota.")])
def test_a_custom_transport(blog, error):
    @blog.subscribe.transport
    def deliver(message):
        raise error

    reason = reason_of(blog)
    assert ("Error" in reason, "@subscribe.transport" in advice_of(blog)) == (False, True)


def test_each_failure_has_advice_of_its_own():
    assert len({advice_on(each.at("end")) for each in Failure}) == len(Failure)


@pytest.mark.parametrize(
    ("stage", "code", "text", "advice"),
    [
        ("auth", 550, "5.7.30 Basic authentication is not supported", "smtp_token"),
        ("auth", 534, "5.7.9 Application-specific password required", "app password"),
        ("auth", 454, "4.7.0 Temporary authentication failure", "status page"),
        ("mail", 530, "5.7.0 Authentication required", "wants a login"),
        ("mail", 530, "5.7.0 Must issue a STARTTLS command first", "wants TLS"),
        ("end", 454, "Throttling failure: Maximum sending rate exceeded", "budget"),
        ("data", 550, "5.4.5 Daily user sending quota exceeded", "budget"),
        (
            "end",
            432,
            "4.3.2 STOREDRV.ClientSubmit; sender thread limit exceeded",
            "SUBSCRIBE_CONNECTIONS",
        ),
        ("end", 554, "Message rejected: Email address is not verified", "Verify the From"),
        ("rcpt", 553, "5.7.1 Sender address rejected: not owned by user", "SUBSCRIBE_FROM"),
        ("rcpt", 554, "5.7.1 <quota@example.com>: Relay access denied", "trust this machine"),
        ("rcpt", 554, "5.7.1 Client host blocked using zen.spamhaus.org", "blocklist"),
        ("rcpt", 504, "5.5.2 Helo command rejected", "?ehlo="),
    ],
)
def test_advice_on_a_reply(stage, code, text, advice):
    assert advice in advice_on(Verdict("pause", text, stage, code))


def test_a_good_token_may_be_refused_because_smtp_is_switched_off():
    verdict = Failure.TOKEN_REFUSED.at("auth", "535 SmtpClientAuthentication is disabled")
    assert "Authenticated SMTP" in advice_on(verdict)


def test_a_relay_that_refuses_everybody(blog, relay):
    relay.refuse("rcpt", "450 Computer says no")
    blog.add_many(6)
    blog.publish()
    blog.tick()
    assert "Send yourself a test" in advice_of(blog)
