"""The one reminder to confirm."""

import pytest
from support.admin import Owner

from flask_subscribe.subscribers import lifecycle

READER = "reader@example.com"


@pytest.fixture
def blog(make_blog, time):
    return make_blog(reminder=True)


def after(blog, time, **span):
    time.advance(**span)
    blog.tick()


@pytest.mark.every_database
def test_it_comes_after_a_day_in_their_language_and_keeps_their_choices(blog, relay, time):
    blog.submit(language="es", topics="kiln", cadence="weekly")
    blog.submit("other@example.com")
    blog.tick()
    after(blog, time, hours=23)
    assert len(relay.mail) == 2
    after(blog, time, hours=1)
    reminder = relay.to(READER)[1]
    assert reminder.subject.startswith("Recordatorio")

    blog.press(reminder.link("/confirm/"))
    blog.press(relay.to("other@example.com")[0].link("/confirm/"))
    reader = blog.get(READER)
    assert (reader.status, reader.topics, reader.cadence) == ("confirmed", ["kiln"], "weekly")
    assert "2 got a reminder to confirm, and 1 confirmed by it" in Owner(blog).get().text


def test_there_is_one_however_often_they_ask_and_it_puts_off_no_deletion(blog, relay, time):
    for _ in range(2):
        blog.submit()
        after(blog, time, hours=0)
        after(blog, time, hours=20)
    assert len(relay.mail) == 2
    after(blog, time, hours=4)
    blog.submit("other@example.com")
    blog.run(time, every=24 * 60, days=2)
    blog.submit("other@example.com")
    blog.run(time, every=24 * 60, days=4)
    assert blog.get(READER) is None  # seven days after their second confirmation
    assert [mail.subject.startswith("Reminder") for mail in relay.to(READER)] == [0, 0, 1]
    assert [mail.subject.startswith("Reminder") for mail in relay.to("other@example.com")] == [
        0,
        1,
        0,
    ]


def bounce(blog, _relay):
    with blog.transaction():
        lifecycle.suppress(READER, "bounce", "No such user")


@pytest.mark.parametrize(
    "meanwhile",
    [
        bounce,
        lambda blog, _relay: blog.call("unsubscribe", READER),
        lambda blog, relay: blog.press(relay.mail[0].link("/confirm/")),
        lambda blog, _relay: blog.add(),
        lambda blog, _relay: blog.app.config.update(SUBSCRIBE_REMINDER=False),
    ],
)
def test_what_stops_it(blog, relay, time, meanwhile):
    blog.submit()
    blog.tick()
    meanwhile(blog, relay)
    after(blog, time, days=1)
    assert len(relay.mail) == 1


def test_none_after_an_earlier_opt_out_to_an_import_or_by_default(blog, relay, time, tmp_path):
    blog.call("erase", READER)
    blog.submit()
    (tmp_path / "list.csv").write_text("email\nimported@example.com\n")
    assert blog.cli("import", tmp_path / "list.csv", "--status", "pending").exit_code == 0
    del blog.app.config["SUBSCRIBE_REMINDER"]
    blog.submit("default@example.com")
    blog.app.config["SUBSCRIBE_REMINDER"] = True
    blog.tick()
    after(blog, time, days=1)
    assert list(relay.copies.values()) == [1, 1, 1]


def test_confirming_stops_one_that_is_queued(blog, relay, time):
    blog.submit()
    blog.tick()
    blog.cli("pause")
    after(blog, time, days=1)
    assert [send.lane for send in blog.sends(kind="reminder")] == [2]
    blog.press(relay.mail[0].link("/confirm/"))
    blog.cli("resume")
    blog.tick()
    assert len(relay.mail) == 1


def test_the_day_counts_from_when_the_confirmation_went(blog, relay, time):
    blog.submit()
    after(blog, time, hours=23)
    after(blog, time, hours=23)
    assert len(relay.mail) == 1
    after(blog, time, hours=1)
    assert len(relay.mail) == 2


def test_none_whose_link_would_be_dead(make_blog, relay, time):
    blog = make_blog(reminder=True, keep_pending_days=1)
    blog.submit()
    blog.tick()
    after(blog, time, days=1)
    assert len(relay.mail) == 1
