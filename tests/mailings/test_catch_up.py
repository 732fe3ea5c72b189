"""A list that outgrows its budget: waiting posts merge, and everybody gets a turn."""

import re
from collections import Counter
from itertools import chain

import pytest
import sqlalchemy as sa
from support.relay import DROP

from flask_subscribe.mailings import digests
from flask_subscribe.store.tables import mailings, sends

READER = "reader@example.com"


def posts_in(mail):
    return sorted({int(number) for number in re.findall(r"/posts/(\d+)", mail.text)})


def received(relay, reader=READER):
    return [posts_in(mail) for mail in relay.to(reader)]


def publish_while_paused(blog, time, *numbers, hours=25):
    blog.cli("pause")
    for number in numbers:
        blog.publish(number)
        blog.tick()
        time.advance(hours=hours)


def resume(blog):
    blog.cli("resume")
    blog.tick()


def mailing_id(blog, post):
    return blog.sql("SELECT id FROM subscribe_mailings WHERE reference = :post", post=str(post))[
        0
    ].id


def test_five_posts_a_day_reach_everybody_once(make_blog, relay, time):
    blog = make_blog(budget="1000/minute; 12/day")  # for 10 of 40 readers a day
    readers = blog.add_many(38)
    weekly = blog.add("weekly@example.com", cadence="weekly")
    for number in range(70):
        if number == 30:
            newcomer = blog.add("new@example.com")
        blog.publish(number)
        blog.tick()
        time.advance(hours=4.8)
        waiting = Counter(send.recipient for send in blog.sends(status="queued"))
        assert max(waiting.values()) <= 7
    assert all(relay.to(reader) for reader in [*readers, weekly, newcomer])
    assert "merged into one digest" in blog.cli("status").output

    blog.run(time, every=361, days=8)
    assert blog.sends(status="queued") == []
    for reader in readers:
        assert sorted(chain(*received(relay, reader))) == list(range(70))
    assert sorted(chain(*received(relay, newcomer))) == list(range(30, 70))
    assert "merged" not in blog.cli("status").output


@pytest.mark.every_database
def test_posts_merge_once_one_has_waited_over_a_day(blog, relay, time, owner):
    blog.add()
    publish_while_paused(blog, time, 1, 2, hours=12)
    publish_while_paused(blog, time, 3, hours=1)
    assert len(blog.sends(status="queued")) == 3
    publish_while_paused(blog, time, 4, 5, hours=1)
    assert len(blog.sends(status="queued")) == 1
    assert "merged into one digest" in owner.get("").text
    merged = blog.call("get_mailing", 2)
    assert (merged.status, merged.merged, merged.waiting) == ("sending", 1, 1)
    resume(blog)
    assert blog.call("get_mailing", 2).status == "finished"
    assert received(relay) == [[1, 2, 3, 4, 5]]
    assert relay.mail[0].subject == "Your digest from Example: 5 new posts"


def test_a_post_that_arrived_between_two_waiting_ones_is_not_repeated(blog, relay, time):
    blog.add()
    publish_while_paused(blog, time, 1, 2, hours=1)
    blog.call("pause", 1)
    resume(blog)
    blog.call("resume", 1)
    time.advance(days=1)
    publish_while_paused(blog, time, 3)
    resume(blog)
    assert received(relay) == [[2], [1, 3]]


def test_a_paused_post_stays_out_and_a_withdrawn_one_drops_out(blog, relay, time, owner):
    blog.add()
    publish_while_paused(blog, time, 1)
    owner.post(f"/mailings/{mailing_id(blog, 1)}", action="pause")
    publish_while_paused(blog, time, 2, 3, 4)
    blog.withdraw(3)
    resume(blog)
    assert received(relay) == [[2, 4]]


def test_a_post_that_may_have_arrived_is_repeated_only_as_it_was(blog, relay, time):
    blog.add()
    relay.refuse("silent", DROP)
    blog.publish(1)
    blog.tick()
    relay.mend()
    publish_while_paused(blog, time, 2, 3)
    resume(blog)
    blog.run(time, every=5, minutes=5)
    assert sorted(received(relay)) == [[1], [1], [2, 3]]


def test_cancelling_a_run_costs_no_later_post(blog, relay, time, owner):
    blog.add()
    publish_while_paused(blog, time, 1)
    publish_while_paused(blog, time, 2, hours=1)
    owner.post(f"/mailings/{mailing_id(blog, 'catch-up:2030-01-10')}", action="cancel")
    publish_while_paused(blog, time, 3, hours=1)
    resume(blog)
    assert received(relay) == [[3]]


def test_cancelling_a_run_keeps_the_posts_that_were_added_to_it_later(blog, relay, time, owner):
    blog.add()
    publish_while_paused(blog, time, 1)
    publish_while_paused(blog, time, 2, 3, 4, hours=1)
    owner.post(f"/mailings/{mailing_id(blog, 'catch-up:2030-01-10')}", action="cancel")
    resume(blog)
    assert received(relay) == [[3, 4]]


def test_a_reader_who_leaves_gets_no_merged_digest(blog, relay, time):
    blog.add()
    publish_while_paused(blog, time, 1, 2)
    blog.call("unsubscribe", READER)
    resume(blog)
    assert relay.mail == []


@pytest.mark.every_database
def test_a_ticks_statements_do_not_grow_with_the_waiting_mailings(make_blog, relay, time):
    blog = make_blog(budget="20/hour")
    blog.add_many(2)
    now = {"created_at": time(), "due_at": time()}
    counts, statements = [], []
    with blog.app.app_context():
        sa.event.listen(blog.db.engine, "before_execute", lambda *_: statements.append(1))
    for first, last in ((1, 20), (21, 2000)):
        ids = range(first, last + 1)
        post = {"kind": "post", "status": "released", "title": "A", "url": "/", "topics": ()}
        post |= {"published_at": time(), **now}
        send = {"kind": "post", "lane": 3, "recipient": READER, "subscriber_id": 1, **now}
        with blog.transaction():
            rows = [{"id": n, "released_at": time(), "reference": str(n), **post} for n in ids]
            blog.db.session.execute(mailings.insert(), rows)
            blog.db.session.execute(sends.insert(), [{"mailing_id": n, **send} for n in ids])
        time.advance(minutes=4)
        statements.clear()
        assert blog.tick().counts == {"sent": 1}
        counts.append(len(statements))
    assert counts[1] <= counts[0] + 10


def test_a_long_backlog_loses_no_post_and_is_not_clipped(blog, relay, time, monkeypatch):
    monkeypatch.setattr(digests, "ROOM", 14_000)
    blog.add()
    blog.cli("pause")
    for number in range(110):
        blog.publish(number, image="/cover.png", excerpt="A long excerpt. " * 20)
    blog.tick()
    for number in (110, 111):
        time.advance(hours=25)
        publish_while_paused(blog, time, number, hours=0)
    resume(blog)
    assert sorted(map(len, received(relay))) == [8, 52, 52]
    assert sorted(chain(*received(relay))) == list(range(112))
    assert all(len(mail.html) < 100_000 for mail in relay.mail)


def test_a_new_post_does_not_inherit_used_attempts(blog, relay, time):
    blog.add()
    publish_while_paused(blog, time, 1, 2)
    relay.refuse("rcpt", "452 4.2.2 Mailbox full")
    resume(blog)
    blog.publish(3)
    blog.tick()
    assert [send.attempts for send in blog.sends(status="queued")] == [1, 1]
