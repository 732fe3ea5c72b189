"""A clock that jumps, and a backup that is restored long after it was made."""

from datetime import timedelta

import pytest

from flask_subscribe.mailings import interruptions


@pytest.mark.parametrize(
    ("database", "relay_is_down"),
    [("sqlite", False), ("postgres", True), ("mariadb", False)],
    indirect=["database"],
)
def test_one_tick_with_the_clock_ahead_stops_nothing(make_blog, relay, time, relay_is_down):
    blog = make_blog(budget="100/minute; 8/hour; 200/day")
    readers = blog.add_many(24)
    weekly = blog.add("weekly@example.com", cadence="weekly")
    blog.publish(1)
    blog.tick(max_emails=2)
    blog.publish(2)
    later = time().replace(day=20)
    blog.call(
        "send_email", "later@example.com", subject="Hi", text="Hi", send_at=later.replace(month=6)
    )

    time.advance(days=30)
    if relay_is_down:
        relay.refuse("rcpt", "554 Relay denied")
    blog.tick()
    relay.mend()
    time.advance(days=-30, minutes=1)
    assert blog.cli("status").exit_code == 1

    for _ in range(24):
        blog.tick()
        time.advance(minutes=61)
    for reader in readers:
        assert sum(mail.text.count("Post 1") > 0 for mail in relay.to(reader)) == 1
        assert sum(mail.text.count("Post 2") > 0 for mail in relay.to(reader)) == 1
    assert blog.cli("tick").exit_code == blog.cli("status").exit_code == 0

    for number in range(3, 9):  # past the week that the wrong clock was in
        blog.publish(number)
        blog.tick(max_emails=1)
        blog.sql("DELETE FROM subscribe_sends WHERE recipient <> :weekly", weekly=weekly)
        blog.run(time, every=3.5 * 24 * 60, days=7)
        assert f"Post {number}" in relay.to(weekly)[-1].text
    assert relay.to("later@example.com") == []


def part_sent(blog, time, **gap):
    readers = blog.add_many(4)
    blog.publish(1)
    blog.publish(2)
    blog.tick(max_emails=2)
    time.advance(**gap)
    return readers


@pytest.mark.every_database
def test_after_a_long_gap_unfinished_mailings_wait_for_an_admin(blog, relay, time, owner):
    readers = part_sent(blog, time, days=7, minutes=1)
    blog.publish(3)
    blog.call("send_email", "customer@example.com", subject="Reset", text="Link")
    blog.run(time, every=600, days=1)
    assert sorted(mail.subject for mail in relay.mail[2:]) == ["Post 3"] * 4 + ["Reset"]
    assert "restored from a backup" in owner.get("").text
    status = blog.cli("status")
    assert (status.exit_code, "mailings --resume 1" in status.output) == (1, True)

    assert "sending" in blog.cli("mailings", "--resume", 1).output
    owner.post("/mailings/2", action="cancel")
    blog.tick()
    assert relay.copies == {**dict.fromkeys(readers, 2), "customer@example.com": 1}
    assert blog.cli("status").exit_code == 0


def test_a_shorter_gap_pauses_nothing(blog, relay, time):
    readers = part_sent(blog, time, days=7)
    blog.tick()
    assert relay.copies == dict.fromkeys(readers, 2)


def test_no_bulk_mail_goes_until_the_mailings_are_paused(blog, relay, time, monkeypatch):
    part_sent(blog, time, days=30)
    monkeypatch.setattr(interruptions, "pause_unfinished", None)
    blog.call("send_email", "customer@example.com", subject="Reset", text="Link")
    blog.tick()
    assert [mail.subject for mail in relay.mail[2:]] == ["Reset"]


def test_what_came_due_in_a_long_gap_waits_too(blog, relay, time):
    blog.add()
    blog.publish("in the gap", published_at=time() + timedelta(days=2))
    blog.call("send_letter", "A letter", "Sample words.", send_at=time() + timedelta(days=3))
    blog.publish("after it", published_at=time() + timedelta(days=9))
    blog.tick()
    time.advance(days=8)
    blog.app.config["SUBSCRIBE_HOLD_MINUTES"] = 10
    blog.publish("in the gap", published_at=time() - timedelta(days=6), excerpt="A correction")
    blog.run(time, every=24 * 60, days=2)
    assert [mail.subject for mail in relay.mail] == ["Post after it"]
    assert "restored from a backup" in blog.cli("status").output
    for mailing_id in (1, 2):
        blog.cli("mailings", "--resume", mailing_id)
    blog.tick()
    assert sorted(mail.subject for mail in relay.mail[1:]) == ["A letter", "Post in the gap"]
