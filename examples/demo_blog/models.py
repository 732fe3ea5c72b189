from datetime import UTC, datetime

from flask_sqlalchemy import SQLAlchemy
from markdown_it import MarkdownIt
from markupsafe import Markup

db = SQLAlchemy()


def now():
    return datetime.now(UTC).replace(tzinfo=None)


class Project(db.Model):
    slug = db.Column(db.String(40), primary_key=True)
    name = db.Column(db.String(80), nullable=False)
    about = db.Column(db.Text, nullable=False)
    color = db.Column(db.String(7), nullable=False)

    @property
    def topic(self):
        return f"project:{self.slug}"


class Author(db.Model):
    slug = db.Column(db.String(40), primary_key=True)
    name = db.Column(db.String(80), nullable=False)
    about = db.Column(db.Text, nullable=False)

    @property
    def topic(self):
        return f"author:{self.slug}"


class Article(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    key = db.Column(db.String(32), unique=True)  # of the page that it was first written on
    title = db.Column(db.String(200), nullable=False)
    excerpt = db.Column(db.Text, nullable=False)
    body = db.Column(db.Text, nullable=False)
    published_at = db.Column(db.DateTime)  # UTC; none for a draft
    project_slug = db.Column(db.ForeignKey(Project.slug), nullable=False)
    author_slug = db.Column(db.ForeignKey(Author.slug), nullable=False)
    project = db.relationship(Project)
    author = db.relationship(Author)
    notify = db.Column(db.Boolean, nullable=False, default=True)  # whether to email it
    for_members = db.Column(db.Boolean, nullable=False, default=False)
    language = db.Column(db.String(2))  # none if it is for readers of any

    @property
    def html(self):
        return Markup(MarkdownIt("js-default").render(self.body))

    @property
    def state(self):
        if self.published_at is None:
            return "Draft"
        return "Published" if self.published_at <= now() else "Scheduled"

    @classmethod
    def public(cls, **filters):
        visible = db.select(cls).filter_by(**filters).where(cls.published_at <= now())
        return db.session.scalars(visible.order_by(cls.published_at.desc())).all()
