"""A mailing's totals: what they count, and that nothing rewrites them."""

import json

import pytest
import sqlalchemy as sa

pytestmark = pytest.mark.every_database
DEAD = "550 5.1.1 No such user"


@pytest.fixture
def blog(make_blog, time):
    return make_blog(webhook_secrets={"brevo": "secret"}, keep_sends_days=1)


def report(blog, event, email, **fields):
    body = json.dumps({"event": event, "email": email, **fields})
    headers = {"Authorization": "Bearer secret"}
    assert blog.client.post("/subscribe/hooks/brevo", data=body, headers=headers).status_code == 200


def figures(blog, post):
    found = blog.call("get_mailing", post)
    return found.total, found.sent, found.bounced, found.complained, found.unsubscribed


def test_each_event_counts_once_for_its_own_mailing_and_is_kept(blog, relay, time):
    readers = blog.add_many(8)
    relay.refuse("rcpt", DEAD, only=readers[:1])
    for post in (1, 2):
        blog.publish(post)
        blog.tick()
        time.advance(minutes=1)
    first = {reader: relay.to(reader)[0] for reader in readers[1:]}
    quoting = {"message-id": first[readers[1]].message["Message-ID"]}
    quoting_the_second = {"message-id": relay.to(readers[3])[1].message["Message-ID"]}
    for _ in range(2):
        report(blog, "hard_bounce", readers[1], **quoting)
        report(blog, "hard_bounce", readers[2])  # which quotes nothing, so it counts for neither
        report(blog, "spam", readers[3], **quoting_the_second)
        blog.press(first[readers[4]].link("/unsubscribe/"))
    blog.press(first[readers[5]].link("/manage/"), action="unsubscribe")
    blog.press(first[readers[6]].link("/unsubscribe/"))
    blog.press(first[readers[6]].link("/unsubscribe/") + "/undo")
    expected = [(8, 7, 2, 0, 2), (7, 7, 0, 1, 0)]
    assert [figures(blog, 1), figures(blog, 2)] == expected

    blog.call("erase", readers[7])
    assert [figures(blog, 1), figures(blog, 2)] == expected
    blog.run(time, every=24 * 60, days=2)
    assert blog.sends() == []
    assert [figures(blog, 1), figures(blog, 2)] == expected


def test_erasing_and_retrying_in_the_middle_keep_them_right(blog, relay, owner, time):
    readers = blog.add_many(4)
    relay.refuse("rcpt", "552 5.2.2 Mailbox full", only=readers[:1])
    blog.publish()
    blog.tick(max_emails=1)
    blog.call("erase", readers[1])
    blog.call("erase", readers[3])
    blog.run(time, every=1, minutes=1)
    found = blog.call("get_mailing", 1)
    assert (found.total, found.sent, found.failed) == (4, 2, 1)
    relay.mend()
    owner.post("/mailings/1", action="retry")
    assert blog.call("get_mailing", 1).waiting == 1
    blog.tick()
    found = blog.call("get_mailing", 1)
    assert (found.total, found.sent, found.failed) == (4, 3, 0)


def test_the_list_of_finished_mailings_reads_no_send(blog, owner):
    blog.add_many(3)
    blog.publish()
    blog.tick()
    statements = []
    with blog.app.app_context():
        sa.event.listen(blog.db.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    assert "3 of 3 sent" in owner.get("/mailings").text
    assert [each for each in statements if "subscribe_sends" in each] == []


def test_each_late_bounce_counts_and_sending_again_takes_it_back(blog, relay, owner):
    reader = blog.add()
    for post in (1, 2):
        blog.publish(post)
        blog.tick()
    for mail in relay.mail:
        report(blog, "hard_bounce", reader, **{"message-id": mail.message["Message-ID"]})
    assert figures(blog, 1) == figures(blog, 2) == (1, 1, 1, 0, 0)
    owner.post("/subscribers/1", action="lift")
    owner.post("/mailings/2", action="resend", send=2)
    blog.tick()
    assert (figures(blog, 2), len(relay.mail)) == ((1, 1, 0, 0, 0), 3)


def test_digest_readers_count_in_a_posts_results(blog, relay, time, owner):
    def results():
        found = blog.call("get_mailing", 1)
        return found.status, found.total, found.sent, found.failed, found.waiting

    blog.add("each@example.com")
    readers = [blog.add(f"daily{number}@example.com", cadence="daily") for number in range(3)]
    blog.add("weekly@example.com", cadence="weekly")
    blog.publish()
    blog.tick()
    assert results() == ("sending", 5, 1, 0, 4)
    assert "For 4 readers it waits for a digest" in blog.call("get_mailing", 1).waits_for
    relay.refuse("rcpt", "552 5.2.2 Mailbox full", only=readers[:1])
    time.advance(days=1)
    blog.run(time, every=1, minutes=1)
    assert results() == ("sending", 5, 3, 1, 1)
    relay.mend()
    assert "Mailbox full" in owner.get("/mailings/1").text
    owner.post("/mailings/1", action="retry")
    blog.tick()
    quoting = {"message-id": relay.to(readers[1])[0].message["Message-ID"]}
    report(blog, "hard_bounce", readers[1], **quoting)
    assert (results(), figures(blog, 1)[2]) == (("sending", 5, 4, 0, 1), 1)
    blog.run(time, every=3 * 24 * 60, days=9)
    assert blog.sends() == []
    assert (results(), figures(blog, 1)[2]) == (("finished", 5, 5, 0, 0), 1)
