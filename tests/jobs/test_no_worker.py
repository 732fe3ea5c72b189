"""Hosts that have no worker: `subscribe.tick`, a cron that calls a URL, and the `request` runner."""

import json
import os
import subprocess
import sys
import threading
from datetime import timedelta

import httpx
import pytest
from flask_limiter import Limiter
from flask_wtf import CSRFProtect
from support.blog import TESTS
from support.servers import free_port, wait_until

from flask_subscribe import InvalidInput, Tick

BEARER = {"Authorization": "Bearer sample-secret"}


def test_the_method_counts_what_went_and_what_waits(blog):
    blog.add_many(5)
    blog.publish()
    assert blog.call("tick", max_emails=2) == Tick(sent=2, waiting=3)
    assert blog.call("tick", seconds=20, max_emails=1) == Tick(sent=1, waiting=2)
    with blog.app.test_request_context():
        assert blog.subscribe.tick() == Tick(sent=2, waiting=0)
    with pytest.raises(InvalidInput, match="seconds"):
        blog.call("tick", seconds=0)


def test_the_url_is_closed_without_the_secret(make_blog, relay):
    blog = make_blog()
    blog.submit()
    assert blog.client.get("/subscribe/tick", headers=BEARER).status_code == 404
    blog.app.config["SUBSCRIBE_TICK_SECRET"] = "sample-secret"
    for wrong in ("", "Bearer ", "Bearer sample", "Basic sample-secret", "Bearer é"):
        answer = blog.client.get("/subscribe/tick", headers={"Authorization": wrong})
        assert answer.status_code == 401
    assert blog.client.head("/subscribe/tick", headers=BEARER).status_code == 405
    assert blog.client.get("/subscribe/tick?seconds=nan", headers=BEARER).status_code == 400
    assert relay.mail == []


def test_the_url_passes_the_hosts_csrf_check_and_limits(make_blog):
    def protect(app):
        CSRFProtect(app)
        Limiter(lambda: "all", app=app, default_limits=["1/day"], storage_uri="memory://")

    blog = make_blog(tick_secret="sample-secret", before=protect)
    blog.submit()
    answers = [blog.client.post("/subscribe/tick", headers=BEARER).json for _ in range(3)]
    assert answers == [{"sent": 1, "waiting": 0}, *[{"sent": 0, "waiting": 0}] * 2]


def test_the_url_answers_while_a_provider_stalls_and_the_mail_is_recorded(through):
    blog, api = through("postmark", tick_secret="sample-secret")
    answered = threading.Event()
    api.after = lambda _: answered.wait(30) and None
    blog.submit()
    assert blog.client.get("/subscribe/tick?seconds=2", headers=BEARER).json["sent"] == 0
    answered.set()
    wait_until(lambda: blog.sends()[0].status == "sent", "the record")
    assert len(api.mail) == 1


def test_a_request_sends_its_own_prompt_mail_after_its_response(make_blog, relay, time):
    blog = make_blog(runner="request")
    blog.add("old@example.com")
    blog.publish()
    blog.call("send_email", "earlier@example.com", subject="Hi", text="Hi")
    time.advance(seconds=1)
    response = blog.submit()
    assert "inbox" in response.text and relay.mail == []
    response.close()
    assert [mail.recipients for mail in relay.mail] == [("reader@example.com",)]


def test_an_hourly_cron_fills_the_budget_and_the_finishing_time_follows_it(make_blog, relay, time):
    blog = make_blog(budget="50/hour")
    blog.add_many(100)
    blog.run(time, every=60, hours=2)
    last_tick = time.time
    time.advance(minutes=50)
    blog.publish()
    time.advance(minutes=10)
    assert blog.call("tick", max_emails=10).sent + blog.call("tick").sent == 45
    time.advance(minutes=30)
    assert blog.call("get_mailing", 1).finishes_at == last_tick + timedelta(hours=3)
    assert "No tick" not in blog.cli("status").output
    time.advance(minutes=30)
    assert blog.tick().counts["sent"] == 45
    time.advance(minutes=60)
    assert blog.tick().counts["sent"] == 10
    time.advance(hours=3)
    assert "No tick" in blog.cli("status").output


@pytest.mark.parametrize("provider", ["resend", "ses"])
def test_the_demo_under_gunicorn_with_curl_as_its_cron(through, tmp_path, provider):
    _, api = through(provider)
    site = f"http://127.0.0.1:{free_port()}"
    settings = {
        "SQLALCHEMY_DATABASE_URI": f"sqlite:///{tmp_path}/demo.db",
        "SUBSCRIBE_BASE_URL": site,
        "SUBSCRIBE_PROVIDER_URL": api.url,
        "SUBSCRIBE_TICK_SECRET": "sample-secret",
        "SUBSCRIBE_RUNNER": "request",
        "SUBSCRIBE_BUDGET": "1000/hour",
        "WTF_CSRF_ENABLED": "false",
    }
    environment = {**os.environ, **{f"FLASK_{key}": value for key, value in settings.items()}}
    command = ["gunicorn", "--bind", site.removeprefix("http://"), "demo_blog:create_app()"]
    server = subprocess.Popen(
        [sys.executable, "-m", *command], env=environment, cwd=TESTS.parent / "examples"
    )

    def cron():
        curl = ["curl", "-fsS", "--noproxy", "*", "--retry", "20", "--retry-connrefused"]
        call = ["--retry-delay", "1", "-H", "Authorization: Bearer sample-secret"]
        return json.loads(subprocess.check_output([*curl, *call, f"{site}/subscribe/tick"]))

    def mail_with(words):
        theirs = [mail for mail in api.mail if mail.recipients == ["reader@example.com"]]
        return [mail for mail in theirs if words in mail.text]

    try:
        cron()
        with httpx.Client(base_url=site, trust_env=False) as browser:
            browser.post("/subscribe", data={"email": "reader@example.com"})
            wait_until(lambda: mail_with("/confirm/"), "the confirmation")
            browser.post(mail_with("/confirm/")[0].link("/confirm/"))
            browser.post("/login", data={"password": "demo"})
            post = {"title": "By cron", "excerpt": "", "body": "Sample words.", "notify": "on"}
            credit = {"project": "atlas", "author": "a"}
            browser.post("/editor/new", data={**post, **credit, "action": "publish"})
        assert cron()["waiting"] == 0
        assert len(mail_with("Sample words.")) == 1
    finally:
        server.terminate()
        server.wait(30)
