"""A watched row that has several posts."""

import pytest

from flask_subscribe import Post, clock


@pytest.fixture
def blog(make_blog, time):
    blog = make_blog(post_languages="en, es")
    db = blog.db

    class Article(db.Model):
        id = db.Column(db.Integer, primary_key=True)
        slugs = db.Column(db.JSON)  # by language
        date = db.Column(db.DateTime, default=lambda: clock.now())

    @blog.subscribe.watch(Article)
    def as_posts(row):
        return [
            Post(
                slug, slug if " " in slugs else "Python 4", f"/{slug}", row.date, language=language
            )
            for language, slugs in row.slugs.items()
            for slug in slugs.split()
        ]

    def save(**slugs):
        with blog.transaction():
            db.session.merge(Article(id=1, slugs=slugs))

    with blog.app.app_context():
        db.create_all()
    blog.save, blog.Article = save, Article
    blog.add("en@example.com")
    blog.add("es@example.com", language="es")
    return blog


def statuses(blog, *ids):
    return [getattr(blog.call("get_mailing", id), "status", None) for id in ids]


@pytest.mark.every_database
def test_each_is_published_corrected_and_withdrawn_by_itself(blog, relay):
    blog.save(en="helo")
    blog.tick()
    blog.save(es="hola", en="hello")
    assert statuses(blog, "helo", "hello", "hola") == [None, "finished", "scheduled"]
    blog.save(en="hello")
    blog.tick()
    assert statuses(blog, "hello", "hola") == ["finished", "withdrawn"]
    blog.save(en="hello", es="hola")
    blog.tick()
    assert relay.copies == {"en@example.com": 1, "es@example.com": 1}


def test_a_draft_goes_live_whatever_its_date_but_a_late_translation_is_held(blog, time):
    blog.save()
    time.advance(days=30)
    blog.save(en="hello")
    blog.save(en="hello", es="hola")
    assert statuses(blog, "hello", "hola") == ["scheduled", "held"]


def test_a_row_stands_for_all_its_posts(blog):
    blog.save(en="hello", es="hola")
    with blog.transaction():
        row = blog.db.session.get(blog.Article, 1)
        assert blog.subscribe.pause(row).status == "paused"
    assert statuses(blog, "hello", "hola") == ["paused", "paused"]
    assert "/hola" in blog.cli("preview", "--row", "Article:1", "--language", "es").output
    with blog.transaction():
        blog.db.session.delete(blog.db.session.get(blog.Article, 1))
    assert statuses(blog, "hello", "hola") == ["withdrawn", "withdrawn"]


def test_two_posts_with_one_id_are_refused(blog):
    blog.save(en="same", es="same")
    assert "two posts with one id" in blog.cli("status").output
    blog.save(en="hello", es="hola")
    assert statuses(blog, "same", "hello", "hola") == [None, "scheduled", "scheduled"]


def test_a_post_that_takes_anothers_place_in_a_list_is_new(blog, relay):
    blog.save(en="first second")
    blog.tick()
    blog.save(en="second third")
    blog.tick()
    assert sorted(mail.subject for mail in relay.mail) == ["first", "second", "third"]


def test_a_row_from_the_archive_mails_only_the_post_that_it_gains(blog, relay, time):
    with blog.transaction():
        blog.db.session.execute(blog.db.insert(blog.Article).values(id=1, slugs={"en": "old"}))
    blog.save(en="old ")
    blog.save(en="new old")
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["new"]


def test_many_new_posts_in_one_row_are_held(blog):
    blog.save(en=" ".join("abcdefghijk"))
    assert statuses(blog, "a", "k") == ["held", "held"]


def test_mail_waits_while_its_row_cannot_be_read(blog, relay):
    blog.cli("pause")
    blog.save(en="hello")
    blog.tick()
    blog.cli("resume")
    blog.save(en="hello", fr="bonjour")
    blog.tick()
    assert relay.mail == []
    blog.save(en="hello")
    blog.tick()
    assert relay.copies == {"en@example.com": 1}
