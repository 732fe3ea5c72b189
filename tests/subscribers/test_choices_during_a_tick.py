"""A choice that commits in the middle of one of a tick's transactions costs the reader nothing."""

import re
import threading
from datetime import timedelta

import pytest

from flask_subscribe.mailings import digests
from flask_subscribe.outbox import enqueue, transitions
from flask_subscribe.store import session
from flask_subscribe.subscribers import pauses

READER = "reader@example.com"
pytestmark = pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)


@pytest.fixture
def just_before(monkeypatch):
    """Runs something in another thread, before a function's first call. It may wait for a lock."""

    def arrange(module, name, action):
        function, thread = getattr(module, name), threading.Thread(target=action)

        def interleaved(*arguments, **options):
            monkeypatch.setattr(module, name, function)
            thread.start()
            thread.join(0.5)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, interleaved)
        return thread

    return arrange


def received(relay):
    return sorted(
        post for mail in relay.mail for post in set(re.findall(r"/posts/(\d+)", mail.text))
    )


def test_topics_that_are_saved_during_a_fan_out(blog, relay, just_before):
    blog.add(topics=["atlas"])
    blog.publish(1, topics=["atlas"])
    just_before(
        enqueue, "queue_bulk", lambda: blog.call("update", READER, topics=["atlas", "kiln"])
    )
    blog.tick()
    assert received(relay) == ["1"]


def test_a_post_that_is_paused_while_it_is_packed(blog, relay, just_before):
    blog.add(cadence="weekly")
    for post in (1, 2):
        blog.publish(post)
    blog.tick()
    blog.call("update", READER, cadence="each")
    pausing = just_before(digests, "_write", lambda: blog.call("pause", 2))
    blog.tick()
    pausing.join()
    blog.call("resume", 2)
    blog.tick()
    assert received(relay) == ["1", "2"]


def test_a_pause_that_ends_while_a_letter_is_set_aside(blog, relay, time, just_before):
    def pause(until):
        with blog.app.app_context(), session.transaction():
            pauses.pause(READER, until)

    blog.add(cadence="monthly")
    blog.call("send_letter", "A letter", "Sample words.")
    blog.cli("pause")
    blog.tick()
    pause(time() + timedelta(days=5))
    blog.cli("resume")
    resuming = just_before(transitions, "set_aside", lambda: pause(None))
    blog.tick()
    resuming.join()
    blog.tick()
    assert len(relay.mail) == 1
