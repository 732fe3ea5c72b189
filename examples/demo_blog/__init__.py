"""A small blog that uses flask-subscribe. Its content and its authors are samples."""

import secrets
from pathlib import Path

from flask import Flask
from flask_wtf import CSRFProtect

from . import editor, public, words
from .mail import subscribe
from .models import db
from .samples import fill


def create_app(config=None):
    app = Flask(__name__)
    app.config.update(
        SECRET_KEY=secrets.token_hex(),
        SQLALCHEMY_DATABASE_URI="sqlite:///demo.sqlite",
        OWNER_PASSWORD="demo",
        WTF_CSRF_TIME_LIMIT=None,  # writing a post takes longer than the default hour
        SUBSCRIBE_BASE_URL="http://127.0.0.1:5000",
        SUBSCRIBE_FROM="Sample Workshop <news@blog.example>",
        SUBSCRIBE_OWNER_EMAIL="owner@blog.example",
        SUBSCRIBE_POSTAL_ADDRESS="1 Sample Street, Sampletown",
        SUBSCRIBE_COLORS={"accent": "#b4451f"},
        SUBSCRIBE_BASE_TEMPLATE="base.html",
        SUBSCRIBE_POST_LANGUAGES="en, es",
        SUBSCRIBE_WELCOME=True,
        SUBSCRIBE_REMINDER=True,
        SUBSCRIBE_COUNT_CLICKS=True,
    )
    app.config.from_prefixed_env()
    app.config.update(config or {})
    Path(app.instance_path).mkdir(exist_ok=True)

    app.jinja_env.globals.update(language=words.language, say=words.say)
    CSRFProtect(app)
    db.init_app(app)
    subscribe.init_app(app)
    app.register_blueprint(public.pages)
    app.register_blueprint(editor.pages)
    with app.app_context():
        db.create_all()  # makes flask-subscribe's tables too
        fill()
    return app
