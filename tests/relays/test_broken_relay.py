"""A relay that takes mail for its own mailboxes, and calls everybody else unknown."""

from collections import Counter

import pytest

from flask_subscribe import on_suppressed

UNKNOWN = "550 5.1.1 Recipient address rejected: User unknown in local recipient table"


@pytest.fixture
def suppressed():
    emails = []
    with on_suppressed.connected_to(lambda app, email, reason: emails.append(email)):
        yield emails


def at_own_domains(count, name="far"):
    return [f"reader@{name}{number}.example" for number in range(count)]


def at(domain, count):
    return [f"reader{number}@{domain}" for number in range(count)]


def add_in_turn(blog, local, outside):
    """Three from the outside, a local one, and so on."""
    readers = list(outside)
    for number, email in enumerate(local):
        readers.insert(4 * number + 3, email)
    return [blog.add(email) for email in readers]


def statuses(blog):
    return Counter(send.status for send in blog.sends())


def mend_and_check(blog, relay, time, suppressed, copies):
    assert set(statuses(blog)) <= {"sent", "queued"}
    relay.mend()
    blog.run(time, every=61, hours=2)
    assert (relay.copies, suppressed) == (copies, [])
    assert blog.cli("status").exit_code == 0


def test_refusals_are_alike_whatever_their_words(blog, relay, time, suppressed):
    outside = at_own_domains(9)
    readers = add_in_turn(blog, at("blog.example", 3), outside)
    names = dict(zip(outside, "ann bob cat dan eve fay gus hal ivy".split(), strict=True))

    def refuse(stage, address):
        if stage == "rcpt" and address in names:
            return f"550 5.1.1 User {names[address]} unknown"
        return None

    relay.rule = refuse
    blog.publish()
    blog.run(time, every=20, hours=2)
    mend_and_check(blog, relay, time, suppressed, dict.fromkeys(readers, 1))


LISTS = {
    "at the sender's domain": (at("blog.example", 3), at_own_domains(9)),
    "at another domain": (at("office.example", 3), at_own_domains(9)),
    "at three domains": (at_own_domains(3, "near"), at_own_domains(9)),
    "at six domains": (at_own_domains(6, "near"), at_own_domains(9)),
    "the others at one domain": (at_own_domains(3, "near"), at("big.example", 9)),
    "most of the list": (at("office.example", 12), at_own_domains(4)),
    "only two others": (at_own_domains(3, "near"), at_own_domains(2)),
}


@pytest.mark.parametrize("mailboxes", LISTS)
def test_local_mailboxes_do_not_vouch_for_it(blog, relay, time, suppressed, mailboxes):
    local, outside = LISTS[mailboxes]
    readers = add_in_turn(blog, local, outside)
    relay.refuse("rcpt", UNKNOWN, only=outside)
    blog.publish()
    blog.run(time, every=90, hours=6)
    mend_and_check(blog, relay, time, suppressed, dict.fromkeys(readers, 1))


@pytest.mark.parametrize(
    ("database", "stage", "reply"),
    [
        ("postgres", "rcpt", UNKNOWN),
        ("mariadb", "end", UNKNOWN),
        ("sqlite", "rcpt", "550 Computer says no"),
        ("sqlite", "data", UNKNOWN),
    ],
    indirect=["database"],
)
def test_nor_does_what_it_took_before_it_broke(blog, relay, time, suppressed, stage, reply):
    outside = at_own_domains(9)
    readers = add_in_turn(blog, at("office.example", 3), outside)
    earlier = [blog.add(f"other@far{number}.example", topics=["kiln"]) for number in range(9)]
    blog.publish(1, topics=["kiln"])
    blog.tick()
    relay.refuse(stage, reply, only=outside + earlier)
    blog.publish(2)
    blog.run(time, every=90, hours=3)
    copies = dict.fromkeys(readers, 2) | dict.fromkeys(earlier, 1)
    mend_and_check(blog, relay, time, suppressed, copies)


def test_local_mailboxes_that_come_first_do_not_settle_it(make_blog, relay, time, suppressed):
    blog, outside = make_blog(budget="60/hour"), at_own_domains(9)
    readers = [blog.add(email) for email in at_own_domains(6, "near") + outside]
    relay.refuse("rcpt", UNKNOWN, only=outside)
    blog.publish()
    blog.run(time, every=2, minutes=24)
    relay.mend()
    blog.run(time, every=3, minutes=45)
    assert (relay.copies, suppressed) == (dict.fromkeys(readers, 1), [])


def test_a_dead_local_mailbox_is_the_only_one_suppressed(blog, relay, time, suppressed):
    local, outside = at("office.example", 3), at_own_domains(9)
    add_in_turn(blog, local, outside)
    relay.refuse("rcpt", UNKNOWN, only=[local[1], *outside])
    blog.publish()
    blog.run(time, every=61, hours=3)
    relay.refuse("rcpt", UNKNOWN, only=[local[1]])
    blog.run(time, every=61, hours=2)
    assert (statuses(blog), suppressed) == ({"sent": 11, "bounced": 1}, [local[1]])


def test_a_local_copy_does_not_vouch_for_the_other_recipients(blog, relay, time, suppressed):
    outside = at_own_domains(2)
    relay.refuse("rcpt", UNKNOWN, only=outside)
    blog.call("send_email", outside, cc="owner@blog.example", subject="Hi", text="Hi")
    blog.run(time, every=30, hours=1)
    copies = dict.fromkeys([*outside, "owner@blog.example"], 1)
    mend_and_check(blog, relay, time, suppressed, copies)


def test_one_email_at_a_time_suppresses_nobody(blog, relay, time, suppressed):
    readers = [blog.add(email) for email in at_own_domains(3)]
    blog.publish()
    blog.tick()
    relay.refuse("rcpt", UNKNOWN)
    for email in readers:
        blog.call("send_email", email, subject="Reset", text="A link")
        blog.run(time, every=10, minutes=10)
    mend_and_check(blog, relay, time, suppressed, dict.fromkeys(readers, 2))


def test_a_relay_that_is_never_mended_suppresses_nobody(blog, relay, time, suppressed):
    add_in_turn(blog, at("office.example", 3), at_own_domains(9))
    relay.refuse("rcpt", UNKNOWN, only=at_own_domains(9))
    blog.publish()
    blog.run(time, every=12 * 60, days=5)
    assert (statuses(blog), suppressed) == ({"sent": 3, "failed": 9}, [])


@pytest.mark.parametrize("stage", ["rcpt", "end"])
@pytest.mark.parametrize(("size", "dead"), [(1, 0), (2, 0), (3, 2)])
def test_a_tiny_lists_dead_address_is_suppressed(blog, relay, suppressed, stage, size, dead):
    readers = [blog.add(email) for email in at_own_domains(size)]
    relay.refuse(stage, UNKNOWN, only=[readers[dead]])
    blog.publish()
    blog.tick()
    assert (len(relay.mail), suppressed) == (size - 1, [readers[dead]])


@pytest.mark.parametrize("run", [slice(0, 7), slice(5, 12), slice(9, 16), slice(0, 16, 3)])
def test_dead_domains_are_suppressed_once_others_take_mail(blog, relay, time, suppressed, run):
    readers = [blog.add(email) for email in at_own_domains(16)]
    relay.refuse("rcpt", UNKNOWN, only=readers[run])
    blog.publish()
    blog.run(time, every=3, minutes=15)
    assert sorted(suppressed) == sorted(readers[run])
    assert relay.copies == {reader: 1 for reader in readers if reader not in suppressed}
    assert blog.cli("status").exit_code == 0
