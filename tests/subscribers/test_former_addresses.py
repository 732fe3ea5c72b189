"""A reader's word follows them from an address that they moved from, and no list brings it back."""

import pytest
from support import lists
from support.links import link, link_to_last_request
from support.reports import REPORT

from flask_subscribe.store.tables import metadata

OLD, NEW, NEWER = "old@example.com", "new@example.org", "newer@example.net"
SECRET = "a secret for the tests"


@pytest.fixture
def blog(make_blog, time):
    blog = make_blog(webhook_secrets={"sendgrid": SECRET})
    blog.add(OLD)
    return blog


def move(blog, old=OLD, new=NEW):
    """On the manage page."""
    blog.press(link(blog, "manage", old), action="move", email=new)
    assert blog.press(link_to_last_request(blog, "confirm", old)).status_code == 303


def sign_up(blog, email):
    blog.submit(email)
    blog.press(link_to_last_request(blog, "confirm", email))


def webhook(blog, event, **details):
    events = [{"event": event, "email": OLD, **details}]
    answer = blog.client.post("/subscribe/hooks/sendgrid", json=events, auth=("", SECRET))
    assert answer.status_code == 200


def import_as(blog, status, emails=(OLD,), flags=()):
    text = "email,status\n" + "".join(f"{email},{status}\n" for email in emails)
    result = lists.run(blog, text, flags=flags)
    assert result.exit_code == 0, result.output
    return result.output


def import_old_list(blog, status="confirmed"):
    result = lists.run(blog, f"{OLD}\n", flags=["--status", status])
    assert result.exit_code == 0, result.output
    return result.output


def purge(blog, time):
    blog.tick()
    time.advance(days=31)
    blog.tick()


def state(blog, email):
    reader = blog.get(email)
    return reader and (reader.status, reader.reason)


CONFIRMED = ("confirmed", None)
WORDS = {
    "complaint": (lambda blog: webhook(blog, "spamreport"), ("suppressed", "complaint")),
    "provider": (lambda blog: webhook(blog, "unsubscribe"), ("unsubscribed", "provider")),
    "host": (lambda blog: blog.call("unsubscribe", OLD), ("unsubscribed", "host")),
    "command": (lambda blog: blog.cli("remove", OLD), ("unsubscribed", "admin")),
    "imported opt-out": (lambda blog: import_as(blog, "unsubscribed"), ("unsubscribed", "import")),
    "imported complaint": (lambda blog: import_as(blog, "complained"), ("suppressed", "complaint")),
    "imported block": (lambda blog: import_as(blog, "blocklisted"), ("suppressed", "blocked")),
}
BOUNCES = {
    "webhook": lambda blog: webhook(blog, "bounce", type="bounce"),
    "import": lambda blog: import_as(blog, "bounced"),
}


@pytest.mark.parametrize("word", WORDS)
def test_a_word_for_the_old_address_stops_the_reader_and_the_notice(blog, relay, word):
    say, stopped = WORDS[word]
    move(blog)
    say(blog)
    blog.publish()
    blog.tick()
    assert (state(blog, NEW), blog.get(OLD), relay.mail) == (stopped, None, [])


@pytest.mark.every_database
@pytest.mark.parametrize("word", ["complaint", "imported opt-out"])
def test_it_follows_through_moves_and_merges(blog, word):
    say, stopped = WORDS[word]
    bystander, last = blog.add("bystander@example.com"), "last@example.com"
    move(blog)
    blog.add(NEWER)
    move(blog, NEW, NEWER)
    sign_up(blog, NEW)
    blog.call("change_email", NEWER, last)
    say(blog)
    assert [state(blog, email) for email in (last, NEW, bystander)] == [stopped, *[CONFIRMED] * 2]


@pytest.mark.parametrize(
    ("kind", "fields", "verdict", "expected"),
    [
        ("feedback-report", "Feedback-Type: abuse", "complaint", ("suppressed", "complaint")),
        (
            "delivery-status",
            f"Final-Recipient: rfc822; {OLD}\nAction: failed\nStatus: 5.1.1",
            "dead",
            CONFIRMED,
        ),
    ],
)
@pytest.mark.parametrize("merges", [False, True])
def test_a_late_report_by_email(blog, relay, merges, kind, fields, verdict, expected):
    if merges:
        blog.add(NEW)
    blog.publish()
    blog.tick()
    move(blog)
    message_id = relay.to(OLD)[0].message["Message-ID"]
    report = REPORT.format(kind=kind, fields=fields, to=OLD, message_id=message_id, prose="")
    assert blog.cli("bounces", input=report).output == f"-\t{OLD}\t{verdict}\n"
    assert state(blog, NEW) == expected


@pytest.mark.every_database
@pytest.mark.parametrize(("erased", "left"), [(OLD, [NEW]), (NEW, [])])
def test_what_a_merged_subscription_was_sent_is_shown_and_erased(blog, erased, left):
    blog.add(NEW)
    blog.publish()
    blog.tick()
    move(blog)
    blog.tick()
    assert blog.cli("show", NEW).output.count("Post 1") == 2
    blog.call("erase", erased)
    assert [send.recipient for send in blog.sends()] == left


def test_erasing_a_later_owner_of_the_old_address_spares_the_readers_mail(blog):
    move(blog)
    blog.publish()
    blog.tick()
    sign_up(blog, OLD)
    blog.call("erase", OLD)
    assert [send.recipient for send in blog.sends(kind="post")] == [NEW]


@pytest.mark.parametrize("way", BOUNCES)
def test_a_bounce_stops_only_the_notice_and_a_later_word_still_follows(blog, relay, way):
    move(blog)
    assert "subscribed here" not in (BOUNCES[way](blog) or "")
    blog.publish()
    blog.tick()
    assert (len(relay.to(OLD)), len(relay.to(NEW))) == (0, 1)
    blog.call("unsubscribe", OLD)
    assert state(blog, NEW) == ("unsubscribed", "host")


@pytest.mark.parametrize("status", ["confirmed", "pending"])
@pytest.mark.parametrize("since", ["nothing", "unsubscribe", "erase", "purge"])
def test_no_import_and_no_vouching_brings_it_back(blog, time, status, since):
    move(blog)
    if since != "nothing":
        blog.call("erase" if since == "erase" else "unsubscribe", NEW)
    if since == "purge":
        purge(blog, time)
        assert blog.get(NEW) is None
    assert "former address" in import_old_list(blog, status)
    assert blog.call("add", OLD, confirmed=True) is None
    assert blog.get(OLD) is None


def test_an_admin_is_told_why_it_cannot_be_added(blog, owner):
    move(blog)
    assert "moved away" in blog.cli("add", OLD, "--confirmed").output
    assert "moved away" in owner.post("/subscribers/new", email=OLD, consent="on").text
    assert blog.get(OLD) is None


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_an_import_counts_a_reader_once_whichever_addresses_name_them(blog, flags):
    move(blog)
    move(blog, NEW, NEWER)
    assert "1 of the 1 subscribed here" in import_as(blog, "unsubscribed", [OLD], ["--dry-run"])
    assert state(blog, NEWER) == CONFIRMED
    output = import_as(blog, "unsubscribed", [OLD, NEW, NEWER], flags)
    assert "1 of the 1 subscribed here" in output


def test_a_complaint_follows_a_reader_who_was_purged(blog, relay, time):
    move(blog)
    blog.call("unsubscribe", NEW)
    purge(blog, time)
    webhook(blog, "spamreport")
    blog.submit(NEW)
    blog.tick()
    assert (blog.get(NEW), relay.mail) == (None, [])


def test_a_word_follows_a_reader_who_was_erased_and_came_back(blog):
    move(blog)
    blog.call("erase", NEW)
    sign_up(blog, NEW)
    webhook(blog, "unsubscribe")
    assert state(blog, NEW) == ("unsubscribed", "provider")


@pytest.mark.parametrize("then", ["stays", "is erased", "moves", "moves and is erased"])
def test_whoever_confirms_at_the_old_address_is_a_subscriber_of_their_own(blog, then):
    move(blog)
    sign_up(blog, OLD)
    if "moves" in then:
        move(blog, OLD, NEWER)
    if "erased" in then:
        blog.call("erase", NEWER if "moves" in then else OLD)
    webhook(blog, "spamreport")
    blog.call("unsubscribe", NEWER)
    assert state(blog, NEW) == CONFIRMED
    if "erased" not in then:
        assert state(blog, NEWER if "moves" in then else OLD) == ("suppressed", "complaint")


def test_the_old_address_can_also_come_back_on_its_manage_page(blog):
    move(blog)
    blog.submit(OLD)
    blog.press(link(blog, "manage", OLD), action="resubscribe")
    assert state(blog, OLD) == CONFIRMED


@pytest.mark.parametrize("then", ["waits", "is purged", "bounces and is purged"])
def test_a_sign_up_that_nobody_confirmed_changes_nothing(blog, time, then):
    move(blog)
    blog.submit(OLD)
    if "bounces" in then:
        blog.tick()
        BOUNCES["webhook"](blog)
    if "purged" in then:
        purge(blog, time)
        assert blog.get(OLD) is None
    blog.call("add", OLD, confirmed=True)
    import_old_list(blog)
    assert state(blog, OLD) != CONFIRMED
    blog.call("unsubscribe", OLD)
    assert state(blog, NEW) == ("unsubscribed", "host")


@pytest.mark.parametrize("by_host", [True, False])
def test_moving_back_makes_the_other_address_the_former_one(blog, by_host):
    move(blog)
    if by_host:
        blog.call("change_email", NEW, OLD)
    else:
        move(blog, NEW, OLD)
    assert blog.call("add", OLD, confirmed=True).status == "confirmed"
    assert blog.call("add", NEW, confirmed=True) is None
    blog.call("unsubscribe", NEW)
    assert state(blog, OLD) == ("unsubscribed", "host")


def test_erasing_the_old_address_leaves_the_reader_and_only_a_hash(blog, time):
    move(blog)
    blog.call("erase", OLD)
    assert state(blog, NEW) == CONFIRMED
    import_as(blog, "complained")
    assert state(blog, NEW) == ("suppressed", "complaint")
    assert OLD not in str([blog.sql(table.select()) for table in metadata.sorted_tables])


@pytest.mark.parametrize("way", ["host", "old link"])
def test_the_notice_stays_unsent_if_the_reader_is_back_at_the_new_address(blog, relay, way):
    old_link = link(blog, "unsubscribe", OLD)
    move(blog)
    if way == "host":
        blog.call("unsubscribe", OLD)
    else:
        blog.press(old_link)
    sign_up(blog, NEW)
    blog.tick()
    assert (state(blog, NEW), relay.to(OLD)) == (CONFIRMED, [])


def test_the_notice_does_not_go_to_a_later_subscriber_who_opted_out(blog, relay):
    move(blog)
    sign_up(blog, OLD)
    blog.call("unsubscribe", OLD)
    blog.tick()
    assert (state(blog, NEW), relay.to(OLD)) == (CONFIRMED, [])


@pytest.mark.every_database
def test_an_opt_out_stops_a_notice_that_is_being_handed_over(blog, relay):
    def meanwhile(stage, address):
        if (stage, address) == ("rcpt", OLD):
            blog.call("unsubscribe", OLD)

    move(blog)
    relay.rule = meanwhile
    blog.tick()
    assert (state(blog, NEW), relay.to(OLD)) == (("unsubscribed", "host"), [])


def test_the_notice_still_goes_if_the_new_address_bounces(blog, relay):
    blog.call("change_email", OLD, NEW)
    webhook(blog, "bounce", type="bounce", email=NEW)
    blog.tick()
    assert (state(blog, NEW), len(relay.to(OLD))) == (("suppressed", "bounce"), 1)
