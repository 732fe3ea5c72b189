"""Pausing, resuming and cancelling: one rule for the methods, the command and the admin area."""

import re

import pytest


def posts_in(relay):
    return [sorted(set(re.findall(r"/posts/(\d+)", mail.text))) for mail in relay.mail]


@pytest.mark.every_database
@pytest.mark.parametrize("when", ["before it is packed", "once it is packed", "on its way"])
def test_a_paused_post_waits_and_goes_in_the_next_digest(blog, relay, time, when):
    def pause(stage="data", _address=None):
        if stage == "data":
            blog.call("pause", 1)

    blog.add(cadence="daily")
    blog.publish(1)
    blog.publish(2)
    blog.cli("pause")
    blog.tick()
    if when == "before it is packed":
        pause()
    time.advance(days=1)
    blog.tick()
    if when == "once it is packed":
        pause()
    blog.cli("resume")
    relay.rule = pause
    blog.run(time, every=24 * 60, days=1)
    relay.mend()
    assert (posts_in(relay), blog.call("get_mailing", 1).status) == ([["2"]], "paused")
    assert blog.call("resume", 1).status == "sending"
    blog.tick()
    assert len(relay.mail) == 1
    blog.run(time, every=24 * 60, days=1)
    assert posts_in(relay) == [["2"], ["1"]]


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(("verb", "copies"), [("pause", 2), ("cancel", 0)])
def test_an_admins_word_outlasts_a_withdrawal(blog, relay, released, verb, copies):
    blog.add_many(2)
    blog.publish()
    if released:
        blog.cli("pause")
        blog.tick()
        blog.cli("resume")
    status = blog.call(verb, 1).status
    for change in (blog.withdraw, blog.publish):
        change()
        blog.tick()
    assert (relay.mail, blog.call("get_mailing", 1).status) == ([], status)
    blog.call("resume", 1)
    blog.tick()
    assert len(relay.mail) == copies


WAYS_TO_CANCEL = {
    "method": lambda blog, owner: blog.call("cancel", 1),
    "command": lambda blog, owner: blog.cli("mailings", "--cancel", 1),
    "button": lambda blog, owner: owner.post("/mailings/1", action="cancel"),
}


@pytest.mark.parametrize("cancel", WAYS_TO_CANCEL.values(), ids=WAYS_TO_CANCEL)
@pytest.mark.parametrize("cadence", ["each", "weekly"])
def test_cancelling_is_for_good_even_when_it_has_finished(blog, owner, relay, cancel, cadence):
    blog.add(cadence=cadence)
    follower = blog.add("follower@example.com", topics=["kiln"])
    blog.publish()
    blog.tick()
    cancel(blog, owner)
    blog.publish(topics=["kiln"])
    blog.tick()
    found = blog.call("get_mailing", 1)
    assert (found.status, found.waiting, relay.to(follower)) == ("cancelled", 0, [])


def test_a_paused_post_can_be_resumed_after_its_last_reader_has_left(blog):
    reader = blog.add(cadence="weekly")
    blog.publish()
    blog.tick()
    blog.call("pause", 1)
    blog.call("unsubscribe", reader)
    statuses = [blog.call(verb, 1).status for verb in ("get_mailing", "resume")]
    assert statuses == ["paused", "finished"]


def test_steering_an_unknown_post_gives_none(blog):
    assert [blog.call(verb, 1) for verb in ("pause", "resume", "cancel", "release")] == [None] * 4
