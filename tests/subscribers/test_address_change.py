"""Moving a subscription to another address."""

import pytest

from flask_subscribe.store import session
from flask_subscribe.subscribers import address_change, lifecycle, links, privacy, rows
from flask_subscribe.subscribers.daily_limit import Asker

OLD, NEW = "reader@example.com", "new@example.org"


def do(blog, action, *arguments):
    with blog.app.app_context(), session.transaction():
        return action(*arguments)


def ask(blog, new=NEW):
    do(blog, address_change.request, OLD, new, Asker())
    return blog.sends(kind="change")[-1].confirmation_id


def posts_to(relay, address):
    return [mail.subject for mail in relay.to(address) if mail.subject.startswith("Post")]


@pytest.mark.every_database
def test_it_keeps_choices_and_what_is_owed_and_the_old_links_only_unsubscribe(blog, relay):
    blog.add(topics=["atlas"], name="Sample Reader")
    blog.publish(1, topics=["atlas"])
    blog.tick()
    blog.cli("pause")
    blog.publish(2, topics=["atlas"])
    blog.tick()
    request = ask(blog)
    assert blog.get(NEW) is None

    assert do(blog, address_change.confirm, OLD, request).email == NEW
    blog.cli("resume")
    blog.tick()
    moved = blog.get(NEW)
    assert (blog.get(OLD), moved.topics, moved.name) == (None, ["atlas"], "Sample Reader")
    assert (posts_to(relay, OLD), posts_to(relay, NEW)) == (["Post 1"], ["Post 2"])
    assert [(send.recipient, send.status) for send in blog.sends(kind="moved")] == [(OLD, "sent")]

    first = relay.to(OLD)[0]
    assert do(blog, links.read, first.link("/manage/").rpartition("/")[2], "preferences") is None
    assert blog.press(first.link("/unsubscribe/")).status_code == 200
    assert blog.get(NEW).status == "unsubscribed"


@pytest.mark.parametrize("who", [OLD, NEW])
def test_a_later_opt_out_of_either_address_voids_the_request(blog, who):
    blog.add()
    request = ask(blog)
    blog.call("unsubscribe", who)
    assert do(blog, address_change.confirm, OLD, request) is None
    assert blog.get(NEW) is None


def test_only_the_latest_request_stands_and_three_go_in_a_day(blog):
    blog.add()
    requests = [ask(blog, f"new{number}@example.org") for number in range(4)]
    assert len(blog.sends(kind="change")) == 3
    assert do(blog, address_change.confirm, OLD, requests[0]) is None


@pytest.mark.every_database
@pytest.mark.parametrize("known", [True, False])
def test_the_host_cannot_move_a_reader_to_an_address_that_opted_out(blog, known):
    blog.add()
    if known:
        blog.add(NEW)
    blog.call("unsubscribe", NEW)
    assert blog.call("change_email", OLD, NEW) is None
    assert blog.get(OLD).status == "confirmed"


def test_moving_onto_another_subscription_repeats_no_post(make_blog, relay):
    blog = make_blog(connections=1)  # on two, the posts may arrive in either order
    blog.add(topics=["atlas"])
    blog.add(NEW)
    blog.publish(1, topics=["atlas"])
    blog.tick(max_emails=1)
    assert blog.call("change_email", OLD, NEW).topics == []  # which is everything
    blog.publish(2, topics=["atlas"])
    blog.tick()
    assert (posts_to(relay, NEW), blog.call("count")) == (["Post 1", "Post 2"], 1)


def test_a_reader_who_left_stays_gone_and_one_who_bounced_is_back(blog):
    blog.add()
    blog.call("unsubscribe", OLD)
    assert blog.call("change_email", OLD, NEW).status == "unsubscribed"
    assert blog.call("add", OLD, confirmed=True) is None

    typo = blog.add("reader@exmaple.com")
    do(blog, lifecycle.suppress, typo, "bounce", "550 No such domain")
    assert blog.call("change_email", typo, "right@example.com").status == "confirmed"


def test_a_claimed_post_does_not_go_to_the_old_address(make_blog, relay, time):
    blog = make_blog(connections=1)
    first, *_, last = blog.add_many(4)

    def meanwhile(stage, address):
        if (stage, address) == ("end", first):
            blog.call("change_email", last, NEW)

    relay.rule = meanwhile
    blog.publish()
    blog.run(time, every=1, minutes=1)
    assert (posts_to(relay, last), posts_to(relay, NEW)) == ([], ["Post 1"])


def test_erasing_the_new_address_leaves_no_trace_of_it(blog):
    blog.add()
    ask(blog)
    blog.call("erase", NEW)
    assert blog.sends() == blog.sql("SELECT * FROM subscribe_confirmations") == []


@pytest.mark.every_database
def test_what_went_to_the_old_address_stays_its_own(blog, relay):
    blog.add()
    blog.publish()
    blog.tick()
    blog.call("change_email", OLD, NEW)
    assert [send.recipient for send in blog.sends()] == [OLD, OLD]

    blog.tick()
    blog.submit(OLD)
    blog.tick()
    blog.press(relay.to(OLD)[-1].link("/confirm/"))
    blog.press(relay.mail[0].link("/unsubscribe/"))
    assert (blog.get(OLD).status, blog.get(NEW).status) == ("unsubscribed", "confirmed")

    blog.call("erase", OLD)
    assert blog.sends(recipient=OLD) == []


def test_a_bounce_of_the_old_address_does_not_end_the_request(blog):
    blog.add()
    request = ask(blog)
    do(blog, lifecycle.suppress, OLD, "bounce", "550 No such user")
    assert do(blog, address_change.confirm, OLD, request).status == "confirmed"


def test_the_download_does_not_tell_whether_the_new_address_was_mailed(blog):
    blog.add()
    do(blog, lifecycle.suppress, "complainer@example.org", "complaint", "")
    for new in ("complainer@example.org", NEW):
        do(blog, address_change.request, OLD, new, Asker())
    data = do(blog, lambda: privacy.personal_data(rows.find(OLD)))
    assert (len(data["requests"]), data["emails"]) == (2, [])
