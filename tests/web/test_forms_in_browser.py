"""A reader's forms drop nothing in silence, act once, and act only on what their page showed."""

import pytest
from playwright.sync_api import expect
from support.blog import path
from support.browser import press, press_twice, violations
from support.links import READER, link, link_to_last_request

NEW = "new@example.org"


def sign_up(page, query=""):
    page.goto(f"/subscribe{query}")
    page.get_by_label("Email address").fill(READER)
    press(page, "Subscribe")
    expect(page.get_by_text("at most three links a day")).to_be_visible()


def test_a_reload_sends_no_second_email(visit, blog, time):
    page = visit(blog.app, java_script_enabled=False)
    sign_up(page)
    page.reload()
    assert len(blog.sends()) == 1
    time.advance(minutes=11)
    sign_up(page)
    assert len(blog.sends()) == 2


def test_two_panels_add_up_and_a_stale_confirm_page_shows_that_first(visit, blog):
    page = visit(blog.app)
    sign_up(page, "?topics=atlas&cadence=weekly")
    stale = page.context.new_page()
    stale.goto(path(link_to_last_request(blog, "confirm")))
    sign_up(page, "?topics=kiln")
    press(stale, "Confirm my subscription")
    expect(stale.get_by_role("alert")).to_contain_text("This changed")
    expect(stale.get_by_text("Monday morning with posts about Atlas and Kiln.")).to_be_visible()
    assert blog.get(READER).status == "pending"
    press_twice(stale, "Confirm my subscription")
    expect(stale.get_by_text("You are subscribed. Thank you!")).to_be_visible()


def test_a_subscribers_second_panel_is_offered_whole(visit, blog):
    blog.add()
    blog.submit(topics="kiln", cadence="daily", name="Jo")
    page = visit(blog.app, path(link_to_last_request(blog, "manage")))
    press_twice(page, "Save")
    expect(page.get_by_text("Your choices are saved.")).to_be_visible()
    reader = blog.get(READER)
    assert (reader.topics, reader.cadence, reader.name) == ([], "daily", "Jo")


def test_the_confirm_page_promises_no_greeting(visit, blog):
    blog.submit(name="Jo")
    page = visit(blog.app, path(link_to_last_request(blog, "confirm")))
    expect(page.get_by_text("Your name: Jo", exact=True)).to_be_visible()


def test_unsubscribing_on_the_preferences_page_can_be_undone(visit, blog):
    blog.add(cadence="weekly")
    page = visit(blog.app, path(link(blog, "preferences")))
    press_twice(page, "Unsubscribe")
    press_twice(page, "Undo")
    expect(page.get_by_text("You are subscribed. Thank you!")).to_be_visible()
    assert (blog.get(READER).status, blog.sends()) == ("confirmed", [])


def test_back_after_undo_does_not_unsubscribe_again(visit, blog):
    blog.add()
    page = visit(blog.app, path(link(blog, "unsubscribe")))
    press(page, "Unsubscribe")
    press(page, "Undo")
    expect(page.get_by_text("You are subscribed again")).to_be_visible()
    page.go_back()
    page.reload()
    expect(page.get_by_role("button", name="Unsubscribe")).to_be_visible()
    assert blog.get(READER).status == "confirmed"


def test_a_link_that_cannot_be_sent_is_said_on_the_readers_own_page(visit, blog):
    blog.add()
    for _ in range(3):
        blog.submit()
    blog.sql("DELETE FROM subscribe_sends")
    page = visit(blog.app, path(link(blog, "preferences")))
    press(page, "Email me a link")
    expect(page.get_by_role("heading", name="No link was sent")).to_be_visible()


def ask_to_move(page, blog, email):
    page.goto(path(link(blog, "manage")))
    page.get_by_label("New address").fill(email)
    press_twice(page, "Change address")


def test_a_change_of_address_is_shown_until_it_is_called_off(visit, blog):
    blog.add()
    page = visit(blog.app)
    ask_to_move(page, blog, NEW)
    expect(page.get_by_role("heading", name="Check your inbox")).to_be_visible()
    page.reload()
    assert len(blog.sends(kind="change")) == 1
    confirm = link_to_last_request(blog, "confirm")
    page.goto(path(link(blog, "manage")))
    expect(page.get_by_text(f"Your emails move to {NEW}")).to_be_visible()
    assert violations(page) == []
    press(page, "Keep my present address")
    expect(page.get_by_text("Your address stays as it is.")).to_be_visible()
    assert blog.press(confirm).status_code == 410


def test_a_change_past_the_limit_is_said_and_ends_the_earlier_link(visit, blog):
    blog.add()
    for number in range(3):
        blog.press(link(blog, "manage"), action="move", email=f"typo{number}@example.org")
    earlier = link_to_last_request(blog, "confirm")
    page = visit(blog.app)
    ask_to_move(page, blog, NEW)
    expect(page.get_by_role("alert")).to_contain_text("three changes today")
    expect(page.get_by_label("New address")).to_have_value(NEW)
    assert blog.press(earlier).status_code == 410


def test_moving_onto_a_subscription_is_said_first(visit, blog):
    blog.add(topics=["atlas"], name="Mover")
    blog.press(link(blog, "manage"), action="move", email=NEW)
    page = visit(blog.app, path(link_to_last_request(blog, "confirm")))
    blog.add(NEW, topics=["kiln"], name="Stayer")
    press(page, "Use this address")
    expect(page.get_by_text("The two subscriptions become one")).to_be_visible()
    expect(page.get_by_text("about Atlas and Kiln.")).to_be_visible()
    press_twice(page, "Use this address")
    expect(page.get_by_text("Your emails now go to this address.")).to_be_visible()
    assert (blog.get(NEW).name, blog.get(NEW).topics) == ("Stayer", ["atlas", "kiln"])


@pytest.mark.every_database
def test_erasing_just_after_a_move_still_tells_the_old_address(visit, blog, relay, time):
    blog.add(language="es")
    blog.press(link(blog, "manage"), action="move", email=NEW)
    page = visit(blog.app, path(link_to_last_request(blog, "confirm")))
    page.get_by_role("button").click()
    page.locator("summary").click()
    press_twice(page, "Borrar definitivamente")
    blog.tick()
    assert [(mail.recipients, 'lang="es"' in mail.html) for mail in relay.mail] == [
        ((READER,), True)
    ]
    time.advance(minutes=2)
    blog.tick()
    assert blog.sends() == []


@pytest.mark.parametrize("word", ["unsubscribe", "erase"])
def test_the_old_address_can_still_stop_that_notice(blog, relay, word):
    blog.call("change_email", blog.add(), NEW)
    blog.call("erase", NEW)
    blog.call(word, READER)
    blog.tick()
    assert relay.mail == []


def test_a_spanish_emails_links_open_in_spanish_even_after_erasure(visit, blog, relay):
    blog.add(language="es", name="José")
    blog.publish()
    blog.tick()
    page = visit(blog.app, path(link(blog, "manage")), locale="en-US")
    with page.expect_download() as download:
        press(page, "Descargar mis datos")
    assert "José" in download.value.path().read_text("utf-8")
    blog.call("erase", READER)
    for part in ("/unsubscribe/", "/manage/", "/subscribe?"):
        page.goto(relay.mail[0].link(part).removeprefix("https://blog.example"))
        expect(page.locator("html")).to_have_attribute("lang", "es")
