"""The owner's login and editor."""

import hmac
from datetime import datetime

from flask import Blueprint, current_app, redirect, render_template, request, session, url_for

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
    article = db.get_or_404(Article, id) if id else Article(title="", excerpt="", body="")
    error = None
    if request.method == "POST":
        try:
            _save(article, request.form)
        except ValueError as problem:
            db.session.rollback()
            error = problem
        else:
            return redirect(url_for(".articles"))
    authors = db.session.scalars(db.select(Author)).all()
    return render_template("edit.html", article=article, authors=authors, error=error)


def _save(article, form):
    project, author = db.get_or_404(Project, form["project"]), db.get_or_404(Author, form["author"])
    article.title, article.excerpt, article.body = form["title"], form["excerpt"], form["body"]
    article.project, article.author = project, author
    when = (
        datetime.fromisoformat(form["when"])
        if form.get("when")
        else now().replace(second=0, microsecond=0)
    )
    article.published_at = when if form["action"] == "publish" else None
    article.notify = "notify" in form
    db.session.add(article)
    db.session.commit()  # saves the article and queues its mail, or neither
