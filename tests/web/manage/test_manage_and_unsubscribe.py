"""Unsubscribing, the manage page, and what each kind of link may do."""

import pytest
from flask import session
from selectolax.lexbor import LexborHTMLParser
from support.admin import Owner
from support.blog import path

READER = "reader@example.com"


@pytest.fixture
def links(blog, relay):
    blog.add(topics=["atlas"])
    blog.submit()
    blog.publish(topics=["atlas"])
    blog.tick()
    post, asked_for = sorted(relay.mail, key=lambda mail: mail.subject)
    relay.accepted.clear()
    return {
        "manage": asked_for.link("/manage/"),
        "bulk": post.link("/manage/"),
        "unsubscribe": post.message["List-Unsubscribe"].strip("<>"),
    }


def everything(blog):
    tables = ("subscribers", "sends", "confirmations", "optouts", "tickets")
    return [blog.sql(f"SELECT * FROM subscribe_{table}") for table in tables]


@pytest.mark.parametrize(
    "body",
    [
        {"data": {"List-Unsubscribe": "One-Click"}},
        {"data": {"List-Unsubscribe": "One-Click"}, "content_type": "multipart/form-data"},
        {"data": b"\xff" * 200_000, "content_type": "multipart/form-data; boundary=x"},
        {},
    ],
)
def test_one_click_acts_on_any_post(blog, links, body):
    answer = blog.app.test_client(use_cookies=False).post(links["unsubscribe"], **body)
    assert (answer.status_code, "Set-Cookie" in answer.headers) == (200, False)
    assert blog.get(READER).status == "unsubscribed"


def test_get_and_head_change_nothing(blog, links):
    before = everything(blog)
    urls = [*links.values(), links["unsubscribe"] + "/digest?cadence=weekly"]
    urls.append(links["unsubscribe"] + "/preferences")
    for url in [*urls, links["manage"] + "?action=erase"]:
        for method in ("GET", "HEAD"):
            answer = blog.client.open(url, method=method)
            assert answer.status_code == 200
            assert answer.headers["Cache-Control"] == "no-store, no-transform"
            assert "noindex" in answer.headers["X-Robots-Tag"]
    assert blog.open(links["unsubscribe"]).text.count("<button") == 1
    assert everything(blog) == before


def test_a_token_serves_one_purpose_and_cannot_be_forged(blog, links):
    token = links["unsubscribe"].rpartition("/")[2]
    blog.add("other@example.com")
    for url in (
        f"/subscribe/manage/{token}",
        f"/subscribe/unsubscribe/2{token[1:]}",
        "/subscribe/confirm/x",
    ):
        answer = blog.press(url)
        assert (answer.status_code, "belongs to no subscription" in answer.text) == (404, True)


def test_links_hold_no_address_and_survive_a_new_secret_key(blog, links, time):
    blog.app.secret_key = "another"
    assert not any("reader" in url for url in links.values())
    assert blog.open(links["manage"]).status_code == 200
    time.advance(days=3000)
    assert blog.press(links["unsubscribe"]).status_code == 200


def test_undo_lasts_ten_minutes(blog, links, time):
    undo = links["unsubscribe"] + "/undo"
    assert "Undo" in blog.press(links["unsubscribe"]).text
    time.advance(minutes=10)
    blog.press(undo)
    assert (blog.get(READER).status, blog.get(READER).topics) == ("confirmed", ["atlas"])
    blog.press(links["unsubscribe"])
    time.advance(minutes=11)
    blog.press(links["unsubscribe"])
    assert blog.press(undo).status_code == 410
    assert blog.get(READER).status == "unsubscribed"


def test_undo_keeps_a_pause(blog, links):
    blog.press(links["manage"], action="pause", until="2030-02-01")
    blog.press(links["unsubscribe"])
    undone = blog.press(links["unsubscribe"] + "/undo")
    assert "paused until February 1, 2030" in blog.open(undone.location).text
    assert (blog.get(READER).status, blog.get(READER).paused_until.month) == ("confirmed", 2)


def test_only_a_readers_own_opt_out_can_be_undone(blog, links):
    blog.call("unsubscribe", READER)
    blog.press(links["unsubscribe"])
    assert blog.press(links["unsubscribe"] + "/undo").status_code == 410


def test_switching_to_a_digest_instead(blog, links):
    assert "Switch to a weekly digest" in blog.open(links["unsubscribe"]).text
    blog.press(links["unsubscribe"] + "/digest", cadence="weekly")
    assert (blog.get(READER).status, blog.get(READER).cadence) == ("confirmed", "weekly")


def test_a_paused_weekly_reader_is_offered_a_monthly_digest(blog, links):
    blog.press(links["manage"], cadence="weekly", until="2030-02-01")
    assert "Switch to a monthly digest" in blog.open(links["unsubscribe"]).text
    switch = links["unsubscribe"] + "/digest?cadence=monthly"
    for answer in (blog.open(switch), blog.press(switch), blog.press(switch)):
        assert "every month with all new posts. Your emails are paused until Feb" in answer.text
    assert blog.get(READER).cadence == "monthly"


def test_the_switch_offers_only_digests(blog, links):
    assert blog.open(links["unsubscribe"] + "/digest?cadence=each").status_code == 410


def test_the_unsubscribe_link_reaches_preferences_only_by_mail(blog, relay, links):
    url = links["unsubscribe"] + "/preferences"
    answers = [blog.open(links["unsubscribe"]), blog.open(url), blog.press(url)]
    assert path(url) in answers[0].text
    assert not any(READER in answer.text or "/manage/" in answer.text for answer in answers)
    blog.tick()
    (mail,) = relay.to(READER)
    assert READER in blog.open(mail.link("/manage/")).text


def test_only_a_link_that_was_asked_for_shows_or_changes_the_name(blog, links):
    blog.press(links["manage"], cadence="each", name=' <b>"Sample"\n Reader ')
    assert 'value="&lt;b&gt;&quot;Sample&quot; Reader"' in blog.open(links["manage"]).text
    refused = blog.press(links["bulk"], cadence="hourly")
    assert "Sample" not in blog.open(links["bulk"]).text + refused.text
    blog.press(links["bulk"], cadence="daily", name="Other")
    blog.press(links["manage"], cadence="weekly")
    assert blog.get(READER).name == '<b>"Sample" Reader'
    blog.press(links["manage"], cadence="weekly", name="")
    assert blog.get(READER).name is None


def test_a_pause_ends_in_the_time_zone_that_is_saved_with_it(blog, links):
    fields = {"cadence": "each", "timezone": "America/Lima", "until": "2030-02-01"}
    blog.press(links["manage"], action="pause", **fields)
    assert "paused until February 1, 2030" in blog.open(links["manage"]).text


def test_removed_topics_are_told_apart_without_their_keys(blog, links):
    blog.call("update", READER, topics=["atlas", "category:2", "category:7"])
    for url in (links["manage"], links["unsubscribe"] + "/digest?cadence=weekly"):
        shown = LexborHTMLParser(blog.open(url).text).body.text()
        assert "about Atlas, removed topic 1, and removed topic 2." in shown
        assert "category" not in shown


def test_manage_saves_unsubscribes_and_resubscribes(blog, links):
    choices = {
        "cadence": "monthly",
        "topics": ["kiln"],
        "timezone": "Europe/Madrid",
        "language": "es",
    }
    saved = blog.press(links["manage"], **choices)
    assert (
        "Un resumen el día 1 de cada mes con las entradas sobre Kiln."
        in blog.open(saved.location).text
    )
    assert {name: getattr(blog.get(READER), name) for name in choices} == choices
    blog.press(links["manage"], action="unsubscribe")
    assert blog.get(READER).status == "unsubscribed"
    blog.press(links["manage"], action="resubscribe")
    assert (blog.get(READER).status, blog.get(READER).cadence) == ("confirmed", "monthly")


@pytest.mark.parametrize(
    "fields",
    [
        {"cadence": "hourly"},
        {"cadence": "each", "topics": "nope"},
        {"cadence": "each", "timezone": "../etc"},
        {"cadence": "daily", "name": "n" * 101},
        {"cadence": "daily", "until": "soon"},
        {"action": "pause", "cadence": "daily", "until": ""},
        {"action": "pause", "cadence": "hourly", "until": "2030-02-01"},
        {"action": "move", "email": "a@b"},
        {"action": "move", "email": "Reader@example.com"},
        {"action": "move"},
        {"action": "pause", "until": "2020-01-01"},
        {"action": "pause", "until": "9999-12-31"},
    ],
)
def test_manage_refuses_bad_input(blog, links, fields):
    before = everything(blog)
    assert blog.press(links["manage"], **fields).status_code == 400
    assert everything(blog) == before


def test_the_link_in_bulk_mail_has_less_power(blog, relay, links):
    page = blog.open(links["bulk"]).text
    assert READER not in page
    assert "r•••@e•••.com" in page
    assert [blog.press(links["bulk"], action=a).status_code for a in ("download", "erase")] == [
        403,
        403,
    ]
    blog.press(links["bulk"], action="unsubscribe")
    blog.press(links["bulk"], action="resubscribe")
    assert blog.get(READER).status == "unsubscribed"
    blog.tick()
    blog.press(relay.mail[-1].link("/confirm/"))
    assert blog.get(READER).status == "confirmed"


def test_an_expired_link_only_offers_a_fresh_one(blog, relay, links, time):
    time.advance(days=30, seconds=1)
    assert blog.press(links["manage"], action="unsubscribe").status_code == 410
    answers = [blog.press(links["manage"], action="link").status_code for _ in range(4)]
    assert answers == [200, 200, 200, 429]
    blog.tick()
    assert len(relay.mail) == 3
    assert READER in blog.open(relay.mail[0].link("/manage/")).text


def test_a_pause_skips_its_posts_and_ends_by_itself(blog, relay, links, time):
    blog.call("update", READER, timezone="Asia/Tokyo", topics=[])
    blog.press(links["bulk"], action="pause", until="2030-01-12")
    assert "paused until January 12, 2030" in blog.open(links["bulk"]).text
    time.set("2030-01-11 14:59")
    blog.publish(2)
    blog.tick()
    time.set("2030-01-11 15:00")
    blog.publish(3)
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Post 3"]


@pytest.mark.every_database
def test_download_and_erase(blog, links):
    blog.call("send_email", READER, subject="Receipt", text="Thanks")
    blog.tick()
    data = blog.press(links["manage"], action="download").json
    assert (data["email"], data["topics"], data["emails"][0]["title"]) == (
        READER,
        ["atlas"],
        "Post 1",
    )
    assert "secret" not in data
    assert blog.press(links["manage"], action="erase").status_code == 200
    assert READER not in str(everything(blog))
    assert "You are unsubscribed" in blog.open(links["unsubscribe"]).text
    assert blog.call("add", READER, confirmed=True) is None


def test_manage_says_why_mail_stopped(blog, relay, links):
    relay.refuse("rcpt", "550 5.1.1 No such user")
    blog.publish(2, topics=["atlas"])
    blog.tick()
    assert "this address does not exist" in blog.open(links["manage"]).text


def test_a_removed_topic_never_widens_a_subscription(blog, relay, links):
    blog.topics.pop(0)
    assert 'value="atlas" data-name="a removed topic" checked' in blog.open(links["manage"]).text
    assert blog.press(links["manage"], cadence="each", topics="atlas").status_code == 303
    blog.publish(2, topics=["kiln"])
    blog.tick()
    assert relay.mail == []


def test_a_signed_in_reader_needs_a_csrf_token(blog):
    blog.add()
    blog.subscribe.reader_loader(lambda: session.get("email"))
    assert "Email me a link" in blog.open("/subscribe/manage").text
    with blog.client.session_transaction() as stored:
        stored["email"] = "Reader@Example.com"
    token = (
        blog.open("/subscribe/manage")
        .text.partition('name="csrf_token" value="')[2]
        .partition('"')[0]
    )
    assert blog.press("/subscribe/manage", action="unsubscribe").status_code == 400
    assert blog.get(READER).status == "confirmed"
    assert (
        blog.press("/subscribe/manage", action="unsubscribe", csrf_token=token).status_code == 303
    )
    assert blog.get(READER).status == "unsubscribed"


def test_anybody_can_ask_for_a_link_and_learns_nothing(blog, relay):
    blog.add()
    typed = (READER, "no@example.com")
    answers = [blog.press("/subscribe/manage", email=e).text.replace(e, "") for e in typed]
    blog.tick()
    assert answers[0] == answers[1]
    assert relay.copies == {READER: 1}


@pytest.mark.every_database
def test_erasing_finds_a_reader_however_the_hosts_mail_names_them(blog, links):
    named, secret = f"Sample Reader <{READER}>", {"subject": "Private", "text": "Private"}
    blog.call("send_email", named, **secret)
    blog.call("send_email", ["other@example.com", named], **secret)
    for field in ("cc", "bcc", "reply_to"):
        blog.call("send_email", "other@example.com", **{field: named}, **secret)
    for recipient, sender in (
        ('"Reader, Sample" <Reader@Example.COM>', None),
        (f"Sample Reader <{READER}", None),
        (named, "no such sender"),
    ):
        blog.sql(
            "INSERT INTO subscribe_sends (recipient, sender, subject, text)"
            " VALUES (:recipient, :sender, 'Private', 'Private')",
            recipient=recipient,
            sender=sender,
        )
    blog.call("send_email", "proofreader@example.com", subject="Theirs", text="Theirs")
    blog.tick()
    blog.press(links["manage"], action="erase")
    *shared, unrelated = blog.sends(kind="host")
    kept = str(shared).lower()
    assert [word for word in (READER, "sample", "private") if word in kept] == []
    assert [send.recipient for send in shared[:5]] == [None] + ["other@example.com"] * 4
    assert (unrelated.recipient, unrelated.text) == ("proofreader@example.com", "Theirs")


def test_erasing_empties_the_local_inbox_of_a_readers_mail(make_blog):
    blog = make_blog({"TESTING": True}, smtp_url=None)
    owner = Owner(blog)
    for address in (READER, "proofreader@example.com"):
        blog.submit(address)
    blog.tick()
    owner.post("/subscribers/1", action="erase")
    assert blog.sql("SELECT recipients FROM subscribe_inbox") == [("proofreader@example.com",)]
