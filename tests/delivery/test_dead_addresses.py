"""A batch of transactional mail does not keep trying an address that the relay calls dead."""

import pytest

from flask_subscribe import Refusal

DEAD = "dead@example.com"


def queue(blog, *recipients, **options):
    with blog.transaction():
        for to in recipients:
            blog.subscribe.send_email(to, subject="Hi", text="Hi", **options)


@pytest.mark.parametrize("shape", ["alone", "between others", "as a copy"])
def test_the_batch_does_not_ask_again_and_again(make_blog, relay, time, shape):
    blog = make_blog(connections=1)
    others = [f"customer{number}@example.com" for number in range(40)] * (shape != "alone")
    relay.refuse("rcpt", "550 5.1.1 No such user", only=[DEAD])
    if shape == "alone":
        queue(blog, *[DEAD] * 60)
    elif shape == "between others":
        queue(blog, *(to for other in others for to in (other, DEAD)))
    else:
        queue(blog, *others, cc=DEAD)
    blog.tick()
    # Once, once more to be sure, and perhaps by an envelope that was already on its way.
    assert relay.asked.count(DEAD) in (2, 3)
    assert relay.copies == dict.fromkeys(others, 1)
    assert blog.sends(status="queued") == []

    queue(blog, DEAD)
    blog.tick()
    assert blog.sends()[-1].status == "cancelled"


def test_a_transport_of_the_hosts_is_asked_once(make_blog, time):
    blog, asked = make_blog(smtp_url=None, connections=1), []

    @blog.subscribe.transport
    def refuse(message):
        asked.extend(message.recipients)
        raise Refusal("suppress", "Unknown recipient")

    queue(blog, *[DEAD] * 60)
    blog.tick()
    assert (asked, blog.sends(status="queued")) == ([DEAD], [])
