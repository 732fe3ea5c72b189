"""The reader's pages in a browser, under a strict Content-Security-Policy."""

import pytest
from flask import render_template_string
from playwright.sync_api import expect
from support.blog import path
from support.browser import overflows, violations

READER = "reader@example.com"
HOST_PAGE = """<!doctype html><html lang="en"><title>Host</title><link rel="stylesheet" href="/host.css">
<main><h1>Host</h1><p><a href="/">Link</a> <button>Button</button> <input aria-label="Field"></p>
{% if forms %}{{ subscribe_form(topics=["atlas"], style="panel") }}{{ subscribe_form() }}{% endif %}</main>"""


@pytest.fixture
def blog(blog):
    @blog.app.get("/host/<int:forms>")
    def host(forms):
        return render_template_string(HOST_PAGE, forms=forms)

    @blog.app.get("/host.css")
    def css():
        return "body { font-family: monospace; --subscribe-accent: rgb(0, 90, 0) }", {
            "Content-Type": "text/css"
        }

    @blog.app.after_request
    def strict(response):
        response.headers["Content-Security-Policy"] = "default-src 'self'"
        return response

    return blog


def mailed_links(blog, relay):
    blog.submit()
    blog.tick()
    blog.add("other@example.com")
    blog.submit("other@example.com")
    blog.publish()
    blog.tick()
    post, asked_for = sorted(relay.to("other@example.com"), key=lambda mail: mail.subject)
    found = (
        relay.mail[0].link("/confirm/"),
        asked_for.link("/manage/"),
        post.link("/manage/"),
        post.link("/unsubscribe/"),
    )
    return [path(url) for url in found]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 360)])
def test_no_reader_page_has_an_accessibility_violation(visit, blog, relay, time, scheme, width):
    confirm, manage, bulk, unsubscribe = mailed_links(blog, relay)
    page = visit(
        blog.app, "/subscribe", color_scheme=scheme, viewport={"width": width, "height": 700}
    )
    blocked = []
    page.on(
        "console",
        lambda message: "Content Security" in message.text and blocked.append(message.text),
    )

    def check(url=None, press=None):
        if url:
            page.goto(url)
        if press:
            with page.expect_navigation():
                page.get_by_role("button", name=press, exact=True).click()
        assert blocked == []
        assert (violations(page), overflows(page)) == ([], False), page.url
        blocked.clear()  # axe itself sets styles

    for url in (
        "/subscribe",
        "/subscribe/manage",
        "/subscribe/confirm/x",
        "/host/1",
        confirm,
        manage,
        bulk,
    ):
        check(url)
    check(confirm, "Confirm my subscription")
    check(f"{unsubscribe}/digest?cadence=weekly")
    check(unsubscribe)
    check(press="Unsubscribe")
    check(manage)
    page.goto("/subscribe")
    page.get_by_label("Email address").fill("a@b")
    check(press="Subscribe")
    time.advance(days=31)
    check(manage)
    check(press="Email me a link")


def test_embedded_forms_submit_in_place_with_the_browsers_zone(visit, blog):
    page = visit(blog.app, "/host/1", timezone_id="Asia/Tokyo")
    panel, footer = page.locator(".subscribe-panel"), page.locator(".subscribe-footer")
    panel.get_by_label("Weekly").check()
    expect(panel).to_contain_text("A digest every Monday morning with posts about Atlas.")
    for typed, answer in (("a@b", "does not look like"), (READER, "Check your inbox")):
        panel.get_by_label("Email address").fill(typed)
        panel.get_by_role("button", name="Subscribe").click()
        expect(panel.get_by_role("status")).to_contain_text(answer)
    expect(footer.get_by_label("Email address")).to_be_visible()
    assert page.url.endswith("/host/1")
    (asked,) = blog.sql("SELECT cadence, timezone FROM subscribe_confirmations")
    assert (tuple(asked), blog.get(READER).topics) == (("weekly", "Asia/Tokyo"), ["atlas"])


def test_an_embedded_form_works_without_javascript(visit, blog):
    page = visit(blog.app, "/host/1", java_script_enabled=False)
    page.locator(".subscribe-footer").get_by_label("Email address").fill(READER)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_have_text("Check your inbox")
    assert (blog.get(READER).status, page.context.cookies()) == ("pending", [])


def test_forms_take_the_hosts_font_and_theme_and_leak_no_style(visit, blog):
    read = """() => [...document.querySelectorAll('h1, main > p, main > p > *')].map(e => {
        const style = getComputedStyle(e); return [...style].map(name => style.getPropertyValue(name)) })"""
    page = visit(blog.app, "/host/0", viewport={"width": 900, "height": 900})
    without = page.evaluate(read)
    page.goto("/host/1")
    assert page.evaluate(read) == without
    button = page.locator(".subscribe-button").first
    expect(button).to_have_css("font-family", "monospace")
    expect(button).to_have_css("background-color", "rgb(0, 90, 0)")


@pytest.mark.parametrize("javascript", [True, False])
def test_the_manage_page(visit, blog, relay, javascript):
    page = visit(blog.app, mailed_links(blog, relay)[1], java_script_enabled=javascript)
    sentence, new = (
        page.locator("p.subscribe-sentence"),
        "A digest every morning with posts about Atlas and Kiln.",
    )
    for label in ("Atlas", "Kiln", "Daily"):
        page.get_by_label(label, exact=True).check()
    expect(sentence).to_have_text(new if javascript else "An email for every new post.")
    page.get_by_label("Time zone").select_option("Europe/Madrid")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Your choices are saved.")
    expect(sentence).to_have_text(new)
    assert blog.get("other@example.com").timezone == "Europe/Madrid"
    if javascript:
        page.get_by_role("button", name="Everything").click()
        expect(sentence).to_have_text("A digest every morning with all new posts.")

    page.get_by_label("Pause until").fill("2030-02-01")
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume now").click()
    page.get_by_role("button", name="Unsubscribe").click()
    page.get_by_role("button", name="Undo").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my data").click()
    assert '"status": "confirmed"' in download.value.path().read_text()
    page.get_by_text("Erase my data").click()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("heading")).to_have_text("Your data is erased")
    assert blog.get("other@example.com") is None
