"""All that this blog says to flask-subscribe."""

from flask import current_app, session, url_for
from markupsafe import Markup

from flask_subscribe import Attachment, Post, Subscribe, Topic

from .models import Article, Author, Project, db, now

subscribe = Subscribe()


@subscribe.topics_loader
def topics():
    for model, group in ((Project, "Projects"), (Author, "Authors")):
        for row in db.session.scalars(db.select(model).order_by(model.name)):
            yield Topic(row.topic, row.name, group=group)


@subscribe.admin_guard
def is_owner():
    return session.get("owner", False)


@subscribe.watch(Article)
def as_post(article):
    """Called whenever a change to an article is committed. A post is mailed once, at its time."""
    if article.published_at is None:
        return None
    return post_of(article)


def post_of(article):
    """Also of a draft, for a preview or a test."""
    return Post(
        id=article.id,
        title=article.title,
        url=url_for("public.article", id=article.id) if article.id else url_for("public.home"),
        published_at=article.published_at or now(),
        excerpt=article.excerpt,
        html=article.html,
        author=article.author.name,
        accent=article.project.color,
        topics=[article.project.topic, article.author.topic],
        notify=article.notify,
        groups=["members"] if article.for_members else [],
        teaser=article.excerpt and Markup("<p>{}</p>").format(article.excerpt),
        language=article.language,
    )


def tell_owner_of_sign_in():
    """An email of the blog's own, through the same outbox. Its category lets the owner stop it."""
    subscribe.send_email(
        current_app.config["SUBSCRIBE_OWNER_EMAIL"],
        template="mail/signed_in.mjml",
        subject="Somebody signed in to your blog",
        variables={"editor_path": url_for("editor.articles")},
        category="sign-in",
    )


def send_backup():
    articles = db.session.scalars(db.select(Article).order_by(Article.id))
    markdown = "\n\n".join(f"# {article.title}\n\n{article.body}" for article in articles)
    subscribe.send_email(
        current_app.config["SUBSCRIBE_OWNER_EMAIL"],
        subject="A copy of your posts",
        text="They are all in the attached file.",
        attachments=[Attachment("posts.txt", markdown.encode())],
    )
