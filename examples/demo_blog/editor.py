"""The owner's login and editor."""

import hashlib
import hmac
import secrets
import threading
import time
from datetime import datetime

from flask import Blueprint, current_app, redirect, render_template, request, session, url_for
from sqlalchemy.exc import IntegrityError

from flask_subscribe import SubscribeError

from . import mail
from .models import Article, Author, Project, db, now

pages = Blueprint("editor", __name__)
_tests, _tests_lock = {}, threading.Lock()  # the test that each page has sent, by its nonce


@pages.before_request
def require_owner():
    if request.endpoint != "editor.login" and not mail.is_owner():
        return redirect(url_for(".login"))
    return None


@pages.after_request
def keep_no_copy(response):
    """So that Back shows a post as it is now, and not an empty page that would overwrite it."""
    response.cache_control.no_store = True
    return response


@pages.route("/login", methods=["GET", "POST"])
def login():
    typed = request.form.get("password", "").encode()
    if hmac.compare_digest(typed, str(current_app.config["OWNER_PASSWORD"]).encode()):
        session["owner"] = True
        mail.tell_owner_of_sign_in()
        db.session.commit()
        return redirect(url_for(".articles"))
    return render_template("login.html", wrong=request.method == "POST")


@pages.post("/logout")
def logout():
    session.clear()
    return redirect(url_for("public.home"))


@pages.get("/editor")
def articles():
    everything = db.session.scalars(db.select(Article).order_by(Article.id.desc()))
    return render_template(
        "articles.html", articles=everything.all(), copied="copied" in request.args
    )


@pages.post("/editor/backup")
def backup():
    mail.send_backup()
    db.session.commit()
    return redirect(url_for(".articles", copied=1))


@pages.route("/editor/new", methods=["GET", "POST"])
@pages.route("/editor/<int:id>", methods=["GET", "POST"])
def edit(id=None):
    if request.method == "GET" and not id and "key" not in request.args:
        # The key stays in the URL, so a double click, or Back and Publish, finds the same post.
        return redirect(url_for(".edit", key=secrets.token_hex(16)))
    article = db.get_or_404(Article, id) if id else _of_this_page()
    if request.method == "GET":
        return _editor(article, typed=article)
    action = request.form["action"]
    typed = Article(id=article.id or 0)  # never added to the session, so it is not saved
    try:
        _fill(typed, request.form)
        if action in ("publish", "draft"):
            if not _is_saved_already(article, typed, action):
                _save(article, request.form)
            return redirect(url_for(".articles"))
        post = mail.post_of(typed)
        preview = mail.subscribe.preview(post)
        notice = _send_test(post) if action == "test" else None
    except (ValueError, SubscribeError) as problem:
        db.session.rollback()
        return _editor(article, typed, error=problem)
    return _editor(article, typed, request.form.get("shown"), preview=preview, notice=notice)


def _of_this_page():
    key = request.args.get("key") or secrets.token_hex(16)
    saved = db.session.scalar(db.select(Article).filter_by(key=key))
    return saved or Article(key=key, title="", excerpt="", body="", notify=True)


def _editor(article, typed, shown=None, **more):
    authors = db.session.scalars(db.select(Author)).all()
    hidden = {"nonce": secrets.token_hex(8), "shown": shown or _version(article)}
    return render_template(
        "edit.html", article=article, typed=typed, authors=authors, **hidden, **more
    )


def _content(article):
    credit = [row and row.slug for row in (article.project, article.author)]
    mailing = [article.notify, bool(article.for_members), article.language]
    return article.title, article.excerpt, article.body, mailing, credit


def _version(article):
    return hashlib.sha256(repr([_content(article), article.published_at]).encode()).hexdigest()


def _is_saved_already(article, typed, action):
    """As after the first half of a double click."""
    is_in_that_state = (action == "draft") == (article.published_at is None)
    has_that_date = typed.published_at in (None, article.published_at)
    is_stale = request.form.get("shown") != _version(article)
    return is_stale and is_in_that_state and has_that_date and _content(typed) == _content(article)


def _fill(article, form):
    project, author = db.get_or_404(Project, form["project"]), db.get_or_404(Author, form["author"])
    article.title, article.excerpt, article.body = (
        form["title"].strip(),
        form["excerpt"],
        form["body"],
    )
    article.project, article.author = project, author
    article.notify, article.for_members = "notify" in form, "for_members" in form
    article.language = form.get("language") or None
    article.published_at = datetime.fromisoformat(form["when"]) if form.get("when") else None


def _save(article, form):
    if form.get("shown", _version(article)) != _version(article):
        raise ValueError(
            "This post was changed after you opened this page, so nothing was saved. Look at it in"
            " a new tab, or press the button again to replace it with what you see here."
        )
    if form["action"] == "draft" and form.get("when") and article.published_at is None:
        raise ValueError("A draft has no date. Clear it, or press Publish to schedule the post.")
    if not form["title"].strip():
        raise ValueError("A post needs a title. Nothing was saved.")
    if form["action"] == "publish" and not form["body"].strip():
        raise ValueError("Write some text before you publish. Nothing was saved.")
    _fill(article, form)
    if form["action"] == "draft":
        article.published_at = None
    elif article.published_at is None:
        article.published_at = now().replace(second=0, microsecond=0)
    db.session.add(article)
    try:
        db.session.commit()  # its mail follows, through the watch function in mail.py
    except IntegrityError:  # the other half of a double click has just saved it
        db.session.rollback()


def _send_test(post):
    owner = current_app.config["SUBSCRIBE_OWNER_EMAIL"]
    nonce = request.form["nonce"]
    with _tests_lock:
        if nonce not in _tests:  # or else this is a reload or a double click
            _tests[nonce] = mail.subscribe.send_test(post, owner).id
            db.session.commit()
    for _ in range(20):  # a tick sends it, usually within a second
        send = mail.subscribe.get_send(_tests[nonce])
        db.session.rollback()  # so that the next read is fresh
        if send.status == "sent":
            return f"The test to {owner} was sent."
        if send.error:
            return f"The test to {owner} was not sent: {send.error}"
        time.sleep(0.1)
    return f"The test to {owner} is queued, and has not gone yet."
