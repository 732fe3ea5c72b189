"""A choice applies at once to mail that waits, and costs the reader no post."""

import re
from datetime import timedelta

import pytest

from flask_subscribe.store import session
from flask_subscribe.subscribers import lifecycle, pauses

READER = "reader@example.com"


def received(relay):
    return [sorted(set(map(int, re.findall(r"/posts/(\d+)", mail.text)))) for mail in relay.mail]


def do(blog, action, *arguments):
    with blog.app.app_context(), session.transaction():
        return action(READER, *arguments)


def waiting(blog, **topics_by_post):
    blog.cli("pause")
    for number, topic in enumerate(topics_by_post.values(), 1):
        blog.publish(number, topics=[topic])
    blog.tick()
    blog.cli("resume")


@pytest.mark.every_database
def test_a_post_outside_the_readers_topics_is_cancelled_when_its_turn_comes(blog, relay):
    blog.add()
    waiting(blog, first="atlas", second="kiln")
    blog.call("update", READER, topics=["kiln"])
    blog.tick()
    assert received(relay) == [[2]]


@pytest.mark.every_database
def test_on_a_switch_to_a_digest_waiting_posts_go_into_it(blog, relay, time):
    blog.add()
    waiting(blog, first="atlas", second="kiln")
    blog.call("update", READER, cadence="weekly")
    blog.publish(3)
    blog.tick()
    assert relay.mail == []
    blog.run(time, every=6 * 24 * 60, days=12)
    assert received(relay) == [[1, 2, 3]]


def test_switching_there_and_back_sends_them_once(blog, relay, time):
    blog.add()
    waiting(blog, first="atlas", second="kiln")
    blog.call("update", READER, cadence="weekly")
    blog.call("update", READER, cadence="each")
    blog.run(time, every=6 * 24 * 60, days=12)
    assert received(relay) == [[1, 2]]


@pytest.mark.every_database
def test_a_digest_keeps_what_it_gathered_before_a_pause(blog, relay, time):
    blog.add(cadence="weekly")
    for number in (1, 2, 3):
        if number == 2:
            do(blog, pauses.pause, time() + timedelta(days=1))
        blog.publish(number)
        blog.tick()
        time.advance(hours=25)
    blog.run(time, every=3 * 24 * 60, days=12)
    assert received(relay) == [[1, 3]]


def test_a_waiting_post_outlasts_a_long_pause_and_the_clean_up(blog, relay, time):
    blog.add()
    waiting(blog, first="atlas")
    do(blog, pauses.pause, time() + timedelta(days=200))
    blog.publish(2)
    blog.run(time, every=99 * 24 * 60, days=198)
    assert relay.mail == []
    blog.run(time, every=3 * 24 * 60, days=3)
    assert [mail.subject for mail in relay.mail] == ["Post 1"]


@pytest.mark.parametrize(("cadence", "emails"), [("each", [[1], [2]]), ("weekly", [[1, 2]])])
def test_undo_restores_everything(blog, relay, time, cadence, emails):
    blog.add(cadence=cadence)
    waiting(blog, first="atlas")
    do(blog, lifecycle.unsubscribe, "reader")
    time.advance(minutes=5)
    blog.publish(2)
    blog.tick()
    assert relay.mail == []
    assert do(blog, lifecycle.undo)
    blog.run(time, every=6 * 24 * 60, days=6)
    assert sorted(received(relay)) == emails


def test_coming_back_later_restores_nothing(blog, relay, time):
    blog.add()
    waiting(blog, first="atlas")
    do(blog, lifecycle.unsubscribe, "reader")
    blog.submit()
    blog.tick()
    blog.press(relay.mail[0].link("/confirm/"))
    do(blog, pauses.pause, time() + timedelta(days=1))
    blog.run(time, every=24 * 60, days=2)
    assert received(relay) == [[]]


def test_a_waiting_digest_follows_a_change_of_cadence(blog, relay, time):
    blog.add(cadence="daily")
    blog.publish(1)
    time.set("2030-01-10 08:00")
    waiting(blog)
    blog.call("update", READER, cadence="monthly")
    blog.run(time, every=3 * 24 * 60, days=21)
    assert relay.mail == []
    blog.run(time, every=24 * 60, days=1)
    assert [mail.subject for mail in relay.mail] == ["Your monthly digest from Example: 1 new post"]


@pytest.mark.parametrize("cadence", ["each", "daily"])
def test_a_topic_that_is_dropped_and_taken_back_costs_no_post(blog, relay, time, cadence):
    blog.add(cadence=cadence, topics=["atlas"])
    waiting(blog, first="atlas")
    blog.call("update", READER, topics=["kiln"])
    time.advance(days=1)
    waiting(blog)
    blog.call("update", READER, topics=["atlas"])
    blog.tick()
    assert received(relay) == [[1]]


@pytest.mark.every_database
@pytest.mark.parametrize("choice", [{"topics": ["kiln"]}, {"cadence": "weekly"}])
def test_a_choice_is_heeded_at_the_last_check(make_blog, relay, time, choice):
    blog = make_blog(connections=1)
    first = blog.add("first@example.com")
    blog.add()
    blog.publish(topics=["atlas"])

    def choose(stage, address):
        if (stage, address) == ("data", READER):
            blog.call("update", READER, **choice)

    relay.rule = choose
    blog.tick()
    assert relay.copies == {first: 1}
    relay.mend()
    blog.run(time, every=5 * 24 * 60, days=5)
    assert relay.copies[READER] == ("cadence" in choice)


@pytest.mark.every_database
@pytest.mark.parametrize("cadences", [("each", "each"), ("daily", "each"), ("each", "daily")])
def test_a_move_onto_another_subscription_brings_what_either_was_owed(blog, relay, time, cadences):
    blog.add(cadence=cadences[0], topics=["atlas", "both"])
    other = blog.add("other@example.com", cadence=cadences[1], topics=["kiln", "both"])
    waiting(blog, first="atlas", second="kiln", third="both")
    time.advance(days=1)
    waiting(blog)
    blog.call("change_email", READER, other)
    blog.run(time, every=24 * 60, days=2)
    assert sorted(post for posts in received(relay) for post in posts) == [1, 2, 3]
    assert [mail.subject for mail in relay.to(READER) if "/posts/" in mail.text] == []


def test_a_move_onto_another_subscription_leaves_no_record_behind(blog, time):
    blog.add(cadence="daily")
    other = blog.add("other@example.com")
    blog.publish(1)
    blog.run(time, every=24 * 60, days=1)
    blog.call("change_email", READER, other)
    blog.run(time, every=50 * 24 * 60, days=150)
    assert (blog.sends(), blog.call("get_mailing", 1).sent) == ([], 2)


def test_a_late_topic_does_not_revive_what_a_reader_gave_up(blog, relay):
    blog.add()
    waiting(blog, first="atlas")
    for cadence in ("none", "each"):
        blog.call("update", READER, cadence=cadence)
    blog.publish(1, topics=["atlas", "kiln"])
    blog.tick()
    assert relay.mail == []


def test_the_end_of_a_pause_packs_what_waited(blog, relay, time):
    blog.add()
    waiting(blog, first="atlas", second="kiln")
    blog.call("send_letter", "A letter", "Sample words.")
    waiting(blog)
    do(blog, pauses.pause, time() + timedelta(days=1))
    blog.run(time, every=24 * 60, days=1)
    assert sorted(received(relay)) == [[], [1, 2]]


@pytest.mark.parametrize("cadence", ["each", "daily"])
def test_mail_that_a_suppression_cancelled_says_so_and_can_be_sent_again(
    blog, relay, time, owner, cadence
):
    blog.add(cadence=cadence)
    waiting(blog, first="atlas")
    do(blog, lifecycle.suppress, "bounce", "550 No such user")
    blog.tick()
    assert "Send again" not in owner.get("/mailings/1").text
    owner.post("/subscribers/1", action="lift")
    for page in ("/mailings/1", "/subscribers/1"):
        assert "The address was suppressed" in owner.get(page).text
        assert "Send again" in owner.get(page).text
    assert "queued again" in owner.post("/mailings/1", action="resend", send=1).text
    blog.run(time, every=24 * 60, days=1)
    assert received(relay) == [[1]]


def test_a_new_reader_who_confirms_two_panels_follows_both(blog, relay):
    for topic in ("atlas", "kiln"):
        blog.submit(topics=[topic])
    blog.tick()
    for mail in relay.mail:
        blog.press(mail.link("/confirm/"))
    assert blog.get(READER).topics == ["atlas", "kiln"]


def test_requests_that_mail_nobody_leave_the_days_emails(blog, relay):
    for _ in range(3):
        blog.press("/subscribe/manage", email=READER)
    blog.submit()
    blog.tick()
    assert len(relay.mail) == 1


def test_undo_restores_a_post_that_was_released_late_and_paused(blog, relay, time, owner):
    blog.add()
    blog.publish(1)
    time.advance(hours=3)
    do(blog, lifecycle.unsubscribe, "reader")
    owner.post("/mailings/1", action="pause")
    blog.tick()
    assert do(blog, lifecycle.undo)
    owner.post("/mailings/1", action="resume")
    blog.tick()
    assert received(relay) == [[1]]


def test_undo_after_a_change_of_cadence_restores_what_was_gathered(blog, relay):
    blog.add(cadence="weekly")
    waiting(blog, first="atlas")
    do(blog, lifecycle.unsubscribe, "reader")
    blog.call("update", READER, cadence="each")
    blog.tick()
    assert (relay.mail, do(blog, lifecycle.undo)) == ([], True)
    blog.tick()
    assert received(relay) == [[1]]


def test_subscribing_again_at_once_on_the_manage_page_is_an_undo(blog, relay, time):
    blog.add(cadence="weekly")
    blog.publish(1)
    blog.submit()
    blog.tick()
    for action in ("unsubscribe", "resubscribe"):
        blog.press(relay.mail[0].link("/manage/"), action=action)
    blog.run(time, every=6 * 24 * 60, days=6)
    assert received(relay) == [[], [1]]
