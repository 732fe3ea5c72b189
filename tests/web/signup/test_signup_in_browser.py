"""Filling in, correcting and leaving the sign-up forms, with JavaScript on and off."""

import pytest
from flask import render_template_string, request
from playwright.sync_api import expect
from support.browser import overflows, violations

READER, TYPO = "reader@example.com", "raeder@example.com"
HOST_PAGE = """<!doctype html><html lang="en"><title>Host</title><main><h1>Host</h1>
{{ subscribe_form(["atlas"], "panel", ask_name=True, language=language) }}</main>"""

both_ways = pytest.mark.parametrize("javascript", [True, False])


@pytest.fixture
def blog(blog):
    @blog.app.get("/host/<language>")
    def host(language):
        return render_template_string(HOST_PAGE, language=language)

    return blog


def fill_in(page, email):
    page.get_by_label("Weekly").check()
    page.get_by_label("Your name").fill("Ana")
    page.get_by_label("Email address").fill(email)


def last_request(blog):
    columns = "email, c.name, c.cadence, c.language"
    rows = "subscribe_confirmations c JOIN subscribe_subscribers s ON s.id = subscriber_id"
    return blog.sql(f"SELECT {columns} FROM {rows} ORDER BY c.id")[-1]


@both_ways
def test_a_typo_is_seen_and_corrected_in_the_forms_language(visit, blog, javascript):
    phone = {"width": 360, "height": 700}
    page = visit(blog.app, "/host/en", java_script_enabled=javascript, locale="es", viewport=phone)
    fill_in(page, TYPO)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"send a link to {TYPO}")).to_be_visible()
    if javascript:
        assert (violations(page), overflows(page)) == ([], False)
    page.get_by_text("Correct the address").click()
    expect(page.get_by_label("Email address")).to_have_value(TYPO)
    page.get_by_label("Email address").fill(READER)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"send a link to {READER}")).to_be_visible()
    assert last_request(blog) == (READER, "Ana", "weekly", "en")
    assert blog.get(READER).topics == ["atlas"]


@both_ways
def test_choosing_keeps_what_was_typed_out_of_urls(visit, blog, javascript):
    urls = []
    blog.app.before_request(lambda: urls.append(request.url))
    page = visit(blog.app, "/host/en", java_script_enabled=javascript, locale="es")
    fill_in(page, "reader@")
    page.get_by_role("button", name="Choose what you get").click()
    page.get_by_label("Kiln").check()
    expect(page.get_by_label("Email address")).to_have_value("reader@")
    page.get_by_label("Email address").fill(READER)
    page.get_by_role("button", name="Subscribe").click()
    expect(page.get_by_role("heading")).to_have_text("Check your inbox")
    assert last_request(blog) == (READER, "Ana", "weekly", "en")
    assert blog.get(READER).topics == ["atlas", "kiln"]
    assert [url for url in urls if "reader" in url or "Ana" in url] == []
    if javascript:
        page.get_by_text("Correct the address").click()
        assert violations(page) == []
    page.go_back()
    expect(page.get_by_label("Kiln")).to_be_checked()


@both_ways
@pytest.mark.parametrize("path", ["/host/en", "/subscribe?topics=atlas"])
def test_after_back_the_sentence_does_not_contradict_the_form(visit, blog, javascript, path):
    page = visit(blog.app, path, java_script_enabled=javascript)
    page.get_by_label("Weekly").check()
    page.goto("/subscribe/manage")
    page.go_back()
    expect(page.get_by_label("Weekly")).to_be_checked()
    sentence = page.locator(".subscribe-sentence")
    expect(sentence).to_be_visible(visible=javascript)
    if javascript:
        expect(sentence).to_have_text("A digest every Monday morning with posts about Atlas.")


@both_ways
def test_a_limited_form_says_why(visit, blog, javascript):
    for _ in range(5):
        blog.client.post("/subscribe", data={"email": READER})
    page = visit(blog.app, java_script_enabled=javascript)
    page.get_by_label("Email address").fill(READER)
    page.keyboard.press("Enter")
    expect(page.get_by_text("too many tries from your network")).to_be_visible()
    expect(page.get_by_label("Email address")).to_have_value(READER)


def test_a_form_that_the_host_limits_says_why(visit, blog):
    blog.app.before_request(lambda: ("No", 429) if request.method == "POST" else None)
    page = visit(blog.app)
    page.get_by_label("Email address").fill(READER)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("too many tries")
