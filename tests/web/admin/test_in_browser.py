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


@pytest.mark.parametrize("javascript", [True, False])
def test_import_takes_the_status_on_screen(visit, blog, javascript):
    page = visit(blog.app, f"{ROOT}/import", java_script_enabled=javascript)
    upload = {"name": "list.txt", "mimeType": "text/plain", "buffer": b"new@example.com"}
    page.get_by_label("Files").set_input_files(upload)
    page.get_by_label("Their status").select_option("confirmed")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Their status").select_option("pending")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Added as pending")).to_be_visible()
    assert blog.get("new@example.com").status == "pending"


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
