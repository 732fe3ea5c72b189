"""Posts: who gets one, when, and that it is once."""

from datetime import date, timedelta

import pytest
from flask import current_app

from flask_subscribe import InvalidInput, Post, on_published
from flask_subscribe.mailings import release

READER = "reader@example.com"


def subjects(blog, relay):
    blog.tick()
    return [mail.subject for mail in relay.mail]


@pytest.mark.every_database
def test_topics_decide_who_gets_a_post(blog, relay):
    for name, topics in {
        "all": [],
        "atlas": ["atlas"],
        "both": ["atlas", "kiln"],
        "case": ["ATLAS"],
        "part": ["at"],
    }.items():
        blog.add(f"{name}@example.com", topics=topics)
    blog.call("add", "pending@example.com")
    blog.add("quiet@example.com", cadence="none")
    blog.publish(1, topics=["atlas", "kiln"])
    blog.publish(2)
    blog.tick()
    got = sorted(
        (m.subject, m.recipients[0].partition("@")[0]) for m in relay.mail if "Post" in m.subject
    )
    assert got == [("Post 1", "all"), ("Post 1", "atlas"), ("Post 1", "both"), ("Post 2", "all")]


@pytest.mark.every_database
def test_a_rollback_sends_nothing(blog, relay):
    blog.add()
    with blog.app.app_context():
        on_published.send(current_app, post=blog.post())
        blog.subscribe.add("other@example.com")
        blog.db.session.rollback()
    assert subjects(blog, relay) == []
    assert blog.get("other@example.com") is None


def test_a_forgotten_commit_is_logged(blog, caplog):
    blog.publish(1)
    blog.get(READER)
    assert caplog.text == ""
    with blog.app.app_context():
        on_published.send(blog.app, post=blog.post(2))
    assert "neither committed nor rolled back" in caplog.text


@pytest.mark.every_database
def test_publishing_twice_mails_once(blog, relay):
    blog.add()
    blog.publish()
    blog.publish(title="Corrected")
    assert subjects(blog, relay) == ["Corrected"]
    blog.add("later@example.com")
    blog.publish("1")
    assert subjects(blog, relay) == ["Corrected"]


def test_unsent_mail_carries_a_correction(blog, relay):
    blog.add_many(2)
    blog.publish()
    blog.tick(max_emails=1)
    blog.publish(title="Corrected")
    assert subjects(blog, relay) == ["Post 1", "Corrected"]


def test_a_scheduled_post_waits_and_can_move(blog, relay, time):
    blog.add()
    blog.publish(published_at=time() + timedelta(days=1))
    blog.publish(url="/renamed", published_at=time() + timedelta(days=20))
    time.advance(days=19)
    assert subjects(blog, relay) == []
    assert blog.tick().ready_at == time() + timedelta(days=1)
    time.advance(days=1)
    assert subjects(blog, relay) == ["Post 1"]


def test_notify_is_fixed_at_release(blog, relay, time):
    blog.add()
    blog.add("digest@example.com", cadence="daily")
    blog.publish(notify=False)
    blog.tick()
    blog.publish(notify=True)
    time.advance(days=1)
    assert subjects(blog, relay) == []


def test_an_old_post_is_held(blog, relay, time, caplog):
    time.advance(days=30)
    blog.add()
    blog.publish(1, published_at=time() - timedelta(days=7, minutes=1))
    blog.publish(2, published_at=time() - timedelta(days=6))
    blog.publish(3, published_at=time().date())
    blog.publish(1)
    assert sorted(subjects(blog, relay)) == ["Post 2", "Post 3"]
    assert "Post 1 is held" in caplog.text


@pytest.mark.parametrize("reused_id", [False, True])
def test_switching_notify_off_and_on_does_not_lift_a_hold(blog, relay, time, reused_id):
    time.advance(days=30)
    if reused_id:
        blog.publish(title="Something else", url="/earlier")
        blog.tick()
    blog.add()
    dated = time() - timedelta(days=1 if reused_id else 8)
    for notify in (True, False, True):
        blog.publish(published_at=dated, notify=notify)
    assert subjects(blog, relay) == []
    assert "“Post 1” is held" in blog.cli("status").output


def test_a_reused_id_is_held_and_leaves_the_first_post_alone(blog, relay, time):
    blog.add_many(2)
    blog.publish()
    blog.tick(max_emails=1)
    time.advance(hours=1)
    blog.publish(title="Another post", url="/another")
    assert subjects(blog, relay) == ["Post 1", "Post 1"]
    assert "“Another post” is held" in blog.cli("status").output


@pytest.mark.every_database
def test_withdrawing_cancels_and_publishing_again_restores(blog, relay):
    readers = blog.add_many(4)
    blog.publish()
    blog.tick(max_emails=1)
    blog.withdraw()
    blog.tick()
    assert [send.status for send in blog.sends()] == ["sent"] + ["cancelled"] * 3
    blog.call("unsubscribe", readers[3])
    blog.publish()
    blog.tick()
    assert relay.copies == dict.fromkeys(readers[:3], 1)


def test_a_post_that_returns_too_late_is_not_restored(blog, relay, time):
    blog.add_many(2)
    first = time()
    blog.publish()
    blog.tick(max_emails=1)
    blog.withdraw()
    time.advance(days=8)
    blog.publish(published_at=first)
    assert subjects(blog, relay) == ["Post 1"]


def test_the_hold_gives_time_to_undo(make_blog, relay, time):
    blog = make_blog(hold_minutes=10)
    blog.add()
    blog.publish(1)
    blog.publish(2)
    time.advance(minutes=9)
    assert subjects(blog, relay) == []
    blog.withdraw(1)
    time.advance(minutes=1)
    assert subjects(blog, relay) == ["Post 2"]


@pytest.mark.every_database
def test_a_change_of_cadence_in_the_middle_of_a_fan_out_loses_nothing(
    blog, relay, time, monkeypatch
):
    monkeypatch.setattr(release, "STEP", 2)
    readers = blog.add_many(5)
    to_each = blog.add("digest@example.com", cadence="daily")
    blog.publish()
    with blog.app.app_context():
        release.release_next()
        release.fan_out_next()
    time.advance(seconds=1)
    assert len(blog.sends()) == 2
    blog.call("update", readers[4], cadence="daily")
    blog.call("update", to_each, cadence="each")
    blog.add("late@example.com")
    blog.run(time, every=720, days=2)
    assert relay.copies == dict.fromkeys([*readers, to_each], 1)


@pytest.mark.every_database
def test_only_those_who_were_confirmed_when_it_came_due_get_a_post(blog, relay, time, tmp_path):
    early = blog.add("early@example.com")
    blog.publish(published_at=time() + timedelta(hours=1))
    time.advance(minutes=30)
    in_time = blog.add("in-time@example.com", cadence="daily")
    time.advance(minutes=31)
    (tmp_path / "list.csv").write_text("email,status\nimported@example.com,subscribed\n")
    assert blog.cli("import", tmp_path / "list.csv").exit_code == 0
    blog.add("late@example.com")
    time.advance(minutes=1)
    blog.publish(published_at=time() - timedelta(minutes=2), excerpt="A correction")
    blog.run(time, every=24 * 60, days=1)
    assert relay.copies == {early: 1, in_time: 1}


@pytest.mark.every_database
@pytest.mark.parametrize(("minutes", "copies"), [(0, 1), (60, 1), (61, 0)])
def test_a_topic_that_is_added_within_an_hour_reaches_its_followers(
    blog, relay, time, minutes, copies
):
    blog.add("all@example.com")
    blog.add("each@example.com", topics=["kiln"])
    blog.add("daily@example.com", topics=["kiln"], cadence="daily")
    published_at = time()
    blog.publish()
    blog.tick()
    time.advance(minutes=minutes, seconds=0.001 * (minutes == 0))
    blog.add("late@example.com", topics=["kiln"])
    for topics in (["kiln"], ["kiln", "atlas"]):
        blog.publish(topics=topics, published_at=published_at)
        blog.tick()
    blog.run(time, every=24 * 60, days=1)
    names = ("all", "each", "daily", "late")
    assert [relay.copies[f"{name}@example.com"] for name in names] == [1, copies, copies, 0]


def test_a_count_is_of_those_who_would_be_mailed(blog, relay, time):
    blog.add("each@example.com", topics=["kiln"])
    blog.add("other@example.com", topics=["atlas"])
    blog.add("quiet@example.com", topics=["kiln"], cadence="none")
    blog.add("also-quiet@example.com", cadence="none")
    blog.publish(topics=["kiln"])
    blog.tick()
    assert (blog.call("count", "kiln"), len(relay.mail), blog.call("count")) == (1, 1, 4)


def test_a_bare_date_keeps_its_day(make_blog, relay, time):
    blog = make_blog(timezone="America/Los_Angeles")
    blog.add()
    blog.publish(published_at=date(2030, 1, 9))
    blog.tick()
    assert "January 9, 2030" in relay.mail[0].text


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"id": None}, "Post.id"),
        ({"published_at": None}, "published_at"),
        ({"published_at": "2030-01-01"}, "published_at"),
        ({"title": " "}, "Post.title"),
        ({"url": "javascript:alert(1)"}, "Post.url"),
        ({"accent": "red;x"}, "Post.accent"),
        ({"topics": "atlas"}, "list of keys"),
        ({"html": "x" * 2_000_001}, "2,000,000 bytes"),
    ],
)
def test_a_bad_post_is_refused_by_name(blog, time, fields, named):
    fields = {"id": 1, "title": "T", "url": "/t", "published_at": time(), **fields}
    with blog.app.app_context(), pytest.raises(InvalidInput, match=named):
        on_published.send(blog.app, post=Post(**fields))


def test_a_post_from_before_the_installation_is_held_without_a_banner(blog, owner, relay, time):
    blog.add()
    archived = time() - timedelta(days=3)
    blog.publish(1, published_at=archived)
    blog.publish(2, published_at=time() - timedelta(hours=23))
    blog.publish(3, published_at=time() - timedelta(days=300))
    blog.publish(1, published_at=archived, title="A typo was fixed")
    assert subjects(blog, relay) == ["Post 2"]
    assert "is held" not in blog.cli("status").output + owner.get().text
    assert "before flask-subscribe was installed" in owner.get("/mailings?held=1").text
    owner.post("/mailings/1", action="send")
    assert subjects(blog, relay) == ["Post 2", "A typo was fixed"]
