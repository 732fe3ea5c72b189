"""The whole trip on the demo blog, in a browser, with an RQ worker and a real relay."""

import os
import subprocess
import sys
import time

import httpx
import pytest
from demo_blog import create_app
from demo_blog.mail import subscribe
from demo_blog.models import Author, Project, db
from playwright.sync_api import expect
from support.blog import TESTS
from support.browser import press, press_twice, violations
from support.servers import free_port, wait_until

from flask_subscribe.testing import capture

READER = "reader@example.com"


@pytest.fixture
def worker():
    running = []

    def start(config):
        environment = {**os.environ, **{f"FLASK_{key}": value for key, value in config.items()}}
        command = [
            "flask",
            "--app",
            str(TESTS.parent / "examples/demo_blog"),
            "subscribe",
            "worker",
        ]
        running.append(subprocess.Popen([sys.executable, "-m", *command], env=environment))

    yield start
    for process in running:
        process.terminate()
        process.wait(30)


def publish(page, title, button="Publish"):
    page.goto("/editor/new")
    page.get_by_label("Title").fill(title)
    page.get_by_label("Text").fill("Some *sample* words.")
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("link", name=title)).to_be_visible()


def released_posts(app):
    with app.app_context():
        return db.session.scalar(db.text("SELECT count(released_at) FROM subscribe_mailings"))


def test_the_whole_trip(visit, worker, relay, redis, database):
    port = free_port()
    config = {
        "SQLALCHEMY_DATABASE_URI": database,
        "SUBSCRIBE_BASE_URL": f"http://127.0.0.1:{port}",
        "SUBSCRIBE_SMTP_URL": relay.url,
        "SUBSCRIBE_REDIS_URL": redis.url,
        "SUBSCRIBE_BUDGET": "unlimited",
    }
    app = create_app(config)
    page = visit(app, port=port)
    worker(config)
    wait_until(lambda: released_posts(app) == 8, "the posts that a welcome email lists")

    def mail(subject, to=READER):
        return wait_until(lambda: [m for m in relay.to(to) if subject in m.subject], subject)[0]

    for email in (READER, "stays@example.com"):
        page.goto("/")
        page.locator("footer").get_by_label("Email address").fill(email)
        page.locator("footer").get_by_role("button", name="Subscribe").click()
        expect(page.locator("footer")).to_contain_text("Check your inbox")
        page.goto(mail("Confirm", email).link("/confirm/"))
        page.get_by_role("button", name="Confirm my subscription").click()
        expect(page.get_by_text("You are subscribed.")).to_be_visible()
    assert page.context.cookies() == []
    welcome = mail("Welcome").text
    assert welcome.index("Drawing a coastline twice") < welcome.index("The glaze book")
    assert "An open day" in welcome and "Jornada" not in welcome

    page.goto("/login")
    page.get_by_label("Password").fill("demo")
    page.get_by_role("button", name="Sign in").click()
    assert "Open the editor" in mail("signed in", "owner@blog.example").text
    publish(page, "A draft", "Save as draft")
    publish(page, "First light")
    post = mail("First light")
    assert "<em>sample</em>" in post.html

    one_click = post.message["List-Unsubscribe"].strip("<>")
    assert (
        httpx.post(one_click, data={"List-Unsubscribe": "One-Click"}, trust_env=False).status_code
        == 200
    )
    publish(page, "Second wind")
    mail("Second wind", "stays@example.com")
    assert [m.subject for m in relay.to(READER)][2:] == ["First light"]


def test_the_local_inbox_shows_mail_whose_links_work(visit, database):
    port = free_port()
    config = {"SQLALCHEMY_DATABASE_URI": database, "SUBSCRIBE_BASE_URL": f"http://127.0.0.1:{port}"}
    app = create_app({**config, "TESTING": True})
    app.test_client().post("/subscribe", data={"email": READER})
    app.test_cli_runner().invoke(args=["subscribe", "tick"])
    page = visit(app, "/subscribe/inbox", port)
    assert violations(page) == []
    with page.context.expect_page() as opened:
        page.frame_locator("iframe").get_by_role("link", name="Confirm my subscription").click()
    opened.value.get_by_role("button", name="Confirm my subscription").click()
    expect(opened.value.get_by_text("You are subscribed.")).to_be_visible()


@pytest.mark.parametrize("width", [360, 1100])
def test_a_tapped_message_in_the_local_inbox_is_in_view(visit, database, width):
    app = create_app({"SQLALCHEMY_DATABASE_URI": database, "TESTING": True})
    for number in range(8):
        visitor = {"REMOTE_ADDR": f"198.51.100.{number}"}
        app.test_client().post(
            "/subscribe", data={"email": f"r{number}@example.com"}, environ_base=visitor
        )
    app.test_cli_runner().invoke(args=["subscribe", "tick"])
    page = visit(app, "/subscribe/inbox", viewport={"width": width, "height": 640})
    with page.expect_navigation():
        page.get_by_role("listitem").nth(1).click()
    expect(page.locator("iframe")).to_be_in_viewport(ratio=0.7)
    assert (page.evaluate("scrollY") == 0) == (width == 1100)


def test_the_demos_forms_follow_the_browser_and_ask_for_a_name(database):
    client = create_app({"SQLALCHEMY_DATABASE_URI": database, "TESTING": True}).test_client()
    page = client.get("/posts/1", headers={"Accept-Language": "es-MX"})
    assert (page.text.count("Elige qué recibir"), page.text.count('name="name"')) == (2, 1)
    assert "Accept-Language" in page.vary


def test_the_demos_pages(visit, database):
    app = create_app({"SQLALCHEMY_DATABASE_URI": database, "TESTING": True})
    page = visit(app)
    for path, forms in {
        "/": 1,
        "/posts/1": 2,
        "/projects/atlas": 2,
        "/authors/a": 2,
        "/privacy": 1,
    }.items():
        page.goto(path)
        assert page.locator("form.subscribe").count() == forms
        assert violations(page) == []
    expect(page.get_by_role("heading", name="Subscribers")).to_be_visible()
    for path in ("/sitemap.xml", "/llms.txt"):
        assert "/subscribe" in app.test_client().get(path).text


def test_the_editor_previews_and_tests_unsaved_text(visit, database, relay):
    config = {"SQLALCHEMY_DATABASE_URI": database, "SUBSCRIBE_SMTP_URL": relay.url}
    app = create_app({**config, "TESTING": True})
    page = visit(app, "/login")
    page.get_by_label("Password").fill("demo")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    for path in ("/editor/new", "/editor/1"):
        page.goto(path)
        page.get_by_label("Title").fill("Unsaved")
        page.get_by_label("Text").fill("Some *sample* words. ![](/a.svg)")
        page.get_by_role("button", name="Preview").click()
        expect(page.frame_locator("iframe").locator(".prose em")).to_have_text("sample")
        expect(page.locator(".warnings")).to_contain_text("do not show SVG")
        page.get_by_role("button", name="Send me a test").click()
        expect(page.locator("#email")).to_contain_text("is queued")
        page.reload()
        expect(page.get_by_label("Title")).to_have_value("Unsaved")
    assert violations(page) == []
    app.test_cli_runner().invoke(args=["subscribe", "tick"])
    assert [mail.subject for mail in relay.mail].count("Unsaved") == 2
    assert "Unsaved" not in page.goto("/editor").text()


@pytest.fixture
def editor(visit, database, relay):
    config = {"SQLALCHEMY_DATABASE_URI": database, "SUBSCRIBE_SMTP_URL": relay.url}
    app = create_app({**config, "SUBSCRIBE_RUNNER": "manual"})
    page = visit(app, "/login")
    page.get_by_label("Password").fill("demo")
    press(page, "Sign in")
    page.get_by_role("link", name="New post").click()
    return app, page


def titles(app):
    with app.app_context():
        return db.session.scalars(db.text("SELECT title FROM article WHERE id > 7")).all()


def test_publishing_twice_makes_one_post_even_after_hours(editor, monkeypatch):
    app, page = editor
    page.get_by_label("Title").fill("Once")
    page.get_by_label("Text").fill("Words.")
    later = int(time.time()) + 3 * 3600
    monkeypatch.setattr("itsdangerous.timed.TimestampSigner.get_timestamp", lambda _: later)
    press_twice(page, "Publish")
    expect(page.get_by_role("link", name="Once")).to_be_visible()
    page.go_back()
    press(page, "Publish")
    expect(page.get_by_role("link", name="Once")).to_be_visible()
    assert titles(app) == ["Once"]


def test_enter_previews_and_an_empty_post_is_refused(editor):
    app, page = editor
    page.get_by_label("Title").fill("Half a title")
    page.get_by_label("Title").press("Enter")
    email = page.frame_locator("iframe")
    expect(email.get_by_role("heading", name="Half a title")).to_be_visible()
    assert email.locator("a[href*='/posts/0']").count() == 0
    press(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("Write some text")
    page.get_by_label("Title").fill("   ")
    page.get_by_label("Text").fill("Words.")
    press(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("needs a title")
    assert titles(app) == []


def test_a_draft_keeps_its_unticked_box_and_the_command_previews_it(editor):
    app, page = editor
    page.get_by_label("Title").fill("Quiet")
    page.get_by_label("Email it to subscribers").uncheck()
    press(page, "Save as draft")
    page.get_by_role("link", name="Quiet").click()
    expect(page.get_by_label("Email it to subscribers")).not_to_be_checked()
    arguments = ["subscribe", "preview", "--row", "Article:8", "--text"]
    assert "Quiet" in app.test_cli_runner().invoke(args=arguments).output
    expect(page.get_by_role("button", name="Save as draft")).to_be_visible()


def test_a_stale_tab_does_not_publish_what_another_has_withdrawn(editor):
    app, page = editor
    page.get_by_label("Title").fill("First words")
    page.get_by_label("Text").fill("Words.")
    press(page, "Save as draft")
    page.get_by_role("link", name="First words").click()
    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Title").fill("Second thoughts")
    other.get_by_label("Publish at").fill("2040-01-01T10:00")
    press(other, "Save as draft")
    expect(other.get_by_role("alert")).to_contain_text("A draft has no date")
    other.get_by_label("Publish at").fill("")
    press(other, "Save as draft")
    press(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("changed after you opened")
    assert titles(app) == ["Second thoughts"]


def test_a_test_that_the_relay_refused_says_so(editor, relay):
    app, page = editor
    relay.refuse("end", "554 5.6.0 Message content rejected")
    page.get_by_label("Title").fill("Refused")
    press(page, "Send me a test")
    app.test_cli_runner().invoke(args=["subscribe", "tick"])
    page.reload()
    expect(page.get_by_role("status").first).to_contain_text("was not sent")


def test_a_spanish_reader_gets_a_spanish_frame(visit, database):
    app = create_app({"SQLALCHEMY_DATABASE_URI": database, "TESTING": True})
    page = visit(app, locale="es-MX")
    expect(page.get_by_role("heading", name="Notas del taller")).to_be_visible()
    for spanish in (page, visit(app, "/subscribe?language=es", locale="en-US")):
        expect(spanish.locator("html")).to_have_attribute("lang", "es")
        expect(spanish.get_by_role("link", name="Privacidad")).to_be_visible()


@pytest.mark.parametrize("ticked", [True, False])
def test_only_a_ticked_post_is_mailed(database, ticked):
    settings = {"TESTING": True, "WTF_CSRF_ENABLED": False, "SUBSCRIBE_RUNNER": "manual"}
    app = create_app({"SQLALCHEMY_DATABASE_URI": database, **settings})
    with app.app_context():
        subscribe.add(READER, confirmed=True)
        db.session.commit()
        form = {"project": Project.query.first().slug, "author": Author.query.first().slug}
    form |= {"action": "publish", "title": "A sample", "excerpt": "Words.", "body": "Words."}
    client = app.test_client()
    with client.session_transaction() as session:
        session["owner"] = True
    with capture(app) as outbox:
        outbox.tick()
        client.post("/editor/new", data=form | ({"notify": "on"} if ticked else {}))
        assert [mail.subject for mail in outbox.tick()] == ["A sample"] * ticked
