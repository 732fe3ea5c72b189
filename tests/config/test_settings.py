"""Settings: malformed ones stop start-up, and missing ones are named on first use."""

import pytest
from flask import Flask

from flask_subscribe import ConfigError, Subscribe
from flask_subscribe.config import senders


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("base_url", "blog.example"),
        ("from", "Blog"),
        ("from", "Blog\r\nBcc: x@example.com <a@example.com>"),
        ("smtp_url", "http://relay.example"),
        ("smtp_url", "smtp://user:hunter2/x@relay.example"),
        ("from", "news@blog..example"),
        ("smtp_url", "smtp://relay.example?hunter2"),
        ("smtp_url", "smtps://relay.example?tls=off"),
        ("smtp_url", "smtp://relay.example?tls=on&tls=off"),
        ("smtp_url", "smtp://relay.example?max_messages=0"),
        ("smtp_url", "smtp://relay.example?ehlo=a.example%0D%0AQUIT"),
        ("smtp_url", "smtp://relay.example?ehlo="),
        ("headers", "X-Key: hunter2"),
        ("headers", {"X-Key": "hunter2\r\nBcc: x@example.com"}),
        ("headers", {"X Key": "hunter2"}),
        ("headers", {"X-Key": "a", "x-key": "b"}),
        ("headers", {"REPLY_TO": "a@example.com"}),
        ("headers", {"list-unsubscribe": "<https://blog.example>"}),
        ("senders", {"shop": {"headers": {"Precedence": "list"}}}),
        ("budget", "lots"),
        ("budget", "0/hour"),
        ("budget", "1,000/day"),
        ("connections", "0"),
        ("redis_url", "localhost"),
        ("runner", "celery"),
        ("timezone", "Mars/Olympus"),
        ("digest_hour", 24),
        ("colors", {"accent": "red"}),
        ("words", {"post_subject": "{{titel}}"}),
        ("senders", {"shop": {"budget": "lots"}}),
        ("bulk_sender", "nobody"),
    ],
)
def test_a_malformed_setting_is_named_with_an_example(make_blog, name, value):
    with pytest.raises(ConfigError, match=f"Example: SUBSCRIBE_{name.upper()} = ") as raised:
        make_blog(**{name: value})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("name", ["base_url", "from", "smtp_url"])
def test_mail_waits_for_a_missing_setting(make_blog, relay, caplog, name):
    key, blog = f"SUBSCRIBE_{name.upper()}", make_blog()
    value = blog.app.config.pop(key)
    blog.add()
    blog.publish()
    assert (blog.submit().status_code, f"{key} is not set" in caplog.text) == (503, True)
    assert blog.client.get("/").status_code == 200
    result = blog.cli("tick")
    assert (result.exit_code, f"{key} is not set. Example:" in result.output) == (1, True)
    blog.app.config[key] = value
    assert blog.cli("tick").output == "1 sent.\n"


@pytest.mark.parametrize("flag", ["TESTING", "DEBUG"])
def test_developing_needs_no_settings_and_has_a_local_inbox(make_blog, flag):
    blog = make_blog({"SUBSCRIBE_FROM": None}, base_url=None, smtp_url=None, budget="1/day")
    assert blog.client.get("/subscribe/inbox").status_code == 404
    blog.app.config[flag] = True
    blog.submit("one@example.com")
    blog.submit("two@example.com")
    blog.tick()
    assert blog.client.get("/subscribe/inbox").text.count("@example.com") == 2
    assert "/subscribe/confirm/" in blog.client.get("/subscribe/inbox/1").text
    blog.app.config[flag] = False
    assert blog.client.get("/subscribe/inbox/1").status_code == 404


@pytest.mark.parametrize(
    ("url", "port", "tls"),
    [
        ("smtp://relay.example", 587, "starttls"),
        ("smtp://127.0.0.1.relay.example:25", 25, "starttls"),
        ("smtp://localhost:1025", 1025, "off"),
        ("smtp://relay.example?tls=off", 25, "off"),
        ("smtps://relay.example", 465, "implicit"),
        ("smtp://localhost?ehlo=a.example", 25, "off"),
        ("smtp://relay.example?max_messages=10", 587, "starttls"),
    ],
)
def test_tls_is_the_default_except_to_loopback(url, port, tls):
    server = senders.smtp_server(url)
    assert (server.port, server.tls) == (port, tls)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("mailhost", "mailhost"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("192.0.2.7", "[192.0.2.7]"),
        ("[IPv6:2001:db8::7]", "[IPv6:2001:db8::7]"),
    ],
)
def test_a_chosen_ehlo_name(typed, name):
    assert senders.smtp_server(f"smtps://relay.example?ehlo={typed}").ehlo == name


def test_flask_sqlalchemy_comes_first():
    with pytest.raises(ConfigError, match="Flask-SQLAlchemy first"):
        Subscribe(Flask(__name__))


def test_the_prefix_is_a_setting(make_blog, relay):
    blog = make_blog(url_prefix="/news")
    blog.client.post("/news", data={"email": "reader@example.com"})
    blog.tick()
    assert relay.mail[0].link("/confirm/").startswith("https://blog.example/news/confirm/")
