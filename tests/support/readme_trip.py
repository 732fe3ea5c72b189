"""Adds the README's examples to a small blog in the current folder, and runs the main job.

It needs only the installed package, so it also checks a wheel: `python readme_trip.py README.md`.
"""

import re
import runpy
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

from flask import render_template_string

from flask_subscribe.testing import capture

BLOG = """
from flask import Flask
from flask_sqlalchemy import SQLAlchemy

app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite:///blog.db"
db = SQLAlchemy(app)

class Article(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    title = db.Column(db.Text)
    url = db.Column(db.Text)
    html = db.Column(db.Text)
    date = db.Column(db.DateTime)
    is_draft = db.Column(db.Boolean)

with app.app_context():
    db.create_all()
"""

examples = re.findall(r"```python\n(.*?)```", Path(sys.argv[1]).read_text("utf-8"), re.S)
assert sum(len(example.splitlines()) for example in examples) <= 15
Path("app.py").write_text("".join([BLOG, *examples]))

blog = SimpleNamespace(**runpy.run_path(str(Path("app.py").resolve()), run_name="app"))
app = blog.app
app.debug, client = True, app.test_client()
with app.test_request_context():
    assets = re.findall(
        r'(?:link rel="stylesheet" href|src)="(.+?)"',
        render_template_string("{{ subscribe_form() }}"),
    )


def article(number, days_old=0, **columns):
    date = datetime.now(UTC) - timedelta(days=days_old)
    return blog.Article(id=number, title=f"Post {number}", url=f"/{number}", date=date, **columns)


def save(*articles):
    with app.app_context():
        blog.db.session.add_all(articles)
        blog.db.session.commit()


with capture(app) as outbox:
    assert [client.get(asset).status_code for asset in assets] == [200, 200]
    client.post(
        "/subscribe", data={"email": "reader@example.com"}, headers={"Accept-Language": "es"}
    )
    client.post(outbox.tick()[0].link("/confirm/"))
    save(article(1), article(2, days_old=3), article(3, is_draft=True))
    with app.app_context():
        blog.publish(article(4))
    client.post(outbox.tick()[0].link("/unsubscribe/"))
    save(article(5))
    outbox.tick()

subjects = sorted(mail.subject for mail in outbox.mail)
assert subjects == ["Confirma tu suscripción a app", "Post 1", "Post 4"], subjects
print("The README's example works.")
