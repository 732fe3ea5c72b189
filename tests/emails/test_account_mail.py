"""The emails of a change of address, and the manage link that offers a topic."""

import pytest
from flask import request

from flask_subscribe.store import session
from flask_subscribe.subscribers import address_change
from flask_subscribe.subscribers.daily_limit import Asker

OLD, NEW = "old@example.com", "new@example.com"


def test_a_change_of_address_tells_neither_address_about_the_reader(make_blog, relay, time):
    greeting = "Hi {{name|friend}}"
    blog = make_blog(words={"change_intro": greeting, "moved_intro": greeting})
    blog.add(OLD)
    blog.sql("UPDATE subscribe_subscribers SET name = 'Lovelace'")
    with blog.app.app_context(), session.transaction():
        address_change.request(OLD, NEW, Asker())
    blog.tick()
    asked = blog.sends()[0].confirmation_id
    with blog.app.app_context(), session.transaction():
        address_change.confirm(OLD, asked)
    blog.tick()
    change, moved = relay.mail
    assert (change.recipients[0], moved.recipients[0]) == (NEW, OLD)
    assert change.link("/subscribe/confirm/")
    assert "/subscribe/" not in moved.html + moved.text and "If you did not" in moved.text
    for mail, other in ((change, OLD), (moved, NEW)):
        assert "Hi friend" in mail.text and "List-Unsubscribe" not in mail.message
        assert other not in mail.html + mail.text and "Lovelace" not in mail.html + mail.text


def test_a_manage_link_names_the_topic_that_it_offers(blog, relay):
    blog.add(OLD, topics=["atlas"])
    blog.add(NEW, topics=["kiln"])
    for email in (OLD, NEW):
        blog.submit(email, topics=["atlas", "kiln"])
    blog.submit(OLD, topics=["atlas"])
    blog.tick()
    *offers, plain = (
        mail
        for send in blog.sends()
        for mail in relay.mail
        if mail.message["Message-ID"] == send.message_id
    )
    for mail, name in zip(offers, ("Kiln", "Atlas"), strict=True):
        for part in (mail.text, mail.html):
            assert f"You asked to follow {name}." in part and "Review and save" in part
    assert "You asked" not in plain.text and "Manage my subscription" in plain.text


def test_an_offer_names_the_topics_of_a_loader_that_needs_a_request(blog, relay):
    blog.add(OLD, topics=["atlas"])
    blog.submit(OLD, topics=["kiln"])
    blog.subscribe.topics_loader(lambda: [] if request.args else blog.topics)
    blog.tick()
    assert "You asked to follow Kiln." in relay.mail[0].text


@pytest.mark.every_database
@pytest.mark.parametrize("fault", ["query", "removed"])
def test_an_offer_goes_without_names_that_cannot_be_had(blog, relay, fault):
    blog.add(OLD, topics=["atlas"])
    blog.submit(OLD, topics=["kiln"])
    loaders = {
        "query": lambda: blog.db.session.execute(blog.db.text("SELECT * FROM missing")),
        "removed": list,
    }
    blog.app.extensions["subscribe"].hooks.topics_loader = loaders[fault]
    blog.tick()
    (mail,) = relay.mail
    assert "You asked to change what you get." in mail.text and "kiln" not in mail.text + mail.html
