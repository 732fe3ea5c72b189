"""Each recipe in the manual, run as it is printed."""

import re
import sqlite3
from datetime import timedelta

import pytest
from flask import Flask, render_template_string
from flask_flatpages import FlatPages, pygmented_markdown
from flask_frozen import Freezer, MissingURLGeneratorWarning
from flask_login import LoginManager, UserMixin
from playwright.sync_api import expect
from support.blog import SETTINGS, TESTS
from support.browser import serving

from flask_subscribe import Subscribe
from flask_subscribe.testing import capture

RECIPES = (TESTS.parent / "docs/recipes.md").read_text("utf-8")
READER = "reader@example.com"


FETCH_THREE_WAYS = """url => Promise.all([
    { body: new URLSearchParams({ email: "reader@example.com" }) },
    { body: new URLSearchParams({ email: "reader@example.com" }), headers: { Accept: "application/json" } },
    { body: '{"email": "reader@example.com"}', headers: { "Content-Type": "application/json" } },
].map(async options => {
    const response = await fetch(url, { method: "POST", ...options });
    return [response.status, (await response.text()).includes("Check your inbox")];
}))"""


def example(heading, language="python"):
    section = RECIPES.partition(f"## {heading}")[2]
    return re.search(f"```{language}\n(.*?)```", section, re.S)[1]


@pytest.fixture
def app(tmp_path):
    app = Flask("blog", root_path=str(tmp_path), instance_path=str(tmp_path / "instance"))
    app.config.update(SETTINGS)
    return app


def subscribe_a_reader(app, outbox):
    client = app.test_client()
    client.post("/subscribe", data={"email": READER})
    client.post(outbox.tick()[0].link("/confirm/"))


def test_accounts_with_flask_login(blog, relay):
    app, db = blog.app, blog.db

    class User(UserMixin, db.Model):
        id = db.Column(db.Integer, primary_key=True)
        email = db.Column(db.Text)
        is_paid = db.Column(db.Boolean)

    LoginManager(app).user_loader(lambda id: db.session.get(User, int(id)))
    site = {"app": app, "db": db, "subscribe": blog.subscribe, "User": User}
    exec(example("Accounts with Flask-Login"), site)
    blog.template("settings.html", example("Accounts with Flask-Login", "html"))
    with blog.transaction():
        db.create_all()
        db.session.add(User(id=1, email=READER, is_paid=True))
    with blog.client.session_transaction() as session:
        session["_user_id"] = "1"

    def call(name, *arguments, is_paid=True):
        with blog.transaction():
            user = db.session.get(User, 1)
            user.is_paid = is_paid
            site[name](user, *arguments)

    def gets(id):
        blog.publish(id, groups=["members"], teaser="Teaser", html="Whole")
        before = len(relay.mail)
        blog.tick()
        posts = [mail for mail in relay.mail[before:] if mail.subject == f"Post {id}"]
        return [(mail.recipients[0], "Whole" in mail.text) for mail in posts]

    call("account_verified", True)
    assert gets(1) == [(READER, True)]
    assert "checked" in blog.client.get("/settings").text
    blog.client.post("/settings", data={"was_ticked": ""})
    blog.client.post("/settings", data={"was_ticked": "", "newsletter": "on"})  # an old tab
    assert gets(2) == [] and "checked" not in blog.client.get("/settings").text
    blog.client.post("/settings", data={"newsletter": "on"})
    call("new_address_verified", "new@example.com")
    assert gets(3) == [("new@example.com", True)]
    call("sync_membership", is_paid=False)
    assert gets(4) == [("new@example.com", False)]
    call("delete_account")
    assert gets(5) == [] and blog.get("new@example.com") is None


def test_a_blog_on_plain_sqlite3(app, tmp_path, time):
    db = sqlite3.connect(tmp_path / "blog.sqlite", detect_types=sqlite3.PARSE_DECLTYPES)
    db.row_factory = sqlite3.Row
    db.execute("CREATE TABLE post (id INTEGER PRIMARY KEY, title, body, created TIMESTAMP)")
    app.add_url_rule("/posts/<int:id>", "show_post", lambda id: "")
    blog = {"app": app, "get_db": lambda: db}
    exec(example("A blog on plain sqlite3"), blog)

    def save(id, statement):
        with app.test_request_context():
            db.execute(statement, {"id": id, "now": f"{time():%Y-%m-%d %H:%M:%S}"})
            db.commit()
            blog["announce"](id)

    with capture(app) as outbox:
        subscribe_a_reader(app, outbox)
        save(1, "INSERT INTO post VALUES (:id, 'Frist', 'Sample words.', :now)")
        save(1, "UPDATE post SET title = 'First' WHERE id = :id")
        save(2, "INSERT INTO post VALUES (:id, 'Regretted', 'Other words.', :now)")
        save(2, "DELETE FROM post WHERE id = :id")
        assert [mail.subject for mail in outbox.tick()] == ["First"]
    db.close()


def test_a_blog_of_markdown_files(app, tmp_path, time):
    app.config.update(FLATPAGES_EXTENSION=".md", FLATPAGES_AUTO_RELOAD=False)
    app.config["FLATPAGES_HTML_RENDERER"] = lambda text: pygmented_markdown(
        render_template_string(text)
    )
    pages = FlatPages(app)
    exec(example("A blog of Markdown files"), {"app": app, "pages": pages})
    (tmp_path / "pages").mkdir()

    def deploy(name, days_old=0, draft=False):
        date = time().date() - timedelta(days=days_old)
        source = f"title: {name}\ndate: {date}\ndraft: {draft}\n\nSome *sample* words."
        source += " [A map]({{ url_for('static', filename='map.pdf', _external=True) }})"
        (tmp_path / f"pages/{name}.md").write_text(source)
        pages.reload()
        assert app.test_cli_runner().invoke(args=["announce"]).exit_code == 0
        return [mail.subject for mail in outbox.tick()]

    with capture(app) as outbox:
        subscribe_a_reader(app, outbox)
        assert deploy("archived", days_old=3) == []
        assert deploy("new") == ["new"]
        assert deploy("unfinished", draft=True) == []
    assert "<em>sample</em>" in outbox.mail[-1].html
    assert 'href="https://blog.example/static/map.pdf"' in outbox.mail[-1].html


def test_a_static_site(tmp_path, monkeypatch, time, visit):
    def build_site(*titles):
        items = "".join(
            f"<item><title>{title}</title><link>https://blog.example/{title}</link>"
            f"<pubDate>{time():%a, %d %b %Y %H:%M:%S} GMT</pubDate></item>"
            for title in titles
        )
        feeds.append(f'<rss version="2.0"><channel><title>Blog</title>{items}</channel></rss>')

    site, feeds, forms = Flask("site"), [], []
    site.add_url_rule("/", "home", lambda: forms[0])
    site.add_url_rule("/feed.xml", "feed", lambda: feeds[-1])
    build_site("Old")
    monkeypatch.chdir(tmp_path)
    with serving(site) as site_url:
        settings = {
            **SETTINGS,
            "SUBSCRIBE_BASE_URL": "https://mail.blog.example",
            "SUBSCRIBE_FEED_URL": f"{site_url}/feed.xml",
            "SUBSCRIBE_UTM": "true",
        }
        for key, value in settings.items():
            monkeypatch.setenv(f"FLASK_{key}", value)
        companion = {"__name__": "companion"}
        exec(example("A static or frozen site"), companion)
        app = companion["app"]
        with capture(app) as outbox:
            page = visit(app, "/subscribe")
            form = example("A static or frozen site", "html")
            forms.append(form.replace("https://mail.blog.example/subscribe", page.url))
            page.goto(site_url)
            page.get_by_label("Email address").fill(READER)
            page.get_by_role("button").click()
            expect(page.get_by_role("heading")).to_have_text("Check your inbox")
            answers = page.context.new_page()
            answers.goto(site_url)
            assert answers.evaluate(FETCH_THREE_WAYS, page.url) == [[200, True]] * 3
            site_link = page.get_by_role("link", name="Example", exact=True)
            expect(site_link).to_have_attribute("href", "https://blog.example/")
            app.test_client().post(outbox.tick()[0].link("/confirm/"))

            time.advance(hours=1)
            build_site("New", "Old")
            outbox.tick()
            assert [mail.subject for mail in outbox.mail[3:]] == ["New"]
    tags = "utm_source=newsletter&amp;utm_medium=email&amp;utm_campaign=new"
    assert f'href="https://blog.example/?{tags}"' in outbox.mail[-1].html
    assert f'href="https://blog.example/New?{tags}"' in outbox.mail[-1].html


def freeze(app, home_page, **settings):
    app.config.update(SUBSCRIBE_DATABASE_URL="sqlite:///subscribe.db", **settings)
    app.add_url_rule("/", "home", lambda: render_template_string(home_page))
    Subscribe(app).admin_guard(lambda: True)
    with pytest.warns(MissingURLGeneratorWarning):
        Freezer(app).freeze()


@pytest.mark.parametrize("debug", [True, False])
@pytest.mark.parametrize("relative", [True, False])
def test_freezing_saves_only_our_public_files(app, tmp_path, relay, debug, relative):
    home_page = """{{ subscribe_form() }} <a href="{{ url_for('subscribe.form') }}">Subscribe</a>"""
    smtp_url = None if debug else relay.url
    freeze(app, home_page, DEBUG=debug, SUBSCRIBE_SMTP_URL=smtp_url, FREEZER_RELATIVE_URLS=relative)
    build = tmp_path / "build"
    saved = {file.name for file in (build / "subscribe").iterdir()}
    assert saved == {"index.html", "static", "subscribe.css"}
    for page in ("index.html", "subscribe/index.html"):
        assert 'action="https://blog.example/subscribe"' in (build / page).read_text("utf-8")


def test_a_frozen_form_posts_to_the_running_app(app, tmp_path, visit):
    live = Flask("live")
    live.wsgi_app = app
    with serving(live) as base_url:
        freeze(app, "{{ subscribe_form() }}", SUBSCRIBE_BASE_URL=base_url, TESTING=True)
        files = Flask("files", static_folder=tmp_path / "build", static_url_path="")
        with capture(app) as outbox:
            page = visit(files, "/index.html")
            page.get_by_label("Email address").fill(READER)
            page.get_by_role("button", name="Subscribe").click()
            expect(page.get_by_role("status")).to_contain_text("Check your inbox")
            assert outbox.tick()[0].link("/confirm/").startswith(f"{base_url}/subscribe/")


def test_public_letters_can_be_frozen(make_blog, time):
    def link_to_them(app):
        page = """<a href="{{ url_for('subscribe.letters') }}">Letters</a>"""
        app.add_url_rule("/about.html", "about", lambda: render_template_string(page))

    blog = make_blog(before=link_to_them)
    id = blog.call("send_letter", "News", "Sample words", public=True)
    blog.tick()
    with pytest.warns(MissingURLGeneratorWarning):
        Freezer(blog.app).freeze()
    assert "Sample words" in (blog.folder / f"build/subscribe/letters/{id}/index.html").read_text()
