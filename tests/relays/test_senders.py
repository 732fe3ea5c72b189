"""Several senders, and which of them share a relay."""

import json

from support.relay import Relay

TO = "customer@example.com"


def send(blog, to=TO, **options):
    return blog.call("send_email", to, subject="Hi", text="Hello", **options)


def test_each_sender_has_its_own_from_relay_and_budget(make_blog, relay, time):
    other = Relay()
    senders = {
        "news": {"from": "News <list@news.example>", "smtp_url": other.url, "budget": "1/hour"},
        "shop": {"from": "shop@blog.example"},
    }
    blog = make_blog(senders=senders, bulk_sender="news", envelope_from="bounces@blog.example")
    blog.add_many(2)
    blog.publish()
    send(blog)
    send(blog, sender="shop")
    relay.refuse("connect", "554 Down")
    blog.tick()
    assert [(a.sender, a.mail.message["From"]) for a in other.accepted] == [
        ("list@news.example", "News <list@news.example>")
    ]
    relay.mend()
    blog.run(time, every=1, minutes=1)
    assert sorted(a.sender for a in relay.accepted) == ["bounces@blog.example", "shop@blog.example"]
    relays = json.loads(blog.cli("status", "--json").output)["relays"]
    assert [(each["name"], each["waiting"]) for each in relays] == [("default", 0), ("news", 1)]
    other.close()
