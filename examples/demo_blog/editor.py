"""The owner's login and editor."""

import hmac
import secrets
from datetime import datetime

from flask import Blueprint, current_app, redirect, render_template, request, session, url_for

from flask_subscribe import SubscribeError

from . import mail
from .models import Article, Author, Project, db, now

pages = Blueprint("editor", __name__)


@pages.before_request
def require_owner():
    if request.endpoint != "editor.login" and not mail.is_owner():
        return redirect(url_for(".login"))
    return None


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
    return render_template("articles.html", articles=everything.all())


@pages.route("/editor/new", methods=["GET", "POST"])
@pages.route("/editor/<int:id>", methods=["GET", "POST"])
def edit(id=None):
    article = (
        db.get_or_404(Article, id) if id else Article(title="", excerpt="", body="", notify=True)
    )
    if request.method == "GET":
        return _editor(article, typed=article)
    action = request.form["action"]
    typed = Article(id=id or 0)  # never added to the session, so it is not saved
    try:
        _fill(typed, request.form)
        if action in ("publish", "draft"):
            _save(article, request.form)
            return redirect(url_for(".articles"))
        post = mail.post_of(typed)
        preview = mail.subscribe.preview(post)
        notice = _send_test(post) if action == "test" else None
    except (ValueError, SubscribeError) as problem:
        db.session.rollback()
        return _editor(article, typed, error=problem)
    return _editor(article, typed, preview=preview, notice=notice)


def _editor(article, typed, **more):
    authors = db.session.scalars(db.select(Author)).all()
    nonce = secrets.token_hex(8)
    return render_template(
        "edit.html", article=article, typed=typed, authors=authors, nonce=nonce, **more
    )


def _fill(article, form):
    project, author = db.get_or_404(Project, form["project"]), db.get_or_404(Author, form["author"])
    article.title, article.excerpt, article.body = form["title"], form["excerpt"], form["body"]
    article.project, article.author = project, author
    article.notify = "notify" in form
    article.published_at = datetime.fromisoformat(form["when"]) if form.get("when") else None


def _save(article, form):
    _fill(article, form)
    if form["action"] == "draft":
        article.published_at = None
    elif article.published_at is None:
        article.published_at = now().replace(second=0, microsecond=0)
    db.session.add(article)
    db.session.commit()  # its mail follows, through the watch function in mail.py


def _send_test(post):
    if session.get("tested") == request.form["nonce"]:  # the page was reloaded
        return "That test was queued already. Press the button for another."
    owner = current_app.config["SUBSCRIBE_OWNER_EMAIL"]
    mail.subscribe.send_test(post, owner)
    db.session.commit()
    session["tested"] = request.form["nonce"]
    return f"A test to {owner} is queued."
