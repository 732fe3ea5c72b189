"""Rolling windows, the pace of bulk mail, and who goes first."""

import sys
from datetime import timedelta

import pytest
from support.checks import busiest

from flask_subscribe.delivery.dispatcher import Dispatcher
from flask_subscribe.web import guards


def flood(blog, count):
    for number in range(count):
        blog.submit(f"stranger{number}@example.org")


@pytest.mark.every_database
def test_a_confirmation_overtakes_a_mailing_of_8000(make_blog, relay, time):
    blog = make_blog(budget="20/hour")
    blog.add_many(8000)
    blog.publish()
    blog.run(time, every=10, minutes=70)
    blog.submit("new@example.com")
    blog.tick()
    assert relay.mail[-1].recipients == ("new@example.com",)
    assert "takes 3 weeks" in blog.cli("status").output


@pytest.mark.parametrize(("limit", "share"), [(100, 90)])
def test_a_tick_a_minute_uses_bulks_whole_share(make_blog, relay, time, limit, share):
    blog = make_blog(budget=f"{limit}/hour")
    blog.add_many(2 * limit)
    blog.publish()
    for _ in range(120):
        blog.tick()
        time.advance(minutes=1)
    assert 2 * share - 1 <= len(relay.mail) <= 2 * share
    assert busiest(relay, hours=1) == share
    assert busiest(relay, minutes=10) <= share / 6 + share / 60 + 2


@pytest.mark.every_database
def test_several_windows_hold_at_once_and_across_restarts(make_blog, relay, time):
    budget = "3/minute; 30/hour; 50/day"
    blog = make_blog(budget=budget)
    for number in range(60):
        blog.call("send_email", f"r{number}@example.com", subject="Hi", text="Hi")
    blog.run(time, every=1, minutes=15)
    make_blog(budget=budget).run(time, every=7, hours=2)
    assert [busiest(relay, **{span: 1}) for span in ("minutes", "hours", "days")] == [3, 30, 50]


def test_a_changed_budget_applies_at_once(make_blog, relay, time):
    blog = make_blog(budget="2/day")
    blog.add_many(20)
    blog.publish()
    blog.tick()
    blog.app.config["SUBSCRIBE_BUDGET"] = "400/hour"
    time.advance(minutes=1)
    blog.tick()
    assert len(relay.mail) == 1 + 7  # a minute of the new pace, and the slot that is due


def test_the_form_takes_half_while_bulk_waits_and_never_the_last_slot(make_blog, relay, time):
    blog = make_blog(budget="20/hour")
    blog.add_many(50)
    blog.publish()
    flood(blog, 40)
    blog.run(time, every=1, minutes=59)
    assert sum("stranger" in address for address in relay.copies) == 10
    assert len(relay.mail) == 18
    blog.withdraw()
    blog.tick()
    assert len(relay.mail) == 19
    blog.call("send_email", "customer@example.com", subject="Reset", text="Link")
    blog.tick()
    assert relay.mail[19].recipients == ("customer@example.com",)


def test_form_mail_expires_unsent_after_a_day(make_blog, relay, time):
    blog = make_blog(budget="4/day")
    flood(blog, 4)
    blog.run(time, every=720, days=2)
    assert [send.status for send in blog.sends()] == ["sent", "sent", "cancelled", "cancelled"]


def test_refused_attempts_are_charged_and_a_relay_that_is_down_is_not(make_blog, relay, time):
    blog = make_blog(budget="3/hour")
    for number in range(5):
        blog.call("send_email", f"r{number}@example.com", subject="Hi", text="Hi")
    relay.refuse("connect", "554 Go away")
    blog.run(time, every=1, minutes=5)
    relay.refuse("rcpt", "550 Rejected")
    blog.run(time, every=5, minutes=30)
    assert len(relay.asked) == 3


def test_form_mail_that_the_relay_turns_away_is_charged_too(make_blog, relay, time):
    blog = make_blog(budget="20/hour")
    relay.refuse("end", "454 Daily message quota exceeded")
    flood(blog, 30)
    blog.run(time, every=5, minutes=30)
    assert len(relay.asked) == 19


def test_a_tick_waits_out_short_gaps(make_blog, relay):
    blog = make_blog(budget="10/second")
    readers = blog.add_many(25)
    blog.publish()
    assert blog.cli("tick").output == "25 sent.\n"
    assert relay.copies == dict.fromkeys(readers, 1)
    assert busiest(relay, seconds=1) <= 10


def test_a_tick_says_when_the_budget_has_room_again(make_blog, time):
    blog = make_blog(budget="20/hour")
    blog.add_many(3)
    blog.publish()
    assert blog.tick().ready_at == time() + timedelta(seconds=140)


@pytest.mark.parametrize("budget", ["150/day", "500/minute; 150/day", "150 per 6 hours"])
def test_the_form_takes_half_of_a_long_window_before_other_mail_waits(
    make_blog, relay, time, budget
):
    blog = make_blog(budget=budget)
    flood(blog, 90)
    blog.run(time, every=60, hours=4)
    assert len(relay.mail) == 75
    blog.add()
    blog.publish()
    blog.call("send_email", "customer@example.com", subject="Reset", text="Link")
    blog.tick()
    assert (relay.copies["customer@example.com"], relay.copies["reader@example.com"]) == (1, 1)


def test_the_form_leaves_half_of_the_reserve_that_bulk_left(make_blog, relay, time):
    blog = make_blog(budget="1000/minute; 100/day")
    blog.add_many(100)
    blog.publish()
    blog.tick()
    flood(blog, 20)
    blog.tick()
    assert len(relay.mail) == 95
    for number in range(5):
        blog.call("send_email", f"customer{number}@example.com", subject="Reset", text="Link")
    blog.tick()
    assert len(relay.mail) == 100


def test_welcome_emails_count_as_the_forms(make_blog, relay, time):
    blog = make_blog(budget="20/day", welcome=True)
    flood(blog, 10)
    blog.tick()
    for mail in relay.mail:
        blog.press(mail.link("/confirm/"))
    blog.tick()
    assert len(relay.mail) == 10


@pytest.mark.parametrize(
    ("database", "budget"),
    [("sqlite", "20/hour"), ("postgres", "200/day")],
    indirect=["database"],
)
def test_a_few_busy_visitors_cannot_keep_others_waiting(
    make_blog, relay, time, monkeypatch, budget
):
    monkeypatch.setattr(guards, "PER_VISITOR", "1000/hour")  # the limiter has the real clock
    blog = make_blog(budget=budget)
    for hour in range(5):
        for number in range(40):
            form = {"email": f"stranger{hour}.{number}@example.org"}
            peer = {"REMOTE_ADDR": f"203.0.113.{number % 8}"}
            blog.client.post("/subscribe", data=form, environ_base=peer)
        blog.tick()
        blog.submit(f"reader{hour}@example.com")
        time.advance(minutes=61)
        blog.tick()
        assert relay.to(f"reader{hour}@example.com")
    time.advance(days=1)
    blog.tick()
    assert {send.origin for send in blog.sends()} == {None}


@pytest.mark.parametrize("minutes", [1.5, 30])
def test_a_dead_ticks_untried_claims_are_not_charged(make_blog, relay, time, monkeypatch, minutes):
    blog = make_blog(budget="100/day")
    for number in range(60):
        blog.call("send_email", f"r{number}@example.com", subject="Hi", text="Hi")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Dispatcher, "_prepare_next", lambda *_: sys.exit())
        blog.tick()
    time.advance(minutes=minutes)
    blog.tick()
    assert len(relay.mail) == 60
    assert "60 of 100 used" in blog.cli("status").output
