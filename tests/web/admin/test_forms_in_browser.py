"""An admin's forms act once, only on what their page showed, and ask before what is final."""

import time as real_time
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from support.admin import ROOT
from support.browser import overflows, press, press_twice, violations

from flask_subscribe import InvalidInput, clock

READER, OTHER = "reader@example.com", "other@example.com"


@pytest.fixture
def open_page(visit, blog):
    blog.subscribe.admin_guard(lambda: True)
    return lambda path="", **options: visit(blog.app, ROOT + path, **options)


def ask_and_press_twice(page, label):
    page.locator("summary", has_text=label).click()
    press_twice(page, f"Yes, {label.lower()}")


def write(page, subject, text):
    page.get_by_label("Subject").fill(subject)
    page.get_by_label("Text, in Markdown").fill(text)


def letters(blog):
    return blog.sql("SELECT title FROM subscribe_mailings WHERE kind = 'letter'")


@pytest.mark.every_database
def test_a_double_click_on_a_letters_buttons_acts_once_and_says_so(open_page, blog, relay):
    blog.add()
    page = open_page("/letters/new")
    write(page, "Hello", "Some text.")
    press_twice(page, "Review")
    press_twice(page, "Send to 1 reader")
    expect(page.get_by_role("status")).to_have_text("The letter is queued.")
    page.reload()
    press_twice(page, "Copy to a new draft")
    expect(page.get_by_text("This is the copy.")).to_be_visible()
    press_twice(page, "Save as a copy")
    page.locator("summary", has_text="Delete").click()
    press_twice(page, "Yes, delete the draft")
    expect(page.get_by_text("The draft is deleted.")).to_be_visible()
    blog.tick()
    assert (len(letters(blog)), len(relay.mail)) == (2, 1)


def test_a_double_click_on_any_other_button_is_told_that_it_worked(open_page, blog):
    def told(message):
        expect(page.locator(".banner.good")).to_contain_text(message)

    page = open_page("/subscribers/new")
    page.get_by_label("Address").fill(READER)
    page.get_by_label("They have agreed already").check()
    press_twice(page, "Add")
    told(f"Added {READER}")
    page.get_by_label("Name").fill("Jo")
    press_twice(page, "Save")
    told("Saved.")
    page.get_by_label("New address").fill(OTHER)
    press_twice(page, "Change the address")
    told("The address is changed")
    reader_page = page.url

    blog.publish(published_at=clock.now() + timedelta(days=1))
    page.goto(f"{ROOT}/mailings/1")
    for button, message in (("Pause", "Paused."), ("Resume", "Resumed.")):
        press_twice(page, button)
        told(message)
    ask_and_press_twice(page, "Cancel")
    told("Cancelled.")

    page.goto(ROOT)
    for button, message in (("Pause sending", "is paused."), ("Resume sending", "next tick")):
        press_twice(page, button)
        told(message)
    page.goto(f"{ROOT}/settings")
    page.get_by_label("Sender name").fill("Sample")
    press_twice(page, "Save")
    told("Saved.")

    page.goto(reader_page)
    ask_and_press_twice(page, "Unsubscribe")
    told("Unsubscribed.")
    press_twice(page, "Send a confirmation")
    told("A confirmation is queued.")
    ask_and_press_twice(page, "Erase")
    told("Erased.")


def test_send_now_in_a_stale_tab_sends_nothing(open_page, blog, relay):
    blog.add()
    blog.call("send_letter", "First", "Text", send_at=clock.now() + timedelta(days=1))
    stale = open_page("/mailings/1")
    page = stale.context.new_page()
    page.goto(f"{ROOT}/letters/1")
    write(page, "Second", "Other text")
    press(page, "Review")
    press(page, "Schedule for 1 reader")
    stale.bring_to_front()
    expect(stale.get_by_text("This was edited after you opened the page.")).to_be_visible()
    ask_and_press_twice(stale, "Send now")
    expect(stale.get_by_role("status")).to_contain_text("Nothing was changed. It was edited")
    blog.tick()
    assert relay.mail == []
    ask_and_press_twice(stale, "Send now")
    expect(stale.get_by_role("status")).to_contain_text("released")
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Second"]


def test_review_works_after_idle_hours(open_page, monkeypatch):
    page = open_page("/letters/new", java_script_enabled=False)
    write(page, "Hello", "Some text.")
    later = int(real_time.time()) + 9 * 3600
    monkeypatch.setattr("itsdangerous.timed.TimestampSigner.get_timestamp", lambda _: later)
    press(page, "Review")
    expect(page.get_by_role("heading", name="Ready to send?")).to_be_visible()


def test_a_merge_tag_is_named_while_writing_and_the_text_is_kept(open_page):
    page = open_page("/letters/new")
    write(page, "Hello", "Hi {{first_name}}")
    expect(page.locator("[data-show=error]")).to_contain_text("A letter has {{name}}")
    press(page, "Review")
    expect(page.get_by_role("status")).to_contain_text("{{first_name}} is no placeholder")
    expect(page.get_by_label("Text, in Markdown")).to_have_value("Hi {{first_name}}")


@pytest.mark.parametrize(
    "tag",
    [
        *("{{first_name}}", "{{ subscriber.first_name }}", "{{name}", "{name}}", "{first_name}"),
        *("*|FNAME|*", "%%FIRSTNAME%%", "{$name}", "[subscriber:firstname]", "{% if paid %}"),
    ],
)
def test_a_tag_that_is_not_ours_is_refused_outside_code(blog, tag):
    for subject, text in (("Hi", f"Hi {tag} there"), (f"Hi {tag}", "Text"), ("Hi", f"[a]({tag})")):
        with pytest.raises(InvalidInput, match="is no placeholder of ours"):
            blog.call("send_letter", subject, text)
    assert blog.call(
        "send_letter", "Hi {{name}}", f"`{tag}`\n\n    {tag}\n\n\\{{\\{{name}}}} {{x}}"
    )


def test_a_letters_links_are_read_as_meant(open_page):
    page = open_page("/letters/new")
    meant = {
        "[x](www.example.org)": "https://www.example.org",
        "[x](example.org/a)": "https://example.org/a",
        "[x](ann@example.org)": "mailto:ann@example.org",
        "[x](notes.html)": "https://blog.example/notes.html",
        "(https://example.org/b).": "https://example.org/b",
        "www.example.org/c, and setup.py": "https://www.example.org/c",
    }
    write(page, "Hello", "\n\n".join(meant) + "\n\nA claim[^1]\n\n[^1]: Its source.")
    prose = page.frame_locator("iframe").locator(".prose")
    expect(prose).to_contain_text("Its source.")
    assert "[^1]" not in prose.inner_text()
    assert [a.get_attribute("href") for a in prose.locator("a[href]").all()] == [*meant.values()]


@pytest.mark.parametrize(
    ("words", "error"),
    [("Hi {{name}, welcome", "It has no placeholder {{name}"), ("", "It cannot be empty.")],
)
def test_a_slip_in_the_words_is_refused_in_plain_words(open_page, words, error):
    page = open_page("/settings")
    page.get_by_label("Post subject").fill(words)
    press(page, "Save")
    expect(page.get_by_role("alert").first).to_contain_text(f"Post subject: {error}")


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_change_to_another_readers_address_shows_both_and_asks(open_page, blog, confirmed):
    blog.add(topics=["atlas"])
    blog.call("add", OTHER, ["kiln"], confirmed=confirmed, name="Other")
    page = open_page("/subscribers/1", viewport={"width": 360, "height": 800})
    page.get_by_label("New address").fill(OTHER)
    press(page, "Change the address")
    expect(page.get_by_role("alert")).to_contain_text("become one" if confirmed else "be deleted")
    assert (violations(page), overflows(page), blog.get(READER).status) == ([], False, "confirmed")
    press_twice(page, "Yes, make one of them")
    expect(page.get_by_role("heading", name=OTHER)).to_be_visible()
    assert blog.get(OTHER).topics == (["atlas", "kiln"] if confirmed else ["atlas"])


def test_a_paused_mailing_shows_as_queued_and_has_a_banner(open_page, blog):
    blog.add_many(5)
    blog.publish()
    blog.tick(max_emails=2)
    blog.call("pause", 1)
    page = open_page()
    expect(page.get_by_text("“Post 1” is paused, with 3 emails unsent.")).to_be_visible()
    expect(page.locator(".card", has_text="Queued")).to_contain_text("3 paused")


@pytest.mark.every_database
def test_every_failure_is_listed_and_erasing_changes_no_past_count(open_page, blog, relay, time):
    blog.add()
    blog.add(OTHER)
    for number in range(1, 6):
        blog.publish(number)
    blog.tick()
    blog.sql(f"UPDATE subscribe_sends SET status = 'failed' WHERE recipient = '{OTHER}'")
    blog.sql("UPDATE subscribe_tallies SET kind = 'changed'")
    blog.call("unsubscribe", OTHER)
    page = open_page()
    expect(page.locator(".banner", has_text="failed")).to_have_count(5)
    blog.call("erase", READER)
    blog.call("erase", OTHER)
    page.reload()
    expect(page.locator(".card", has_text="Sent today").locator("dd")).to_have_text("5")
    expect(page.get_by_role("img")).to_have_accessible_name("2 joined and 2 left in 30 days")
    page.goto(f"{ROOT}/mailings/1")
    expect(page.get_by_text("1 of its emails failed, and cannot be listed")).to_be_visible()


def test_after_cancel_the_counts_follow_what_the_relay_still_takes(open_page, blog):
    blog.add_many(3)
    blog.publish()
    blog.tick(max_emails=1)
    blog.sql("UPDATE subscribe_sends SET status = 'sending', started = true WHERE id = 2")
    page = open_page("/mailings/1")
    ask_and_press_twice(page, "Cancel")
    expect(page.get_by_text("1 of 3 sent")).to_be_visible()
    blog.sql("UPDATE subscribe_sends SET status = 'sent' WHERE id = 2")
    expect(page.get_by_text("2 of 3 sent")).to_be_visible()


def test_the_emails_that_were_put_off_are_counted_as_they_are_listed(open_page, blog, time):
    blog.add_many(4)
    blog.publish()
    blog.tick(max_emails=1)
    blog.sql("UPDATE subscribe_sends SET attempts = 1 WHERE status = 'queued'")
    page = open_page("/mailings/1")
    expect(page.get_by_text("3 emails were put off")).to_be_visible()
    expect(page.get_by_text("Next try:")).to_have_count(3)


@pytest.mark.every_database
def test_search_ignores_accents_and_the_curl_of_an_apostrophe(open_page, blog):
    names = ["GARCÍA", "Garci\u0301a", "O'Neil (Jr.)", "Søren Łoś", "Ольга", "a+b\\c"]
    for number, name in enumerate(names):
        blog.add(f"r{number}@example.com", name=name)
    page = open_page("/subscribers", viewport={"width": 360, "height": 800})
    found = {
        "garcia": 2,
        "garcía": 2,
        "o’neil (jr.": 1,
        "soren los": 1,
        "ольга": 1,
        "+b\\": 1,
        ".*": 0,
    }
    for text, count in found.items():
        page.get_by_role("searchbox").fill(text)
        press(page, "Search")
        expect(page.locator("tbody tr")).to_have_count(count)
    cadence = page.get_by_label("Cadence")
    width = cadence.bounding_box()["width"]
    cadence.evaluate("select => select.style.flex = 'none'")
    assert width >= cadence.bounding_box()["width"]


def test_the_budget_says_that_the_local_inbox_ignores_it(visit, make_blog):
    blog = make_blog({"TESTING": True, "SUBSCRIBE_SMTP_URL": None})
    blog.subscribe.admin_guard(lambda: True)
    page = visit(blog.app, ROOT)
    for path in ("", "/settings"):
        page.goto(ROOT + path)
        expect(page.get_by_text("which ignores the budget")).to_be_visible()
    assert "ignores the budget" in blog.cli("status").output
