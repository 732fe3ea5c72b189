"""The admin area in a browser."""

import pytest
from flask_talisman import Talisman
from playwright.sync_api import expect
from support.admin import ROOT
from support.browser import overflows, violations


@pytest.fixture
def blog(make_blog, time, relay):
    def protect(app):
        Talisman(app, force_https=False, session_cookie_secure=False)

    blog = make_blog(before=protect, owner_email="owner@blog.example")
    blog.subscribe.admin_guard(lambda: True)
    relay.refuse("rcpt", "550 No such user", only=blog.add_many(6)[:1])
    blog.publish()
    blog.tick(max_emails=2)
    return blog


def test_edit_a_subject_see_the_preview_change_and_send_a_test(visit, blog, relay):
    page = visit(blog.app, f"{ROOT}/settings")
    preview = page.frame_locator("iframe[sandbox]")
    expect(preview.locator("h1")).to_have_css("font-size", "30px")
    page.get_by_label("Confirm subject").fill("Join {{site}}")
    page.get_by_label("Confirm intro").fill("Nearly there.")
    expect(page.locator(".subject")).to_contain_text("Join Example")
    expect(preview.locator(".card")).to_contain_text("Nearly there.")
    page.get_by_label("Narrow").check()
    assert page.locator("iframe").bounding_box()["width"] < 400
    page.get_by_label("Text", exact=True).check()
    expect(page.locator("pre")).to_contain_text("/confirm/sample")
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_role("status")).to_contain_text("250 queued as TEST")
    assert relay.to("owner@blog.example")[0].subject == "Join Example"
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Reset confirm subject").click()
    expect(page.get_by_label("Confirm subject")).to_have_value(
        "Confirm your subscription to {{site}}"
    )


def test_pause_and_resume_a_mailing(visit, blog, relay):
    page = visit(blog.app, f"{ROOT}/mailings")
    page.get_by_role("link", name="Post 1").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    blog.tick()
    assert len(relay.mail) == 2
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("status")).to_have_text("Resumed.")
    blog.tick()
    page.reload()
    expect(page.get_by_text("5 of 6 sent · 1 bounced")).to_be_visible()


def test_write_a_letter(visit, blog, relay):
    blog.tick()  # in which the dead address is suppressed
    page = visit(blog.app, f"{ROOT}/letters/new")
    page.get_by_label("Subject").fill("We have moved")
    page.get_by_label("Text, in Markdown").fill("A **new** home.\n\nSecond paragraph.")
    expect(page.frame_locator("iframe").locator(".prose strong")).to_have_text("new")
    page.get_by_role("button", name="Review").click()
    assert violations(page) == []
    page.get_by_role("button", name="Send to 5 readers").dblclick()
    expect(page.get_by_role("heading", name="We have moved")).to_be_visible()
    blog.tick()
    assert [mail.subject for mail in relay.mail].count("We have moved") == 5


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
def test_no_admin_page_has_an_accessibility_violation(visit, blog, scheme, width):
    page = visit(blog.app, ROOT, color_scheme=scheme, viewport={"width": width, "height": 800})
    rules = [rule for rule in blog.app.url_map.iter_rules() if "GET" in rule.methods]
    for rule in [r for r in rules if r.rule.startswith(ROOT) and "export" not in r.rule]:
        page.goto(rule.build({"id": 1}, append_unknown=False)[1])
        assert (violations(page), overflows(page)) == ([], False), page.url


def test_reset_saves_nothing_else_and_keeps_what_is_typed(visit, blog):
    page = visit(blog.app, f"{ROOT}/settings")
    page.get_by_label("Confirm subject").fill("Join {{site}}")
    page.get_by_label("Footer", exact=True).fill("Thank you for reading.")
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Post subject").fill("Half-typ")
    page.get_by_label("Footer", exact=True).fill("")
    page.get_by_label("Budget", exact=True).fill("500/")
    page.get_by_role("button", name="Reset confirm subject").click()
    expect(page.get_by_role("status")).to_contain_text("not saved")
    expect(page.get_by_label("Post subject")).to_have_value("Half-typ")
    assert blog.sql("SELECT * FROM subscribe_settings") == [("footer:", "Thank you for reading.")]


def test_see_a_mailings_email_and_send_a_test(visit, blog, relay):
    blog.publish(2, html='<p>Real words</p><img src="http://localhost/a.png" alt="A">')
    page = visit(blog.app, f"{ROOT}/mailings/2")
    expect(page.frame_locator("iframe").locator(".prose")).to_contain_text("Real words")
    expect(page.get_by_label("Warnings")).to_contain_text("http://localhost/a.png")
    assert violations(page) == []
    page.get_by_label("Narrow").check()
    assert page.locator("iframe").bounding_box()["width"] < 400
    page.get_by_label("Text", exact=True).check()
    expect(page.locator("pre")).to_be_visible()
    address = page.get_by_label("Address for a test")
    expect(address).to_have_value("owner@blog.example")
    address.fill("me@example.com")
    page.get_by_role("button", name="Send me a test").click()
    expect(page.get_by_text("250 queued as TEST")).to_be_visible()
    page.reload()
    expect(address).to_have_value("me@example.com")
    assert [mail.subject for mail in relay.to("me@example.com")] == ["Post 2"]


def test_warnings_follow_what_is_typed(visit, blog):
    page = visit(blog.app, f"{ROOT}/settings")
    expect(page.get_by_label("Warnings")).to_be_hidden()
    blog.app.config["SUBSCRIBE_LOGO_URL"] = "/<b>logo.svg"
    page.get_by_label("Post intro").fill("Hello")
    expect(page.get_by_label("Warnings")).to_contain_text("/<b>logo.svg")
    del blog.app.config["SUBSCRIBE_LOGO_URL"]
    page.get_by_label("Post intro").fill("Hello again")
    expect(page.get_by_label("Warnings")).to_be_hidden()


def test_reloading_a_tests_result_sends_no_second_and_keeps_the_text(visit, blog, relay):
    page = visit(blog.app, f"{ROOT}/settings")
    page.get_by_label("Post subject").fill("Typed: {{title}}")
    page.get_by_label("Address for a test").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("250 queued as TEST")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("no second test")
    assert len(relay.to("owner@blog.example")) == 1
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_role("status")).not_to_contain_text("no second test")
    subjects = [mail.subject for mail in relay.to("owner@blog.example")]
    assert subjects == ["Typed: A sample post"] * 2


@pytest.mark.parametrize("javascript", [True, False])
def test_typed_text_survives_a_change_of_language(visit, blog, javascript):
    page = visit(blog.app, f"{ROOT}/settings", java_script_enabled=javascript)
    footer = page.get_by_label("Footer", exact=True)

    def open_tab(name):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("button", name=name)).to_have_attribute("aria-current", "true")

    page.get_by_label("Sender name").fill("Notes")
    footer.fill('"Thanks" <3')
    open_tab("Español")
    expect(footer).to_have_value('"Thanks" <3')
    footer.fill("Gracias")
    open_tab("English")
    open_tab("All languages")
    expect(footer).to_have_value('"Thanks" <3')
    assert blog.sql("SELECT * FROM subscribe_settings") == []
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert dict(blog.sql("SELECT * FROM subscribe_settings")) == {
        "from_name": "Notes",
        "footer:": '"Thanks" <3',
        "footer:es": "Gracias",
    }


def test_an_older_tab_saves_only_what_was_changed_in_it(visit, blog):
    older = visit(blog.app, f"{ROOT}/settings")
    newer = older.context.new_page()
    newer.goto(f"{ROOT}/settings")
    for page, label, text in ((newer, "Budget", "500/day"), (older, "Digest hour", "9")):
        page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("status")).to_have_text("Saved.")
    stored = dict(blog.sql("SELECT * FROM subscribe_settings"))
    assert stored == {"budget": "500/day", "digest_hour": "9"}
