"""The admin area, through its forms."""

import re
from datetime import timedelta

import pytest
import sqlalchemy as sa
from flask import redirect
from support.admin import ROOT, Owner

READER = "reader@example.com"
PAGES = (
    "",
    "/mailings",
    "/mailings/1",
    "/subscribers",
    "/subscribers/1",
    "/settings",
    "/letters/new",
)


def routes(blog):
    rules = [rule for rule in blog.app.url_map.iter_rules() if rule.rule.startswith(ROOT)]
    assert len(rules) > 10
    return [(m, re.sub("<.*?>", "1", rule.rule)) for rule in rules for m in rule.methods]


def crash():
    raise AttributeError("is_admin")


@pytest.mark.parametrize("guard", [None, lambda: False, crash, lambda: ("No", 403), lambda: crash])
def test_every_route_is_closed_to_a_stranger(blog, guard):
    blog.add()
    blog.publish()
    if guard:
        blog.subscribe.admin_guard(guard)
    assert {blog.client.open(url, method=method).status_code for method, url in routes(blog)} == {
        404
    }


def test_a_guard_that_redirects_lets_nobody_in(blog):
    blog.subscribe.admin_guard(lambda: redirect("/login"))
    assert {blog.client.open(url, method=method).location for method, url in routes(blog)} == {
        "/login"
    }


def test_every_post_needs_a_token(blog, owner):
    blog.app.config["WTF_CSRF_ENABLED"] = False
    for url in [url for method, url in routes(blog) if method == "POST"]:
        for data in ({}, {"csrf_token": "forged"}):
            answer = owner.client.post(url, data=data)
            assert (answer.status_code, "has expired" in answer.text) == (400, True)


@pytest.mark.every_database
def test_no_pages_queries_grow_with_the_list(blog, owner, relay):
    statements = []
    with blog.app.app_context():
        sa.event.listen(blog.db.engine, "before_cursor_execute", lambda *_: statements.append(1))

    def queries(count, start):
        readers = blog.add_many(count, start)
        relay.refuse("rcpt", "550 No such user", only=readers[::3])
        for number in range(start, start + count // 20 + 1):
            blog.publish(number)
        blog.tick()
        counts = []
        for path in PAGES:
            statements.clear()
            assert owner.get(path).status_code == 200
            counts.append(len(statements))
        return counts

    assert queries(3, 0) == queries(60, 100)


def test_an_admin_is_told_which_setting_is_missing(blog, owner):
    del blog.app.config["SUBSCRIBE_SMTP_URL"]
    assert "SUBSCRIBE_SMTP_URL is not set" in owner.get().text
    assert "SUBSCRIBE_SMTP_URL" not in blog.submit().text


def test_outside_text_is_shown_as_text(blog, owner, relay):
    blog.add("a'b&c@example.com")
    relay.refuse("rcpt", "550 5.1.1 <script>alert(1)</script>")
    blog.publish(title="<script>alert(2)</script>")
    blog.tick()
    for path in (*PAGES, "/subscribers?text=<script>alert(3)"):
        assert "<script>alert" not in owner.get(path).text
    assert "550 5.1.1 &lt;script&gt;" in owner.get("/mailings/1").text


def test_the_overview_counts_and_says_what_needs_the_owner(make_blog, relay, time):
    blog = make_blog(budget="20/hour")
    owner = Owner(blog)
    assert "No tick has run yet" in owner.get().text
    time.advance(days=40)
    blog.add_many(500)
    blog.call("unsubscribe", blog.add(topics=["atlas"]))
    blog.publish(1)
    blog.publish(2, published_at=time() - timedelta(days=30))
    blog.tick()
    page = owner.get().text
    for expected in (
        "501 joined and 1 left",
        "499 emails are queued",
        "“Post 2” is held",
        "1 of 20 in the last hour",
    ):
        assert expected in page
    assert "No tick" not in page
    relay.refuse("connect", "554 Down")
    for number in range(50):
        blog.submit(f"stranger{number}@example.org")
    blog.tick()
    assert all(text in owner.get().text for text in ("paused: 554 Down", "A flood of sign-ups"))


@pytest.mark.every_database
def test_steering_a_mailing(blog, owner, relay):
    readers = blog.add_many(6)
    relay.refuse("end", "554 Rejected", only=readers[:1])
    blog.publish()
    blog.tick(max_emails=2)
    assert "2 of 6 sent · 1 failed" in owner.post("/mailings/1", action="pause").text
    relay.mend()
    blog.tick()
    assert len(relay.mail) == 2
    owner.post("/mailings/1", action="resume")
    blog.tick()
    owner.post("/mailings/1", action="retry")
    blog.tick()
    assert relay.copies == dict.fromkeys(readers, 1)


def test_publishing_again_never_restores_what_an_admin_cancelled(blog, owner, relay, time):
    blog.add_many(3)
    blog.add(cadence="daily")
    blog.publish()
    blog.tick(max_emails=1)
    owner.post("/mailings/1", action="cancel")
    for act in (blog.withdraw, blog.publish):
        act()
        blog.tick()
    blog.run(time, every=1440, days=1)
    assert len(relay.mail) == 1


def test_a_held_post_goes_on_an_admins_word(blog, owner, relay, time):
    blog.add()
    old = time() - timedelta(days=30)
    blog.publish(published_at=old)
    assert "Post 1" in owner.get("/mailings?held=1").text
    owner.post("/mailings/1", action="send")
    blog.publish(published_at=old, title="Corrected")
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Corrected"]


@pytest.mark.every_database
def test_search_filter_and_page(blog, owner):
    blog.add_many(60)
    blog.add("a_b@bücher.example", cadence="weekly", topics=["kiln"], name="Zoë B_7")

    def found(query):
        return re.findall(r'/subscribers/\d+">(.+?)<', owner.get(f"/subscribers?{query}").text)

    for query in (
        "text=_",
        "text=zoe+b_7",
        "text=A_B@Bücher.example",
        "cadence=weekly",
        "topic=kiln&status=confirmed",
    ):
        assert found(query) == ["a_b@xn--bcher-kva.example"]
    assert (len(found("")), len(found("before=12")), found("text=%25")) == (50, 11, [])


def test_acting_for_a_subscriber(blog, owner, relay):
    assert (
        "added by an admin"
        in owner.post("/subscribers/new", email=READER, cadence="each", consent="on").text
    )
    owner.post(
        "/subscribers/1", action="edit", cadence="weekly", topics="kiln", timezone="Asia/Tokyo"
    )
    assert (blog.get(READER).cadence, blog.get(READER).topics) == ("weekly", ["kiln"])
    owner.post("/subscribers/1", action="unsubscribe")
    for action in ("lift", "edit", "resend"):
        owner.post("/subscribers/1", action=action, cadence="each")
    assert "opted out" in owner.post("/subscribers/new", email=READER, consent="on", lift="on").text
    assert blog.get(READER).status == "unsubscribed"
    blog.tick()
    blog.press(relay.mail[0].link("/confirm/"))
    assert blog.get(READER).status == "confirmed"
    owner.post("/subscribers/1", action="erase")
    assert "opted out" in owner.post("/subscribers/new", email=READER, consent="on").text


@pytest.mark.parametrize("left_too", [False, True])
def test_lifting_a_bounce_brings_back_only_those_who_did_not_leave(blog, owner, relay, left_too):
    blog.add()
    relay.refuse("rcpt", "550 No such user")
    blog.publish()
    blog.tick()
    if left_too:
        blog.call("unsubscribe", READER)
    owner.post("/subscribers/1", action="lift")
    assert blog.get(READER).status == ("unsubscribed" if left_too else "confirmed")


def test_settings_are_validated_stored_seen_by_other_processes_and_reset(
    make_blog, blog, owner, relay
):
    for bad in (
        {"budget": "lots"},
        {"post_subject": "{{nope}}"},
        {"from_name": "a\nb"},
        {"digest_hour": "24"},
    ):
        assert owner.post("/settings", reply_to="me@blog.example", **bad).status_code == 400
    assert blog.sql("SELECT * FROM subscribe_settings") == []
    owner.post(
        "/settings", from_name="Notes", reply_to="me@blog.example", post_subject="New: {{title}}"
    )
    owner.post("/settings", language="es", post_subject="Nuevo: {{title}}")
    worker = make_blog()
    blog.add()
    blog.add("es@example.com", language="es")
    blog.publish(1)
    worker.tick()
    message = relay.to(READER)[0].message
    assert [message[name] for name in ("From", "Reply-To", "Subject")] == [
        "Notes <news@blog.example>",
        "me@blog.example",
        "New: Post 1",
    ]
    assert relay.to("es@example.com")[0].subject == "Nuevo: Post 1"
    owner.post("/settings", reset="post_subject")
    blog.publish(2)
    worker.tick()
    assert relay.to(READER)[1].subject == "Post 2"


def test_a_running_tick_sees_a_new_budget(make_blog, relay):
    blog = make_blog(connections=1)
    owner = Owner(blog)
    blog.add_many(100)
    blog.publish()
    relay.delay = 0.1
    relay.rule = lambda stage, to: (
        None
        if (stage, to) != ("end", "reader1@example.com")
        else owner.post("/settings", budget="2/day") and None
    )
    blog.tick()
    assert len(relay.mail) < 50


def test_a_test_shows_the_relays_real_answer_and_holds_no_real_link(blog, owner, relay):
    blog.add()
    blog.call("send_email", "other@example.com", subject="Waits for a tick", text="x")
    relay.refuse("mail", "550 Sender not verified")
    assert "550 Sender not verified" in owner.post("/settings/test", to=READER).text
    relay.mend()
    answer = owner.post("/settings/test", to=READER, kind="post", post_subject="Unsaved: {{title}}")
    assert "250 queued as TEST" in answer.text
    (mail,) = relay.mail
    assert mail.subject == "Unsaved: A sample post"
    assert blog.press(mail.link("/unsubscribe/")).status_code == 404
