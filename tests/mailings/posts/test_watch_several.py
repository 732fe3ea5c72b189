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
            Post(slug, "Python 4", f"/{slug}", row.date, html="<p>Code</p>", language=language)
            for language, slug in row.slugs.items()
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
