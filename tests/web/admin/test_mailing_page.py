"""A mailing's page says what is so, and its buttons check the present state."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect
from support.admin import ROOT
from support.browser import overflows, violations


def test_a_sent_post_has_no_buttons_and_a_stale_one_changes_nothing(blog, owner):
    blog.add()
    blog.publish()
    blog.tick()
    answer = owner.post("/mailings/1", action="pause")
    assert "Nothing was changed. This mailing is finished." in answer.text
    assert 'value="cancel"' not in answer.text


@pytest.mark.parametrize("action", ["send", "pause", "resume", "cancel", "retry"])
def test_nothing_claims_to_work_on_a_cancelled_letter(blog, time, owner, action):
    blog.call("send_letter", "News", "Text", send_at=time() + timedelta(days=1))
    owner.post("/mailings/1", action="cancel")
    assert "Nothing was changed." in owner.post("/mailings/1", action=action).text


def test_a_post_goes_before_its_date_only_after_a_question(blog, relay, time, owner):
    blog.add()
    blog.publish(published_at=time() + timedelta(days=2))
    assert "its link may lead nowhere" in owner.get("/mailings/1").text
    assert "dated in the future" in owner.post("/mailings/1", action="send").text
    blog.tick()
    assert relay.mail == []
    owner.post("/mailings/1", action="send", sure="yes")
    blog.tick()
    assert len(relay.mail) == 1


@pytest.mark.every_database
def test_a_bounced_post_can_be_sent_once_the_bounce_is_lifted(blog, relay, owner):
    reader = blog.add()
    relay.refuse("rcpt", "550 5.1.1 No such user")
    blog.publish()
    blog.tick()
    relay.mend()
    assert "Nothing was changed." in owner.post("/mailings/1", action="resend", send=1).text
    owner.post("/subscribers/1", action="lift")
    assert "Send again" in owner.get("/mailings/1").text
    answers = [owner.post("/mailings/1", action="resend", send=1).text for _ in range(2)]
    assert ["queued again" in answer for answer in answers] == [True, False]
    blog.tick()
    assert relay.copies == {reader: 1}


def test_every_figure_on_screen_is_what_the_relay_saw(make_blog, relay, time, visit):
    blog = make_blog(budget="1000/minute; 20/day")
    blog.subscribe.admin_guard(lambda: True)
    readers = blog.add_many(29)
    refusals = dict.fromkeys(readers[1:20:2], "554 5.7.1 Message rejected as spam")
    refusals |= {readers[2]: "550 5.1.1 No such user", readers[4]: "450 4.2.1 Mailbox busy"}

    def refuse(stage, address):
        return refusals.get(address) if stage == "rcpt" else None

    relay.rule = refuse
    blog.app.config["SUBSCRIBE_CONNECTIONS"] = 1
    blog.publish()
    blog.tick()
    page = visit(blog.app, f"{ROOT}/mailings/1")
    figures = page.locator("#figures")
    assert (len(relay.asked), len(relay.mail)) == (18, 7)
    expect(figures).to_contain_text("7 of 29 sent · done in 2 days")
    expect(figures).to_contain_text("The budget has room again in 1 day.")
    expect(figures).to_contain_text("450 4.2.1 Mailbox busy Next try: not before 9 Jan 2030, 12:0")
    assert (violations(page), overflows(page)) == ([], False)

    relay.refuse("connect", "554 Down for maintenance")
    time.advance(days=1, minutes=1)
    blog.tick()
    expect(figures).to_contain_text("The relay is paused: 554 Down")  # with no reload
    del refusals[readers[4]]
    relay.rule = refuse
    blog.run(time, every=2, minutes=2)
    blog.run(time, every=25 * 60, days=1)
    assert len(relay.mail) == 18
    expect(figures).to_contain_text("18 of 29 sent · 10 failed · 1 bounced")
    expect(figures.locator(".badge").first).to_have_text("10 failed")

    page.goto(ROOT)
    expect(page.locator("main")).to_contain_text("5 of 20 in the last day. Mailings stop at 18")
    page.get_by_role("link", name="Open the mailing").click()
    relay.mend()
    page.get_by_role("button", name="Retry the failures").click()
    expect(page.get_by_role("status")).to_have_text("Failed emails queued again: 10.")
    blog.run(time, every=13 * 60, days=1)
    expect(figures).to_contain_text("28 of 29 sent · 1 bounced")
    assert sorted(relay.copies.values()) == [1] * 28


def test_the_overview_links_to_those_who_follow_everything_and_shows_sources(blog, owner):
    blog.add("all@example.com")
    blog.add("some@example.com", topics=["atlas"])
    blog.submit("new@example.com", source="sidebar")
    overview = owner.get("").text
    assert "sidebar" in overview
    assert f'href="{ROOT}/subscribers?status=confirmed&amp;everything=1">Everything' in overview
    listed = owner.get("/subscribers?status=confirmed&everything=1").text
    assert ("all@example.com" in listed, "some@example.com" in listed) == (True, False)


def test_a_paused_letter_can_be_edited_after_its_time(blog, relay, time, owner):
    blog.add()
    blog.call("send_letter", "News", "Text", send_at=time() + timedelta(hours=1))
    owner.post("/mailings/1", action="pause")
    blog.run(time, every=120, hours=2)
    assert "Edit or reschedule" in owner.get("/mailings/1").text
    assert blog.cli("status").exit_code == 0
    owner.post("/mailings/1", action="resume")
    blog.tick()
    assert len(relay.mail) == 1


def test_without_ticks_no_finish_is_promised(blog, time, owner):
    blog.add_many(3)
    blog.publish()
    blog.tick(max_emails=1)
    assert "done any moment now" in owner.get("/mailings").text
    time.advance(hours=5)
    page = owner.get("/mailings/1").text
    assert ("No tick has run lately" in page, "done " in page) == (True, False)
