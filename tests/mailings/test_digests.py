"""Digests: their hour, their contents, and changes of cadence. The clock starts on a Wednesday."""

import re
from datetime import timedelta

import pytest

READER = "reader@example.com"


def contents(relay, email=READER):
    return [sorted(map(int, set(re.findall(r"/posts/(\d+)", m.text)))) for m in relay.to(email)]


def at(blog, time, text):
    time.set(text)
    blog.tick()


@pytest.mark.parametrize(
    ("cadence", "zone", "due", "subject"),
    [
        ("daily", None, "2030-01-10 07:00", "Your daily digest from Example: 1 new post"),
        (
            "weekly",
            "Asia/Kolkata",
            "2030-01-14 02:30",
            "Your weekly digest from Example: 1 new post",
        ),
        (
            "monthly",
            "America/New_York",
            "2030-02-01 13:00",
            "Your monthly digest from Example: 1 new post",
        ),
    ],
)
def test_a_digest_comes_at_eight_in_the_readers_zone(
    make_blog, relay, time, cadence, zone, due, subject
):
    blog = make_blog(timezone="Europe/Madrid")
    blog.add(cadence=cadence, timezone=zone)
    blog.publish()
    time.set(due)
    time.advance(seconds=-1)
    blog.tick()
    assert relay.mail == []
    at(blog, time, due)
    assert [mail.subject for mail in relay.mail] == [subject]
    assert subject in relay.mail[0].html


def test_a_digest_shows_twenty_posts_and_gives_each_further_one_a_line(make_blog, relay, time):
    blog = make_blog(archive_url="/archive")
    blog.add(cadence="daily", topics=["atlas"])
    blog.publish(99, topics=["kiln"])
    for number in range(23):
        time.advance(minutes=1)
        fields = {
            "author": "Sample Author",
            "image": f"/{number}.png",
            "html": "<p>First words.</p>",
        }
        blog.publish(number, topics=["atlas"], **fields)
    at(blog, time, "2030-01-10 08:00")
    (mail,) = relay.mail
    assert (mail.subject, contents(relay)) == (
        "Your daily digest from Example: 23 new posts",
        [list(range(23))],
    )
    assert "Post 2: https://blog.example/posts/2\n" in mail.text
    assert (mail.html.count("Read the post"), mail.html.count(">Post 2</a>")) == (20, 1)
    for expected in (
        "https://blog.example/22.png",
        "Sample Author",
        "January 9, 2030",
        "First words.",
    ):
        assert expected in mail.html
    assert len(mail.data) < 60_000


@pytest.mark.parametrize("title", ["A sample title " * 100, "見本の題名" * 30])
def test_posts_that_do_not_fit_stay_owed(make_blog, relay, time, title):
    blog = make_blog(archive_url="/archive", utm=True)
    blog.add(cadence="daily")
    for number in range(60):
        blog.publish(number, title=f"{number} {title}")
    at(blog, time, "2030-01-10 08:00")
    (first,) = contents(relay)
    assert first == list(range(len(first)))
    assert f"See {60 - len(first)} more: https://blog.example/archive" in relay.mail[0].text
    assert blog.call("get_mailing", 59).waiting == 1
    blog.run(time, every=24 * 60, days=5)
    assert [post for digest in contents(relay) for post in digest] == list(range(60))
    html_parts = [mail.data[mail.data.index(b"text/html") :] for mail in relay.mail]
    assert max(map(len, html_parts)) < 102_000


def test_a_hosts_own_loop_over_the_posts_names_them_all(blog, relay, time):
    blog.template(
        "subscribe/email/digest.mjml",
        '{% extends "subscribe/email/layout.mjml" %}{% block content %}<mj-text>'
        "{% for post in posts %}<p>{{ post.url }}</p>{% endfor %}{{ more }} more</mj-text>"
        "{% endblock %}",
    )
    blog.add(cadence="daily")
    for number in range(21):
        blog.publish(number)
    at(blog, time, "2030-01-10 08:00")
    assert (relay.mail[0].html.count("/posts/"), "0 more" in relay.mail[0].html) == (21, True)


@pytest.mark.parametrize("change", ["nothing published", "withdrawn", "left"])
def test_no_posts_no_email(blog, relay, time, change):
    blog.add(cadence="daily")
    if change != "nothing published":
        blog.publish()
    blog.cli("pause")
    at(blog, time, "2030-01-10 08:00")
    assert len(blog.sends(kind="digest")) == (change != "nothing published")
    blog.withdraw() if change == "withdrawn" else blog.call("unsubscribe", READER)
    blog.cli("resume")
    blog.run(time, every=720, days=2)
    assert (relay.mail, blog.sends(status="queued")) == ([], [])


@pytest.mark.every_database
def test_periods_missed_in_an_outage_merge(blog, relay, time):
    blog.add(cadence="daily")
    relay.refuse("connect", "554 Down")
    for number in (1, 2):
        blog.publish(number)
        blog.run(time, every=720, days=2)
    blog.publish(3)
    time.advance(days=3)
    relay.mend()
    blog.run(time, every=720, days=1)
    assert contents(relay) == [[1, 2, 3]]


def test_a_digest_that_may_have_arrived_is_not_added_to(blog, relay, time):
    blog.add(cadence="daily")
    blog.publish(1)
    relay.refuse("silent", "drop")
    at(blog, time, "2030-01-10 08:00")
    relay.mend()
    blog.publish(2)
    at(blog, time, "2030-01-11 08:00")
    ids = [mail.message["Message-ID"] for mail in relay.mail]
    assert (sorted(contents(relay)), len(set(ids))) == ([[1], [1], [2]], 2)


@pytest.mark.parametrize("night", ["2030-03-30", "2030-10-26"])
def test_one_digest_a_day_through_a_clock_change(make_blog, relay, time, night):
    time.set(f"{night} 12:00")
    blog = make_blog(timezone="Europe/Madrid", digest_hour=2)
    blog.add(cadence="daily")
    time.set(f"{night} 22:00")
    for number in range(12):
        blog.publish(number)
        blog.tick()
        time.advance(minutes=30)
    assert len(relay.mail) == 1


def test_a_clock_set_back_repeats_nothing(blog, relay, time):
    blog.add(cadence="daily")
    blog.publish(1)
    at(blog, time, "2030-01-10 08:00")
    at(blog, time, "2030-01-10 07:00")
    blog.publish(2)
    at(blog, time, "2030-01-10 08:30")
    at(blog, time, "2030-01-11 08:00")
    assert contents(relay) == [[1], [2]]


@pytest.mark.every_database
def test_a_new_day_and_hour_apply_without_a_restart_and_once_a_week(blog, relay, time):
    blog.add(cadence="weekly")
    blog.publish(1)
    blog.tick()
    blog.app.config.update(SUBSCRIBE_DIGEST_WEEKDAY="thursday", SUBSCRIBE_DIGEST_HOUR=18)
    at(blog, time, "2030-01-10 17:00")
    assert relay.mail == []
    at(blog, time, "2030-01-10 18:00")
    blog.publish(2)
    blog.app.config.update(SUBSCRIBE_DIGEST_WEEKDAY="saturday")
    at(blog, time, "2030-01-12 18:00")
    assert contents(relay) == [[1]]
    at(blog, time, "2030-01-19 18:00")
    assert contents(relay) == [[1], [2]]


def test_a_short_month_has_its_digest_on_its_last_day(make_blog, relay, time):
    time.set("2030-02-02 12:00")
    blog = make_blog(digest_monthday=31)
    blog.add(cadence="monthly")
    blog.publish()
    at(blog, time, "2030-02-28 08:00")
    assert contents(relay) == [[1]]


def test_a_backdated_post_is_not_skipped(blog, relay, time):
    time.set("2030-01-19 12:00")
    blog.add(cadence="daily")
    blog.publish(1)
    at(blog, time, "2030-01-20 08:00")
    blog.publish(2, published_at=time() - timedelta(days=5))
    at(blog, time, "2030-01-21 08:00")
    assert contents(relay) == [[1], [2]]


@pytest.mark.every_database
def test_changes_of_cadence_repeat_and_skip_nothing(blog, relay, time):
    blog.add()
    steps = ["weekly", "monthly", "each", "none", "daily", "daily"]
    for number, cadence in enumerate(steps, 1):
        blog.publish(number)
        blog.tick()
        blog.call("update", READER, cadence=cadence)
        blog.tick()
    blog.run(time, every=1440, days=3)
    assert contents(relay) == [[1], [2, 3], [4], [6]]
    assert relay.mail[1].subject == "Your digest from Example: 2 new posts"


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_a_tick_does_not_wait_for_a_reader_whom_the_host_holds(blog, relay, time):
    blog.add(cadence="daily")
    blog.add("other@example.com", cadence="daily")
    blog.publish()
    blog.tick()
    time.advance(days=1)
    with blog.transaction():
        blog.subscribe.unsubscribe(READER)
        blog.tick()
        blog.subscribe.add("new-address@example.com", confirmed=True)
    assert relay.copies == {"other@example.com": 1}


def test_the_welcome_email_lists_recent_posts_in_the_readers_topics(make_blog, relay, time):
    blog = make_blog(welcome=True)
    for number in range(8):
        time.advance(minutes=1)
        blog.publish(number, topics=["atlas" if number != 6 else "kiln"])
    blog.submit(topics=["atlas"])
    blog.tick()
    for _ in range(2):
        blog.press(relay.mail[0].link("/confirm/"))
    blog.tick()
    assert (relay.mail[1].subject, contents(relay)[1:]) == ("Welcome to Example", [[2, 3, 4, 5, 7]])


@pytest.mark.every_database
@pytest.mark.parametrize("first_run", ["paused", "waiting for the relay"])
def test_cancelling_a_run_drops_only_its_own_posts(blog, owner, relay, time, first_run):
    readers = [blog.add(f"reader{number}@example.com", cadence="daily") for number in range(3)]
    blog.publish(1)
    time.set("2030-01-10 08:00")
    blog.tick(max_emails=1)
    if first_run == "paused":
        owner.post("/mailings/2", action="pause")
    else:
        blog.cli("pause")
    for number in (2, 3, 4):
        blog.publish(number)
        blog.run(time, every=720, days=1)
    if first_run == "paused":
        assert contents(relay, readers[2]) == [[2], [3], [4]]
    owner.post("/mailings/2", action="cancel")
    blog.cli("resume")
    blog.run(time, every=720, days=1)
    received = [sorted(n for digest in contents(relay, each) for n in digest) for each in readers]
    assert received == [[1, 2, 3, 4], [2, 3, 4], [2, 3, 4]]


@pytest.mark.parametrize("action", ["pause", "cancel"])
def test_a_last_digest_does_not_join_a_stopped_run(blog, owner, relay, time, action):
    blog.add("first@example.com", cadence="daily")
    blog.add(cadence="daily")
    blog.publish(1)
    time.set("2030-01-10 08:00")
    blog.tick(max_emails=1)
    blog.cli("pause")
    blog.publish(2)
    blog.tick()
    owner.post("/mailings/2", action=action)
    blog.call("update", READER, cadence="each")
    blog.cli("resume")
    blog.tick()
    assert contents(relay) == [[2]]


@pytest.mark.every_database
def test_merging_two_readers_lets_no_digest_out_of_a_paused_run(blog, owner, relay, time):
    blog.add(cadence="daily", topics=["atlas"])
    mover = blog.add("mover@example.com", cadence="daily", topics=["kiln"])
    blog.publish(1, topics=["atlas"])
    blog.publish(2, topics=["kiln"])
    blog.cli("pause")
    blog.tick()
    at(blog, time, "2030-01-10 08:00")
    owner.post("/mailings/3", action="pause")
    blog.call("change_email", mover, READER)
    blog.cli("resume")
    blog.tick()
    assert contents(relay) == []
    owner.post("/mailings/3", action="resume")
    blog.run(time, every=720, days=2)
    assert sorted(post for digest in contents(relay) for post in digest) == [1, 2]
