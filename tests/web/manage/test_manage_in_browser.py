"""The pages where readers help themselves, in a browser with JavaScript and without."""

import pytest
from playwright.sync_api import expect
from support.browser import overflows, violations
from support.links import READER, link, link_to_last_request

NEW = "new@example.org"
PHONE = {"width": 360, "height": 640}
OVERRIDES = {
    "choices": """{% call post("save") %}
        <input type="hidden" name="cadence" value="daily"><button>Save</button>{% endcall %}""",
    "leaving": """{% call post("pause") %}
        <label>Pause until <input type="date" name="until"></label><button>Pause</button>{% endcall %}""",
}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("javascript", [True, False])
def test_a_second_panel_a_pause_and_a_change_of_address(visit, blog, javascript):
    blog.add(topics=["atlas"])
    blog.submit(topics="kiln")
    offer = link_to_last_request(blog, "manage")
    page = visit(blog.app, offer, java_script_enabled=javascript, viewport=PHONE)
    expect(page.get_by_role("status")).to_contain_text("You asked to follow Kiln.")
    expect(page.get_by_role("button", name="Save")).to_be_in_viewport()
    press(page, "Save")
    assert blog.get(READER).topics == ["atlas", "kiln"]

    page.get_by_label("Weekly").check()
    page.get_by_label("Your name").fill("Sample")
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    press(page, "Pause")
    expect(page.get_by_role("alert")).to_contain_text("Choose a date")
    page.get_by_label("Pause until").fill("2030-02-01")
    press(page, "Pause")
    expect(page.get_by_text("paused until February 1, 2030")).to_be_visible()
    saved = blog.get(READER)
    assert (saved.cadence, saved.name, saved.timezone) == ("weekly", "Sample", "Asia/Tokyo")

    page.get_by_label("Pause until").fill("2030-03-01")
    page.get_by_label("Pause until").press("Enter")  # which presses Save
    expect(page.get_by_text("paused until March 1, 2030")).to_be_visible()

    page.get_by_label("New address").fill(NEW)
    press(page, "Change address")
    page.goto(link_to_last_request(blog, "confirm"))
    press(page, "Use this address")
    expect(page.get_by_text(NEW)).to_be_visible()
    page.goto(offer)
    press(page, "Unsubscribe")
    assert blog.get(NEW).status == "unsubscribed"


@pytest.mark.parametrize("block", OVERRIDES)
def test_pause_works_beside_an_overridden_block(visit, blog, block):
    blog.add(topics=["atlas"])
    source = '{%% extends "subscribe/pages/manage.html" %%}{%% block %s %%}%s{%% endblock %%}'
    blog.template("subscribe/pages/manage.html", source % (block, OVERRIDES[block]))
    page = visit(blog.app, link(blog, "manage"))
    page.get_by_label("Pause until").fill("2030-02-01")
    press(page, "Pause")
    reader = blog.get(READER)
    assert (reader.paused_until.month, reader.cadence, reader.topics) == (2, "each", ["atlas"])


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 360)])
def test_no_page_has_an_accessibility_violation(visit, blog, scheme, width):
    blog.submit("pending@example.com")
    blog.add(topics=["atlas", "category:2", "category:7"], cadence="weekly")
    blog.submit(topics="kiln")
    offer, unsubscribe = link_to_last_request(blog, "manage"), link(blog, "unsubscribe")
    blog.press(offer, action="move", email=NEW)
    change = link_to_last_request(blog, "confirm")
    page = visit(blog.app, offer, color_scheme=scheme, viewport={"width": width, "height": 700})

    def check(url):
        page.goto(url)
        assert (violations(page), overflows(page)) == ([], False), url

    for url in (offer, link(blog, "manage", "pending@example.com"), f"{unsubscribe}/preferences"):
        check(url)
    check(change)
    press(page, "Use this address")
    check(unsubscribe)
