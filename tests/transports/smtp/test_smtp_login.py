"""Logging in, by password and by OAuth token."""

import base64
import logging
from types import SimpleNamespace

import pytest
from flask import current_app

from flask_subscribe import ConfigError
from flask_subscribe.transports.smtp import connecting

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")

SECRET = "ya29.hunter2-hunter2-hunter2"


def send(blog, **options):
    blog.call("send_email", "a@example.com", subject="Hi", text="Hi", **options)


def all_that_is_told(blog, caplog):
    with caplog.at_level(logging.DEBUG, "flask_subscribe"):
        output = blog.cli("tick").output + blog.cli("status", "--json").output
        output += blog.cli("doctor").output
    ours = [record for record in caplog.records if record.name == "flask_subscribe"]
    return output + str(blog.sends()) + "".join(map(logging.Formatter().format, ours))


@pytest.mark.parametrize("mechanism", ["PLAIN", "LOGIN", "CRAM-MD5"])
def test_a_login_in_utf8(make_blog, server, mechanism):
    relay = server("starttls", login=("zoë@blog", "pässwörd€🔑"), offers=[mechanism])
    blog = make_blog(smtp_url=relay.url)
    send(blog)
    blog.tick()
    assert len(relay.envelopes) == 1


def test_a_mechanism_that_does_not_work_leads_to_the_next(make_blog, server):
    relay = server("off", offers=["CRAM-MD5", "PLAIN"])
    relay.auth_reply = lambda line: "535 No" if line[0] == "CRAM-MD5" else "235 Welcome"
    assert "accepts the login" in make_blog(smtp_url=relay.url).cli("doctor").output


def test_without_md5_the_login_is_plain(make_blog, server, monkeypatch):
    def in_fips_mode(*arguments, **options):
        raise ValueError("[digital envelope routines] unsupported")

    relay = server("starttls", offers=["CRAM-MD5", "PLAIN"])
    blog = make_blog(smtp_url=relay.url)
    monkeypatch.setattr(connecting, "hmac", SimpleNamespace(new=in_fips_mode))
    send(blog)
    blog.tick()
    assert len(relay.envelopes) == 1


@pytest.mark.parametrize("form", ["bare", "called", "async", "long"])
def test_a_token_logs_in(make_blog, server, form):
    relay = server("starttls")
    relay.token = "t" * 700 if form == "long" else SECRET
    blog = make_blog({"TOKEN": relay.token}, smtp_url=relay.url.replace(":p%2Fss", ""))

    def token():
        return current_app.config["TOKEN"]

    async def token_later():
        return token()

    register = blog.subscribe.smtp_token() if form == "called" else blog.subscribe.smtp_token
    register(token_later if form == "async" else token)
    send(blog)
    blog.tick()
    assert len(relay.envelopes) == 1
    assert "accepts the token" in blog.cli("doctor").output


def test_with_no_user_in_the_url_it_is_the_from(make_blog, server):
    relay = server("off", login=("news@blog.example", ""))
    blog = make_blog(smtp_url=f"smtp://127.0.0.1:{relay.port}")
    blog.subscribe.smtp_token(lambda: relay.token)
    send(blog)
    blog.tick()
    assert len(relay.envelopes) == 1


def test_an_expired_token_pauses_and_is_replaced(make_blog, server, time, caplog):
    relay, tokens = server("starttls"), [SECRET]
    blog = make_blog(smtp_url=relay.url)
    blog.subscribe.smtp_token(lambda: tokens[-1])
    send(blog)
    told = all_that_is_told(blog, caplog)
    assert ("The relay refused the token: 535" in told, "hunter2" in told) == (True, False)
    tokens.append(relay.token)
    blog.run(time, every=1, minutes=1)
    assert [(each.status, each.attempts) for each in blog.sends()] == [("sent", 1)]


def test_a_relay_that_repeats_the_token_does_not_get_it_stored(make_blog, server, caplog):
    relay = server("off")
    relay.auth_reply = lambda line: f"500 What is {line[1][:60]}... or {base64.b64decode(line[1])}"
    blog = make_blog(smtp_url=relay.url)
    blog.subscribe.smtp_token(lambda: SECRET)
    send(blog)
    told = all_that_is_told(blog, caplog)
    assert ("What is [hidden] or" in told, "hunter2" in told) == (True, False)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (RuntimeError(SECRET), "it raised RuntimeError"),
        (None, "it returned nothing"),
        ({"access_token": SECRET}, "it returned a value of type dict"),
        (f"Bearer {SECRET}", "it returned text with a space"),
    ],
)
def test_a_function_that_gives_no_token(blog, relay, caplog, answer, reason):
    @blog.subscribe.smtp_token
    def token():
        if isinstance(answer, Exception):
            raise answer
        return answer

    send(blog)
    told = all_that_is_told(blog, caplog)
    assert f"is paused: The smtp_token function gave no token: {reason}" in told
    assert "hunter2" not in told
    assert (relay.connections, blog.sends()[0].status, blog.sends()[0].attempts) == (0, "queued", 0)


def test_a_token_goes_only_to_its_own_server(make_blog, server):
    main, news, shop = server("off"), server("off"), server("off")
    news.token = "for-news"
    senders = {
        "news": {"smtp_url": news.url},
        "shop": {"smtp_url": shop.url},
        "slow": {"budget": "9/hour"},
    }
    blog = make_blog(smtp_url=main.url, senders=senders)
    blog.subscribe.smtp_token(lambda: main.token)
    blog.subscribe.smtp_token("News")(lambda: news.token)
    for sender in ("default", *senders):
        send(blog, sender=sender)
    blog.tick()
    seen = [(len(each.envelopes), len(each.tokens)) for each in (main, news, shop)]
    assert seen == [(2, 2), (1, 1), (1, 0)]


@pytest.mark.parametrize(
    ("sender", "settings", "problem"),
    [
        ("nobody", {}, "names no sender"),
        ("shop", {"senders": {"shop": {"budget": "9/hour"}}}, "needs an smtp_url"),
        ("default", {"smtp_url": "smtp://me@relay.example?tls=off"}, "without TLS"),
    ],
)
def test_a_token_that_would_go_astray_is_refused(make_blog, sender, settings, problem):
    blog = make_blog(**settings)
    blog.subscribe.smtp_token(sender)(lambda: None)
    with pytest.raises(ConfigError, match=problem):
        blog.tick()
