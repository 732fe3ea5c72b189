"""Letters in the admin area, through its forms."""

import threading
from datetime import timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser
from support.admin import ROOT, Owner

from flask_subscribe.mailings import transitions

READER = "reader@example.com"


class Tab:
    """A page that stays open, and sends its form as a browser would."""

    def __init__(self, owner, path="/letters/new"):
        self.owner = owner
        self.show(owner.client.get(ROOT + path, follow_redirects=True))

    def show(self, answer):
        self.answer, self.page = answer, LexborHTMLParser(answer.text)
        self.said = " ".join(node.text() for node in self.page.css("main > .banner"))
        self.fields = {}
        for node in self.page.css("input:not([type=checkbox], [type=radio])"):
            self.fields[node.attributes["name"]] = node.attributes.get("value") or ""
        self.fields["topics"] = [
            n.attributes["value"] for n in self.page.css("[name=topics][checked]")
        ]
        for node in self.page.css("textarea"):
            self.fields["markdown"] = node.text().replace("\n", "\r\n")
        return self

    def post(self, action="", **typed):
        """The tab keeps its page, as after Back."""
        path = self.page.css_first("form").attributes.get("action") or self.answer.request.path
        return self.owner.post(
            path.removeprefix(ROOT), **{**self.fields, **typed, "action": action}
        )

    def press(self, action="", **typed):
        return self.show(self.post(action, **typed))


def draft(owner, action="save", **typed):
    return Tab(owner).press(action, **{"title": "Hi", "markdown": "First", **typed})


def scheduled(owner):
    draft(owner, "review", at="2030-01-10T09:00").press()
    return Tab(owner, "/letters/1")


def stored(blog):
    return blog.sql("SELECT status, markdown FROM subscribe_mailings ORDER BY id")


@pytest.mark.every_database
def test_a_letter_reaches_every_cadence_once(blog, owner, relay, time):
    wanted = [blog.add(f"{c}@example.com", cadence=c) for c in ("each", "weekly", "none")]
    blog.add("kiln@example.com", topics=["kiln"])
    blog.call("unsubscribe", blog.add("left@example.com"))
    editor = Tab(owner)
    typed = {"title": "We moved", "markdown": "**New** [home](/new) <script>", "topics": "atlas"}
    editor.post("review", **typed)
    review = editor.press("review", **typed)
    assert "Send to 3 readers" in review.answer.text
    assert "The letter is queued" in review.post().text
    assert "The letter is queued." in review.post().text
    blog.tick()
    time.advance(minutes=2)
    assert "has gone out" in review.press().said
    blog.tick()
    assert relay.copies == dict.fromkeys(wanted, 1)
    assert "<strong>New</strong>" in relay.mail[0].html
    assert "&lt;script&gt;" in relay.mail[0].html
    assert relay.mail[0].message["List-Unsubscribe"]


def test_a_letter_can_be_scheduled_in_the_sites_zone(make_blog, relay, time):
    blog = make_blog(timezone="Asia/Tokyo")
    blog.add(topics=["kiln"])
    tab = draft(Owner(blog))
    assert "within the next year" in tab.press("review", at="2020-01-01T09:00").said
    for at in ("soon", "0001-01-01T00:00"):
        assert "not a date" in tab.press("review", at=at).said
    assert "is scheduled" in tab.press("review", at="2030-01-10T09:00").press().said
    blog.run(time, every=719, minutes=719)
    assert relay.mail == []
    blog.run(time, every=1, minutes=1)
    assert len(relay.mail) == 1


def test_a_draft_is_listed_and_never_sent(blog, owner, relay, time):
    blog.add()
    draft(owner, title="<b>Plans", markdown="\nOne\r\nTwo", at="2030-01-09T13:00", topics="kiln")
    owner.post("/mailings/1", action="send")
    blog.run(time, every=1440, days=2)
    assert relay.mail == []
    assert "&lt;b&gt;Plans" in owner.get("/letters/new").text
    shown = Tab(owner, "/letters/1").fields
    assert (shown["markdown"], shown["at"]) == ("\r\nOne\r\nTwo", "2030-01-09T13:00")
    assert shown["topics"] == ["kiln"]


@pytest.mark.parametrize("markdown", ["", "x" * 50_001], ids=["empty", "long"])
def test_a_text_that_cannot_be_sent_is_still_saved(blog, owner, markdown):
    assert "needs a text" in draft(owner, "review", markdown=markdown).said
    assert stored(blog) == [("draft", markdown)]


def test_a_removed_topic_does_not_widen_a_letter_to_everybody(blog, owner):
    draft(owner, topics="kiln")
    blog.topics.pop()
    assert "'kiln' is not on offer" in Tab(owner, "/letters/1").press("review").said


def test_the_review_counts_the_hold(make_blog, time):
    owner = Owner(make_blog(hold_minutes=30))
    for at in ("", "2030-01-09T12:10"):
        review = draft(owner, "review", at=at)
        assert "9 Jan 2030, 12:30, after the hold" in review.answer.text
        assert review.press().said == "The letter is scheduled."


def test_a_cancelled_letter_is_not_scheduled_again_through_back(blog, owner, relay, time):
    blog.add()
    review = draft(owner, "review", at="2030-01-10T09:00")
    review.post()
    owner.post("/mailings/1", action="cancel")
    assert "was cancelled. Nothing new was scheduled." in review.press().said
    assert "you can copy it" in Tab(owner, "/letters/1").said
    review.show(owner.post("/letters/1/copy")).press("review").press()
    blog.run(time, every=1440, days=1)
    assert len(relay.mail) == 1


@pytest.mark.parametrize("action", ["save", "autosave", "review", "test", "delete"])
def test_an_older_tab_changes_nothing(blog, owner, action):
    older = draft(owner)
    Tab(owner, "/letters/1").press("save", markdown="Newer")
    answer = older.post(action, markdown="Older", to=READER)
    assert (answer.status_code, "changed on another page" in answer.text) == (409, True)
    assert stored(blog) == [("draft", "Newer")]
    if action != "autosave":
        assert older.show(answer).post("save").status_code == 409
        older.press("copy")
        assert stored(blog) == [("draft", "Newer"), ("draft", "Older")]


def test_an_older_review_sends_nothing(blog, owner):
    review = draft(owner, "review")
    Tab(owner, "/letters/1").press("save", markdown="Half a thou")
    assert "changed on another page" in review.press().said
    assert stored(blog) == [("draft", "Half a thou")]


def test_autosaves_may_lose_their_answers_or_overtake_each_other(blog, owner):
    tab = Tab(owner)
    tab.post("autosave", markdown="1", seen="1", revision="1")
    tab.post("autosave", markdown="123", seen="1 2 3", revision="3")
    tab.post("autosave", markdown="12", seen="1 2", revision="2")
    assert stored(blog) == [("draft", "123")]


def test_a_deleted_draft_stays_deleted_and_an_open_tab_keeps_its_text(blog, owner):
    other = draft(owner)
    assert Tab(owner, "/letters/1").press("delete").said == "The draft is deleted."
    assert "was deleted" in other.press("save", markdown="More").said
    assert (stored(blog), other.fields["markdown"]) == ([], "More")


@pytest.mark.every_database
def test_confirmed_changes_replace_a_scheduled_letter(blog, owner, relay, time):
    blog.add()
    scheduled(owner).press("review", markdown="Second", at="2030-01-11T09:00").press()
    assert stored(blog) == [("scheduled", "Second")]
    blog.run(time, every=1440, days=1)
    assert relay.mail == []
    blog.run(time, every=1440, days=1)
    assert ["Second" in mail.text for mail in relay.mail] == [True]


@pytest.mark.parametrize("action", ["autosave", "save", "review"])
def test_unconfirmed_changes_are_neither_sent_nor_lost(blog, owner, relay, time, action):
    blog.add()
    scheduled(owner).post(action, markdown="Second", at="")
    review = Tab(owner, "/letters/1/review")
    blog.tick()
    assert relay.mail == []
    blog.run(time, every=1440, days=1)
    assert "has gone out" in review.press().said
    blog.tick()
    assert ["First" in mail.text for mail in relay.mail] == [True]
    assert review.fields["markdown"] == "Second"
    review.press("delete")
    assert stored(blog) == [("released", "First")]


def test_unscheduling_keeps_the_latest_text(blog, owner):
    tab = scheduled(owner)
    assert tab.post("delete").status_code == 409
    assert "a draft again" in tab.press("unschedule", markdown="Second").said
    assert stored(blog) == [("draft", "Second")]


def test_a_letter_that_has_gone_cannot_be_edited(blog, owner, time):
    tab = scheduled(owner)
    blog.run(time, every=1440, days=1)
    for action in ("autosave", "save", "unschedule", "delete"):
        assert tab.post(action, markdown="Second").status_code == 409
    assert stored(blog) == [("released", "First")]


def test_changing_a_paused_letter_says_that_it_still_waits(owner):
    tab = scheduled(owner)
    owner.post("/mailings/1", action="pause")
    assert "Once you resume it" in tab.press("review", at="").answer.text
    assert "It is paused" in tab.press().said


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_a_release_does_not_come_between_an_edits_check_and_its_write(
    blog, owner, relay, time, monkeypatch
):
    blog.add()
    review = scheduled(owner).press("review", markdown="Second", at="")
    time.advance(days=1)
    update = transitions.edit

    def tick_first(*arguments, **values):
        worker = threading.Thread(target=blog.tick)
        worker.start()
        worker.join()
        update(*arguments, **values)

    monkeypatch.setattr(transitions, "edit", tick_first)
    review.press()
    blog.tick()
    assert ["Second" in mail.text for mail in relay.mail] == [True]


def test_a_test_has_the_typed_text_and_a_reload_sends_no_other(blog, owner, relay):
    tab = draft(owner, "test", to="nobody")
    assert "No test was sent" in tab.said
    assert "250 queued as TEST" in tab.press("test", title="Typed", to=READER).said
    assert tab.answer.request.method == "GET"
    assert [mail.subject for mail in relay.mail] == ["Typed"]
    assert stored(blog) == [("draft", "First")]


def test_a_letter_from_code_can_be_edited(blog, owner, time):
    blog.call("send_letter", "Hi", "First", send_at=time() + timedelta(days=1, seconds=30))
    assert "has no changes" in Tab(owner, "/letters/1").press("review").said
    Tab(owner, "/letters/1").press("review", markdown="Second").press()
    assert stored(blog) == [("scheduled", "Second")]


def test_a_post_is_no_letter(blog, owner):
    blog.publish()
    assert "no such letter" in Tab(owner, "/letters/1").said
    assert "no such letter" in owner.post("/letters/1/copy").text
