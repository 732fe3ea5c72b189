"""The pages about subscribers, also when they have been open for a while."""

import io
import re

import pytest
from flask import request
from playwright.sync_api import expect
from support.admin import ROOT
from support.browser import overflows, violations

from flask_subscribe.import_export import uploads
from flask_subscribe.subscribers import lifecycle

READER = "reader@example.com"
PAGE = "/subscribers/1"


def suppress(blog, reason):
    with blog.transaction():
        lifecycle.suppress(READER, reason, "")


@pytest.fixture
def open_page(visit, blog):
    blog.subscribe.admin_guard(lambda: True)
    return lambda path: visit(blog.app, ROOT + path, viewport={"width": 360, "height": 800})


@pytest.mark.every_database
def test_filtering_for_those_who_follow_everything(blog, owner):
    blog.add_many(51)
    blog.add("kiln@example.com", topics=["kiln"])
    first = owner.get("/subscribers?everything=1&status=confirmed").text
    further = re.search(rf'href="{ROOT}(\S+)">Next page', first)[1].replace("&amp;", "&")
    found = re.findall(r'/subscribers/\d+">(.+?)<', first + owner.get(further).text)
    assert (len(found), "kiln@example.com" in found) == (51, False)


def test_the_topic_filter_offers_everything(blog, open_page):
    blog.add()
    blog.add("kiln@example.com", topics=["kiln"])
    page = open_page("/subscribers")
    page.get_by_label("Topic").select_option(label="Everything")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("td a")).to_have_text([READER])
    expect(page.get_by_label("Topic").locator(":checked")).to_have_text("Everything")


@pytest.mark.parametrize("path", [PAGE, "/subscribers/new"])
def test_one_bad_field_loses_no_other(blog, open_page, path):
    blog.add()
    page = open_page(path)
    if path != PAGE:
        page.get_by_label("Address").fill("new@example.com")
        page.get_by_label("They have agreed").check()
    page.get_by_label("Cadence").select_option("weekly")
    page.get_by_label("Kiln").check()
    page.get_by_label("Time zone").fill("Asia/Tokio")
    page.locator("button.primary").click()
    expect(page.get_by_role("alert")).to_contain_text("'Asia/Tokio' is not a time zone")
    expect(page.get_by_label("Time zone")).to_have_value("Asia/Tokio")
    assert (violations(page), overflows(page)) == ([], False)
    page.get_by_label("Time zone").fill("Asia/Tokyo ")
    page.locator("button.primary").click()
    expect(page.get_by_role("status")).to_be_visible()
    saved = blog.get(READER if path == PAGE else "new@example.com")
    assert (saved.status, saved.cadence, saved.topics) == ("confirmed", "weekly", ["kiln"])
    assert saved.timezone == "Asia/Tokyo"


def test_an_old_tab_never_reverts_the_readers_change_unasked(blog, open_page):
    blog.add()
    page = open_page(PAGE)
    blog.call("update", READER, cadence="monthly")
    page.get_by_label("Kiln").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert (blog.get(READER).cadence, blog.get(READER).topics) == ("monthly", ["kiln"])

    blog.call("update", READER, cadence="none", topics=["atlas"])
    page.get_by_label("Cadence").select_option("daily")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("the cadence became none")
    assert blog.get(READER).cadence == "none"
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert (blog.get(READER).cadence, blog.get(READER).topics) == ("daily", ["atlas"])


@pytest.mark.every_database
@pytest.mark.parametrize("by", ["admin", "host"])
def test_a_pending_readers_change_survives_confirming(blog, owner, relay, by):
    blog.submit(timezone="Asia/Tokyo", topics=["atlas"])
    blog.submit(timezone="Asia/Tokyo", topics=["kiln"])
    blog.tick()
    if by == "admin":
        owner.post(PAGE, action="edit", cadence="weekly", timezone="UTC", topics=["atlas"])
    else:
        blog.call("update", READER, cadence="weekly", timezone="UTC")
    for mail in sorted(relay.mail, key=lambda mail: int(mail.message["Message-ID"][1])):
        blog.press(mail.link("/confirm/"))
    reader = blog.get(READER)
    topics = ["atlas"] if by == "admin" else ["atlas", "kiln"]
    assert (reader.cadence, reader.timezone, reader.topics) == ("weekly", "UTC", topics)


@pytest.mark.every_database
def test_an_action_done_twice_says_that_it_did_nothing(blog, owner):
    def twice(action):
        return [owner.post(PAGE, action=action).text for _ in range(2)]

    blog.add()
    assert "no change to save" in owner.post(PAGE, action="edit", cadence="each").text
    assert "confirmed already" in owner.post(PAGE, action="resend").text
    suppress(blog, "bounce")
    for action, did, did_not in [
        ("lift", "is subscribed again", "is not suppressed"),
        ("unsubscribe", "Unsubscribed.", "had unsubscribed already"),
        ("resend", "A confirmation is queued.", "waiting to go already"),
        ("erase", "Erased.", "no longer here"),
    ]:
        first, second = twice(action)
        assert (did in first, did in second, did_not in second) == (True, False, True), action
    gone = owner.get(PAGE)
    assert (gone.status_code, "no longer here" in gone.text) == (404, True)


def test_an_old_tab_does_not_overrule_a_complaint_or_an_opt_out(blog, owner):
    blog.add()
    suppress(blog, "bounce")
    old_tab = re.search(rf'action="{ROOT}(\S+)"', owner.get(PAGE).text)[1]
    suppress(blog, "complaint")
    assert "status changed" in owner.post(old_tab, action="lift").text
    assert "Nothing was sent" in owner.post(old_tab, action="resend").text
    assert blog.get(READER).reason == "complaint"
    assert "until they confirm again" in owner.post(PAGE, action="lift").text
    assert "status changed" in owner.post(old_tab, action="resend").text
    assert blog.sends() == []


def test_adding_says_when_it_only_lifted_a_suppression(blog, owner):
    suppress(blog, "complaint")
    answer = owner.post("/subscribers/new", email=READER, consent="on", lift="on")
    assert "is lifted, but nobody was added" in answer.text


def test_actions_on_a_bounced_address_say_that_it_stays_suppressed(blog, owner):
    blog.add()
    suppress(blog, "bounce")
    assert "stays suppressed" in owner.post(PAGE, action="resend").text
    assert "it will be unsubscribed" in owner.post(PAGE, action="unsubscribe").text
    owner.post(PAGE, action="lift")
    assert blog.get(READER).status == "unsubscribed"


def test_a_bounced_post_can_be_sent_again_once_the_reader_is_back(blog, open_page, relay):
    blog.add()
    relay.refuse("rcpt", "550 No such user")
    blog.publish()
    blog.tick()
    page = open_page(PAGE)
    again = page.get_by_role("button", name="Send again")
    expect(again).to_have_count(0)
    page.get_by_role("button", name="Lift the suppression").click()
    expect(again).to_be_visible()
    assert (violations(page), overflows(page)) == ([], False)
    with page.expect_request(f"**{ROOT}/mailings/1") as sent:
        again.click()
    fields = sent.value.post_data_json
    assert (fields["action"], fields["send"]) == ("resend", str(blog.sends()[0].id))


def test_a_readers_download_has_no_ids(blog, relay):
    blog.submit()
    blog.tick()
    manage = blog.press(relay.mail[0].link("/confirm/")).location
    email = blog.press(manage, action="download").json["emails"][0]
    assert set(email) == {"kind", "title", "status", "error", "created_at", "finished_at"}


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (0, "list.csv is empty"),
        (uploads.MAX_BYTES + 1, "larger than the limit of 20 MB"),
        (uploads.MAX_BYTES + 1_000_000, "larger than the limit of 20 MB"),
    ],
)
def test_an_upload_of_the_wrong_size_is_refused_on_the_import_page(owner, size, message):
    answer = owner.post("/import", files=(io.BytesIO(b"x" * size), "list.csv"))
    assert answer.status_code in (400, 413)
    assert (message in answer.text, 'name="files"' in answer.text) == (True, True)


def test_an_empty_file_is_named_in_the_browser(open_page):
    page = open_page("/import")
    empty = {"name": "list.csv", "mimeType": "text/csv", "buffer": b""}
    page.get_by_label("Files").set_input_files(empty)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("list.csv is empty")
    assert (violations(page), overflows(page)) == ([], False)


def test_a_large_upload_shows_a_stranger_no_admin_page(make_blog):
    def read_the_form_first(app):
        app.before_request(lambda: request.form and None)

    blog = make_blog(before=read_the_form_first)
    answer = blog.client.post(f"{ROOT}/import", data={"padding": "x" * 100_000})
    assert (answer.status_code, "csrf_token" in answer.text) == (413, False)
