"""Flask-Mail's and Flask-Mailman's settings stand in for ours."""

import flask_mail
import flask_mailman
import pytest

from flask_subscribe import ConfigError
from flask_subscribe.config import Config

SENDER = "Host <host@blog.example>"


@pytest.fixture
def host_blog(make_blog, relay):
    def make(before=None, **config):
        settings = {
            "MAIL_SERVER": "127.0.0.1",
            "MAIL_PORT": str(relay.server_address[1]),
            "MAIL_DEFAULT_SENDER": SENDER,
            "SUBSCRIBE_SMTP_URL": None,
            "SUBSCRIBE_FROM": None,
        }
        return make_blog({**settings, **config}, before)

    return make


def mail_a_post(blog):
    blog.add()
    blog.publish()
    blog.tick()


@pytest.mark.parametrize("extension", [flask_mail.Mail, flask_mailman.Mail])
@pytest.mark.parametrize("sender", [SENDER, ("Host", "host@blog.example")])
def test_mail_goes_through_the_hosts_relay(host_blog, relay, extension, sender):
    mail_a_post(host_blog(extension, MAIL_DEFAULT_SENDER=sender))
    assert [mail.message["From"] for mail in relay.mail] == [SENDER]


def test_our_own_settings_win(host_blog, relay):
    ours = {"SUBSCRIBE_SMTP_URL": relay.url, "SUBSCRIBE_FROM": "news@blog.example"}
    mail_a_post(host_blog(MAIL_PORT="not a port", **ours))
    assert [accepted.sender for accepted in relay.accepted] == ["news@blog.example"]


@pytest.mark.parametrize("mode", ["DEBUG", "TESTING"])
def test_the_hosts_relay_is_not_used_while_developing(host_blog, relay, mode):
    blog = host_blog(**{mode: True})
    mail_a_post(blog)
    assert relay.connections == 0
    assert "Post 1" in blog.client.get("/subscribe/inbox").text


@pytest.mark.parametrize(
    "key, value",
    [("MAIL_SUPPRESS_SEND", True), ("MAIL_SUPPRESS_SEND", "true"), ("MAIL_BACKEND", "console")],
)
def test_a_host_that_has_switched_sending_off_sends_nothing(host_blog, relay, key, value):
    blog = host_blog(**{key: value})
    blog.add()
    blog.publish()
    assert key in blog.cli("tick").output
    assert relay.connections == 0


@pytest.mark.parametrize(
    "host, settings, tls",
    [
        ("smtp.example", {}, "starttls"),
        ("smtp.example", {"MAIL_USE_TLS": False}, "starttls"),
        ("smtp.example", {"MAIL_USE_SSL": "1"}, "implicit"),
        ("localhost", {}, "off"),
        ("localhost", {"MAIL_USE_TLS": "true"}, "starttls"),
    ],
)
def test_a_password_is_encrypted_beyond_loopback(host_blog, host, settings, tls):
    blog = host_blog(MAIL_SERVER=host, MAIL_USERNAME="user", MAIL_PASSWORD="p@ss/word", **settings)
    server = Config(blog.app).sender().server
    assert (server.tls, server.password) == (tls, "p@ss/word")


def test_every_missing_setting_is_named_at_once(make_blog, monkeypatch):
    monkeypatch.setattr("dns.resolver.Resolver.resolve", pytest.fail)
    blog = make_blog(base_url=None, smtp_url=None, config={"SUBSCRIBE_FROM": None})
    with pytest.raises(ConfigError) as refusal:
        blog.tick()
    for text in (str(refusal.value), blog.cli("doctor").output):
        for key in ("SUBSCRIBE_BASE_URL", "SUBSCRIBE_FROM", "SUBSCRIBE_SMTP_URL"):
            assert key in text
