"""SUBSCRIBE_DATABASE_URL: we keep our own database, and our calls commit for themselves."""

import pytest
from flask import Flask
from support.blog import SETTINGS

from flask_subscribe import ConfigError, InvalidInput, Post, Subscribe, clock, on_published
from flask_subscribe.testing import capture


def plain_app(folder, **settings):
    app = Flask("plain", instance_path=str(folder / "instance"))
    app.config.update({**SETTINGS, "TESTING": True, **settings})
    return app


def test_with_no_database_the_error_offers_both_ways(tmp_path):
    with pytest.raises(ConfigError, match=r"Flask-SQLAlchemy.*SUBSCRIBE_DATABASE_URL"):
        Subscribe(plain_app(tmp_path))


def test_a_relative_sqlite_path_is_in_the_instance_folder(tmp_path):
    app = plain_app(tmp_path, SUBSCRIBE_DATABASE_URL="sqlite:///subscribe.db")
    Subscribe(app)
    assert app.test_client().get("/subscribe").status_code == 200
    assert (tmp_path / "instance/subscribe.db").exists()


@pytest.mark.parametrize("database", ["memory", "sqlite", "postgres", "mariadb"], indirect=True)
def test_the_whole_trip_with_no_commit_of_the_hosts(tmp_path, database):
    app = plain_app(tmp_path, SUBSCRIBE_DATABASE_URL=database)
    subscribe, client = Subscribe(app), app.test_client()
    with capture(app) as outbox:
        client.post("/subscribe", data={"email": "reader@example.com"})
        client.post(outbox.tick()[0].link("/confirm/"))
        with app.app_context():
            subscribe.add("added@example.com", confirmed=True)
            with pytest.raises(InvalidInput):
                subscribe.send_email("a@example.com", subject="No body")
            post = Post(id=1, title="First light", url="/1", published_at=clock.now())
            on_published.send(app, post=post)
        recipients = sorted(mail.recipients[0] for mail in outbox.tick())
    assert recipients == ["added@example.com", "reader@example.com"]


def test_the_hosts_database_gets_none_of_our_tables(make_blog, tmp_path):
    blog = make_blog(database_url=f"sqlite:///{tmp_path}/subscribe.db")
    blog.add()
    assert blog.sql("SELECT name FROM sqlite_master") == []
    assert blog.get("reader@example.com").status == "confirmed"
