"""A relay that ends an idle connection, or allows only so many, costs no send an attempt."""

import threading
from collections import Counter

import pytest

from flask_subscribe.outbox import handover

IDLE = "451 4.4.2 Timeout waiting for data from client."
LIMIT = "432 4.3.2 Concurrent connections limit exceeded"


def paused(blog):
    return "is paused" in blog.cli("status").output


def fates(blog):
    return Counter((send.status, send.attempts) for send in blog.sends())


def mailing(make_blog, readers, connections=1):
    blog = make_blog(connections=connections)
    blog.add_many(readers)
    blog.publish()
    return blog


@pytest.mark.parametrize("pipelining", [True, False])
@pytest.mark.parametrize("stage", ["connect", "mail", "rcpt", "data", "end"])
def test_an_idle_timeout_reconnects(make_blog, relay, time, stage, pipelining):
    """The first comes on a connection that has delivered nothing."""
    relay.pipelining, replies = pipelining, iter([IDLE, None, IDLE])
    relay.rule = lambda at, address: next(replies, None) if at == stage else None
    blog = mailing(make_blog, 4)
    blog.tick()
    assert (fates(blog), len(relay.mail), paused(blog)) == ({("sent", 1): 4}, 4, False)


def test_a_connection_that_has_only_had_refusals_reconnects(make_blog, relay, time):
    replies = iter(["550 5.1.1 No such user", "421 Goodbye"])
    relay.rule = lambda at, address: next(replies, None) if at == "rcpt" else None
    blog = mailing(make_blog, 3)
    blog.tick()
    assert (fates(blog), paused(blog)) == ({("sent", 1): 3}, False)


def test_a_timeout_while_the_tick_commits(make_blog, relay, time, monkeypatch):
    timed_out, commit = threading.Event(), handover.mark_sent_and_start
    session, say = relay.RequestHandlerClass, relay.RequestHandlerClass.say

    def say_and_tell(self, reply):
        say(self, reply)
        if reply == IDLE:
            timed_out.set()

    def slow_commit(*arguments, **options):
        assert timed_out.wait(30)
        return commit(*arguments, **options)

    monkeypatch.setattr(session, "say", say_and_tell)
    monkeypatch.setattr(handover, "mark_sent_and_start", slow_commit)
    relay.rule = lambda at, address: IDLE if at == "body" and not timed_out.is_set() else None
    blog = mailing(make_blog, 1)
    blog.tick()
    assert (fates(blog), len(relay.mail), relay.connections) == ({("sent", 1): 1}, 1, 2)


@pytest.mark.parametrize("reply", [IDLE, LIMIT])
@pytest.mark.parametrize("stage", ["connect", "mail", "end"])
def test_a_relay_that_always_says_so_is_paused(make_blog, relay, time, stage, reply):
    relay.refuse(stage, reply)
    blog = mailing(make_blog, 1)
    blog.tick()
    assert (fates(blog), paused(blog)) == ({("queued", 0): 1}, True)
    assert relay.connections == (3 if reply == IDLE else 1)


@pytest.mark.parametrize("pipelining", [True, False])
@pytest.mark.parametrize("stage", ["connect", "mail", "end"])
def test_connections_past_the_limit_end_and_the_others_go_on(
    make_blog, relay, time, stage, pipelining
):
    allowed, refused = [], []

    def two_at_most(at, address):
        connection = threading.current_thread()
        if at == "connect" and len(allowed) < 2:
            allowed.append(connection)
        if at == stage and connection not in allowed:
            refused.append(connection)
            return LIMIT
        return None

    relay.rule, relay.pipelining, relay.delay = two_at_most, pipelining, 0.005
    blog = mailing(make_blog, 40, connections=5)
    blog.tick()
    assert (fates(blog), len(relay.mail), paused(blog)) == ({("sent", 1): 40}, 40, False)
    assert 1 <= len(set(refused)) <= 3
