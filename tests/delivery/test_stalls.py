"""A relay that is slow to answer: other mail goes on, and processes neither pile up nor hang."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support import servers
from support.servers import wait_until

from flask_subscribe.delivery import connection_pool, heartbeat, tick_run
from flask_subscribe.jobs import tick


@pytest.fixture
def answer(relay):
    """The relay takes mail for slow@example.com, and says so only once this event is set."""
    event = threading.Event()

    def rule(stage, address):
        if (stage, address) == ("silent", "slow@example.com"):
            event.wait(120)

    relay.rule = rule
    yield event
    event.set()


def send(blog, to):
    blog.call("send_email", to, subject="Hi", text="Hi")


@pytest.mark.parametrize("time_box", [0.3, 120])
def test_mail_goes_beside_an_unanswered_final_dot(make_blog, relay, answer, monkeypatch, time_box):
    monkeypatch.setattr(tick_run, "SHORT_STALL", 0.1)
    monkeypatch.setattr(tick_run, "LONG_STALL", 0.5)
    monkeypatch.setattr(connection_pool, "FOLLOWING_WAITS", 0.2)
    blog = make_blog(connections=2)
    prompt = ["slow@example.com", *(f"customer{number}@example.com" for number in range(8))]
    for address in prompt:
        send(blog, address)
    with ThreadPoolExecutor(1) as pool:
        ticking = pool.submit(blog.tick, seconds=time_box)
        try:
            wait_until(lambda: len(relay.accepted) == len(prompt), "the following message", 20)
            threading.Event().wait(0.4)
            send(blog, "reset@example.com")
            wait_until(lambda: relay.to("reset@example.com"), "the reset", 20)
        finally:
            answer.set()
        ticking.result()
    assert relay.copies == dict.fromkeys([*prompt, "reset@example.com"], 1)
    assert {(send.status, send.attempts) for send in blog.sends()} == {("sent", 1)}


def test_the_tick_command_ends_when_another_has_taken_over(make_blog, relay, monkeypatch):
    monkeypatch.setattr(tick, "TIME_BOX", 0.3)
    monkeypatch.setattr(heartbeat, "EVERY", heartbeat.EVERY * 0)
    blog = make_blog(connections=1, claim_size=5)
    relay.delay = 0.03
    readers = blog.add_many(80)
    blog.publish()
    with ThreadPoolExecutor(3) as pool:
        commands = []
        for number in range(3):
            commands.append(pool.submit(blog.cli, "tick"))
            wait_until(lambda n=number: len(relay.accepted) >= 10 * (n + 1))
        wait_until(lambda: sum(command.done() for command in commands) >= 2)
        assert len(relay.accepted) < 80
    blog.tick()
    assert relay.copies == dict.fromkeys(readers, 1)


def test_a_recycled_web_worker_is_replaced_while_its_relay_stalls(make_blog, relay, answer):
    blog, port = make_blog(), servers.free_port()
    send(blog, "slow@example.com")
    options = ["--preload", "--max-requests=2", f"--bind=127.0.0.1:{port}"]
    server = blog.spawn(
        "gunicorn", *options, "support.blog:from_environment()", SUBSCRIBE_RUNNER=None
    )
    wait_until(lambda: servers.listening(port))
    try:
        for _ in range(3):
            page = httpx.get(f"http://127.0.0.1:{port}/", timeout=15, trust_env=False)
            assert page.status_code == 200
            wait_until(lambda: relay.accepted)
    finally:
        server.terminate()
        server.wait(30)


def test_a_relay_that_is_always_slow_does_not_keep_a_tick_going(make_blog, relay, monkeypatch):
    monkeypatch.setattr(tick_run, "SHORT_STALL", 0)
    blog = make_blog(connections=1)
    relay.delay = 0.1
    blog.add_many(60)
    blog.publish()
    blog.tick(seconds=0.5)
    assert len(relay.mail) < 20
