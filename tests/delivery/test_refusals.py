"""A relay that misbehaves: nobody is lost, nobody gets two, and nobody is wrongly blamed."""

import itertools
import threading
from collections import Counter
from datetime import timedelta

import pytest
from support.relay import DROP

from flask_subscribe import on_paused
from flask_subscribe.subscribers import lifecycle
from flask_subscribe.transports.smtp import client

READER = "reader@example.com"
DEAD = "550 5.1.1 No such user"


def statuses(blog):
    return Counter(send.status for send in blog.sends())


def suppressed(blog):
    rows = blog.sql("SELECT email FROM subscribe_subscribers WHERE status = 'suppressed'")
    return {row.email for row in rows}


def paused(blog):
    return "is paused" in blog.cli("status").output


TROUBLES = [
    ("connect", DROP),
    ("rcpt", "451 4.3.0 Try again later"),
    ("rcpt", "554 5.7.1 Relay access denied"),
    ("rcpt", "550 Computer says no"),
    ("rcpt", DEAD),
    ("data", DROP),
    ("body", DROP),
    ("end", "554 Computer says no"),
    ("end", "421 Shutting down"),
]


@pytest.mark.parametrize(
    ("database", "stage", "reply"),
    [
        *(("sqlite", *trouble) for trouble in TROUBLES),
        *(("postgres", *trouble) for trouble in TROUBLES[::6]),
        *(("mariadb", *trouble) for trouble in [("rcpt", DEAD)]),
    ],
    indirect=["database"],
)
def test_a_day_of_trouble_costs_nobody_the_post(blog, relay, time, stage, reply):
    readers = blog.add_many(24)
    blog.publish()
    blog.tick(max_emails=4)
    relay.refuse(stage, reply)
    blog.run(time, every=120, days=1)
    assert paused(blog)
    assert relay.connections < 25
    relay.mend()
    blog.run(time, every=61, hours=5)
    assert relay.copies == dict.fromkeys(readers, 1)
    assert (statuses(blog), suppressed(blog), paused(blog)) == ({"sent": 24}, set(), False)
    if stage != "body":  # there, a drop can look like silence after the final dot
        assert {send.attempts for send in blog.sends()} == {1}


@pytest.mark.every_database
@pytest.mark.parametrize("pipelining", [True, False])
def test_five_messages_a_connection(blog, relay, pipelining):
    relay.per_connection, relay.pipelining = 5, pipelining
    readers = blog.add_many(40)
    blog.publish()
    blog.tick()
    assert relay.copies == dict.fromkeys(readers, 1)
    assert {send.attempts for send in blog.sends()} == {1}


@pytest.mark.parametrize("stage", ["mail", "rcpt", "data"])
def test_a_drop_on_a_working_connection_reconnects_and_goes_on(make_blog, relay, time, stage):
    blog, calls = make_blog(connections=1), itertools.count(1)
    relay.rule = lambda at, address: DROP if at == stage and next(calls) % 4 == 0 else None
    readers = blog.add_many(20)
    blog.publish()
    blog.tick()
    assert relay.copies == dict.fromkeys(readers, 1)


def test_a_relay_that_allows_one_connection_is_not_paused(make_blog, relay, time):
    blog = make_blog(connections=5)
    relay.rule = lambda at, address: "421 Too many" if at == "connect" and relay.open > 1 else None
    relay.delay = 0.005
    readers = blog.add_many(30)
    blog.publish()
    blog.tick()
    assert (relay.copies, paused(blog)) == (dict.fromkeys(readers, 1), False)


def test_five_attempts_over_about_a_day_and_then_failed(blog, relay, time):
    blog.add()
    relay.refuse("rcpt", "450 4.2.1 Mailbox busy")
    blog.publish()
    times = []
    while time.time:
        times.append(time())
        time.time = blog.tick().ready_at
    time.time = times[-1]
    assert len(times) == len(relay.asked) == 5
    assert times[1] - times[0] < timedelta(minutes=5)
    assert timedelta(hours=20) < times[4] - times[0] < timedelta(hours=28)
    (send,) = blog.sends()
    assert (send.status, send.attempts, send.error) == ("failed", 5, "450 4.2.1 Mailbox busy")
    assert blog.get(READER).status == "confirmed"

    relay.mend()
    assert "1" in blog.cli("retry").output
    blog.tick()
    assert relay.mail[0].message["Message-ID"] == send.message_id


def test_silence_after_the_final_dot_repeats_the_same_message_a_bounded_number_of_times(
    blog, relay, time
):
    blog.add()
    relay.refuse("silent", DROP)
    blog.publish()
    blog.run(time, every=120, days=3)
    assert len(relay.mail) == 5
    assert len({mail.message["Message-ID"] for mail in relay.mail}) == 1
    assert (blog.sends()[0].status, blog.get(READER).status) == ("failed", "confirmed")


@pytest.mark.every_database
def test_a_dead_address_is_suppressed_with_its_reason(blog, relay):
    readers = blog.add_many(3)
    relay.refuse("rcpt", DEAD, only=[readers[1]])
    for number in (1, 2):
        blog.publish(number)
        blog.tick()
    assert [(s.status, s.error) for s in blog.sends(recipient=readers[1])] == [("bounced", DEAD)]
    assert (blog.get(readers[1]).status, blog.get(readers[1]).reason) == ("suppressed", "bounce")


@pytest.mark.parametrize("run", [slice(0, 8), slice(6, 25), slice(18, 30), slice(2, 30)])
@pytest.mark.parametrize(
    ("reply", "status"), [(DEAD, "bounced"), ("552 5.2.2 Mailbox full", "failed")]
)
def test_a_list_that_really_has_a_run_of_refusals_finishes(blog, relay, time, run, reply, status):
    readers = blog.add_many(30)
    refused = readers[run]
    relay.refuse("rcpt", reply, only=refused)
    blog.publish()
    blog.run(time, every=2, minutes=20)
    assert statuses(blog) == {"sent": 30 - len(refused), status: len(refused)}
    assert suppressed(blog) == (set(refused) if status == "bounced" else set())
    assert not paused(blog)


def test_one_local_mailbox_does_not_vouch_for_a_relay_that_reaches_nobody_else(blog, relay, time):
    blog.add("owner@blog.example")
    relay.refuse("rcpt", "550 Unrouteable address", only=blog.add_many(40))
    blog.publish()
    blog.run(time, every=5, hours=1)
    assert (suppressed(blog), paused(blog)) == (set(), True)


@pytest.mark.parametrize("cause", ["host", "form"])
def test_prompt_mail_to_a_broken_relay_suppresses_no_confirmed_reader(blog, relay, cause):
    relay.refuse("rcpt", DEAD)
    for email in blog.add_many(12):
        blog.submit(email) if cause == "form" else blog.call(
            "send_email", email, subject="Hi", text="Hi"
        )
    blog.tick()
    assert suppressed(blog) == set()


def test_a_run_that_nothing_can_settle_ends_without_blame(make_blog, relay, time):
    blog = make_blog(connections=1)
    relay.refuse("end", DEAD, only=blog.add_many(10)[4:])
    blog.publish()
    blog.run(time, every=360, days=5)
    assert (statuses(blog), suppressed(blog)) == ({"sent": 4, "failed": 6}, set())


def test_a_run_of_addresses_that_pause_the_relay_lets_the_others_through(blog, relay, time):
    readers = blog.add_many(40)
    relay.refuse("rcpt", "554 5.7.1 Relay access denied", only=readers[:30])
    blog.publish()
    blog.run(time, every=1, minutes=20)
    assert relay.copies == dict.fromkeys(readers[30:], 1)


def test_an_address_that_stalls_is_set_back_even_after_the_time_box(
    make_blog, relay, time, monkeypatch
):
    monkeypatch.setattr(client, "COMMAND_TIMEOUT", 1)
    blog, answer = make_blog(connections=1), threading.Event()
    relay.rule = lambda at, address: (
        answer.wait(30) and None if address == "slow@example.org" else None
    )
    blog.submit("slow@example.org")
    readers = blog.add_many(3)
    blog.publish()
    blog.tick(seconds=0.5)
    blog.tick()
    answer.set()
    assert relay.copies == dict.fromkeys(readers, 1)


def test_an_outcome_that_cannot_be_written_ends_the_tick_and_harms_no_other(
    blog, relay, time, monkeypatch
):
    readers = blog.add_many(20)
    relay.refuse("rcpt", DEAD, only=[readers[5]])
    blog.publish()
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(lifecycle, "suppress", None)
        blog.tick()
    blog.run(time, every=2, minutes=2)
    assert relay.copies == dict.fromkeys(readers[:5] + readers[6:], 1)


@pytest.mark.parametrize("another_tick", [False, True])
def test_a_tick_that_outlives_its_lease_repeats_nothing(make_blog, relay, time, another_tick):
    blog, stalled = make_blog(connections=4), threading.Event()
    readers = blog.add_many(2)

    def stall(stage, address):
        if stage == "rcpt" and not stalled.is_set():
            stalled.set()
            time.advance(seconds=61)
            if another_tick:
                blog.sql(
                    "UPDATE subscribe_sends SET status = 'queued', lease = NULL WHERE NOT started AND status = 'sending'"
                )
            threading.Event().wait(1.5)

    relay.rule = stall
    blog.publish()
    blog.run(time, every=2, minutes=2)
    assert relay.copies == dict.fromkeys(readers, 1)


def test_a_run_is_noticed_across_slow_ticks(make_blog, relay, time):
    blog = make_blog(budget="20/hour")
    readers = blog.add_many(8)
    relay.refuse("rcpt", DEAD)
    blog.publish()
    blog.run(time, every=4, hours=1)
    assert suppressed(blog) == set()
    relay.mend()
    blog.run(time, every=4, hours=2)
    assert relay.copies == dict.fromkeys(readers, 1)


@pytest.mark.parametrize("reply", ["554 5.7.1 Relay access denied", DROP])
def test_one_address_cannot_block_the_queue(blog, relay, time, reply):
    readers = blog.add_many(10)
    relay.refuse("rcpt", reply, only=[readers[0]])
    blog.publish()
    blog.run(time, every=1, minutes=3)
    assert relay.copies == dict.fromkeys(readers[1:], 1)
    blog.run(time, every=30, hours=12)
    blog.submit("new@example.com")
    blog.run(time, every=1, minutes=2)
    assert relay.copies["new@example.com"] == 1
    assert blog.sends(recipient=readers[0])[0].attempts == 0


def test_a_probe_prefers_mail_that_has_all_its_attempts(make_blog, relay, time):
    blog = make_blog(connections=1)
    fresh = blog.add_many(3)[1]
    relay.refuse("connect", "554 Go away")
    blog.publish()
    blog.tick()
    blog.sql("UPDATE subscribe_sends SET attempts = 4 WHERE recipient <> :fresh", fresh=fresh)
    relay.mend()
    time.advance(minutes=1)
    blog.tick(max_emails=1)
    assert relay.copies == {fresh: 1}


def test_each_probe_is_a_different_confirmed_subscriber(make_blog, relay, time):
    blog = make_blog(connections=1)
    blog.add_many(10)
    relay.refuse("rcpt", "554 5.7.1 Relay access denied")
    blog.publish()
    blog.tick()
    relay.asked.clear()
    blog.tick()
    assert relay.asked == []
    blog.run(time, every=61, hours=4)
    assert len(relay.asked) == len(set(relay.asked)) == 4


@pytest.mark.parametrize(
    "reply", ["554 5.7.1 Relay access denied", "550 Computer says no", DEAD, DROP]
)
def test_strangers_cannot_pause_the_relay(blog, relay, reply):
    strangers = [f"stranger{number}@example.org" for number in range(8)]
    relay.refuse("rcpt", reply, only=strangers)
    for stranger in strangers:
        blog.submit(stranger)
    blog.add()
    blog.publish()
    blog.tick()
    assert (relay.copies, paused(blog)) == ({READER: 1}, False)


def test_a_refused_mailing_does_not_hold_up_prompt_mail(blog, relay, time):
    readers = blog.add_many(30)
    relay.refuse("end", "554 5.7.1 Looks like spam", only=readers)
    blog.publish()
    blog.run(time, every=30, hours=3)
    blog.call("send_email", "customer@example.com", subject="Reset", text="Link")
    blog.tick()
    assert relay.copies == {"customer@example.com": 1}


def test_a_pause_is_signalled_once_and_resume_probes_at_once(blog, relay, time):
    blog.submit()
    relay.refuse("connect", "554 Go away")
    reasons = []
    with on_paused.connected_to(lambda app, relay, reason: reasons.append((relay, reason))):
        blog.run(time, every=61, hours=3)
    assert reasons == [("default", "554 Go away (at connect)")]
    relay.mend()
    blog.cli("resume")
    assert blog.cli("tick").output == "1 sent.\n"


@pytest.mark.every_database
def test_a_reader_who_leaves_while_queued_gets_nothing_even_after_returning(blog, relay):
    first, leaver = blog.add_many(2)
    blog.publish()
    blog.tick(max_emails=1)
    blog.call("unsubscribe", leaver)
    blog.submit(leaver)
    blog.tick()
    blog.press(relay.to(leaver)[0].link("/confirm/"))
    blog.tick()
    assert [mail.recipients for mail in relay.mail if mail.subject == "Post 1"] == [(first,)]


@pytest.mark.every_database
@pytest.mark.parametrize("stop", ["unsubscribe", "withdraw"])
def test_a_claimed_send_is_checked_again_before_its_final_dot(make_blog, relay, stop):
    blog = make_blog(connections=1)
    readers = blog.add_many(4)

    def meanwhile(stage, address):
        if (stage, address) == ("end", readers[1]):
            blog.call("unsubscribe", readers[2]) if stop == "unsubscribe" else blog.withdraw()

    relay.rule = meanwhile
    blog.publish()
    blog.tick()
    assert list(relay.copies) == readers[:2] + readers[3:] * (stop == "unsubscribe")


def test_redirecting_mails_and_blames_no_real_reader(make_blog, relay):
    blog = make_blog(redirect_to="staging@blog.example")
    blog.add()
    blog.call("send_email", "a@example.com", cc="b@example.com", subject="Hi", text="Hi")
    blog.publish(1)
    blog.tick()
    assert relay.copies == {"staging@blog.example": 2}
    assert {(m.message["To"], m.message["Cc"]) for m in relay.mail} == {
        ("staging@blog.example", None)
    }
    relay.refuse("rcpt", DEAD)
    blog.publish(2)
    blog.tick()
    assert blog.get(READER).status == "confirmed"
