"""The form, its guards, and double opt-in."""

import pytest
from flask import request
from werkzeug.middleware.proxy_fix import ProxyFix

from flask_subscribe import InvalidAddress, InvalidInput

READER = "reader@example.com"


def link(blog, relay, containing="/confirm/", email=READER):
    blog.tick()
    return relay.to(email)[-1].link(containing)


@pytest.mark.every_database
def test_double_opt_in(blog, relay):
    assert blog.submit(topics=["atlas"], cadence="weekly", timezone="Asia/Tokyo").status_code == 200
    url = link(blog, relay)
    assert url.startswith("https://blog.example/subscribe/confirm/")
    page = blog.open(url)
    assert "not subscribed yet" in page.text
    assert "A digest every Monday morning with posts about Atlas." in page.text
    assert blog.client.head(url).status_code == 200
    assert blog.get(READER).status == "pending"

    assert "/subscribe/manage/" in blog.press(url).location
    reader = blog.get(READER)
    assert (reader.status, reader.cadence, reader.topics) == ("confirmed", "weekly", ["atlas"])
    assert reader.timezone == "Asia/Tokyo"
    assert "You are subscribed" in blog.open(url).text


def test_a_confirm_link_acts_once(blog, relay):
    blog.submit(cadence="weekly")
    url = link(blog, relay)
    blog.press(url)
    blog.call("update", READER, cadence="daily")
    assert blog.press(url).status_code == 303
    assert blog.get(READER).cadence == "daily"


def test_an_opt_out_voids_earlier_links(blog, relay):
    blog.submit()
    first = link(blog, relay)
    blog.submit()
    second = link(blog, relay)
    blog.press(first)
    blog.call("unsubscribe", READER)
    assert [blog.press(url).status_code for url in (first, second)] == [410, 410]
    assert blog.get(READER).status == "unsubscribed"


def test_a_confirm_link_lasts_seven_days_from_sending(make_blog, relay, time):
    blog = make_blog(keep_pending_days=30)
    blog.submit()
    time.advance(hours=20)
    url = link(blog, relay)
    time.advance(days=6, hours=23)
    assert blog.open(url).status_code == 200
    time.advance(hours=2)
    assert blog.press(url).status_code == 410
    assert blog.get(READER).status == "pending"
    blog.press(url, action="link")
    blog.press(link(blog, relay))
    assert blog.get(READER).status == "confirmed"


def test_the_answer_reveals_and_alters_nothing(blog, relay):
    blog.add("known@example.com", cadence="weekly")
    blog.call("unsubscribe", blog.add("ended@example.com"))
    emails = ("fresh@example.com", "known@example.com", "ended@example.com")
    answers = [blog.submit(email, topics=["kiln"]) for email in emails]
    pages = {answer.text.replace(email, "") for answer, email in zip(answers, emails, strict=True)}
    assert len(pages) == len({(answer.status, str(answer.headers)) for answer in answers}) == 1
    assert (blog.get(emails[1]).cadence, blog.get(emails[1]).topics) == ("weekly", [])
    assert (blog.get(emails[2]).status, blog.get(emails[2]).topics) == ("unsubscribed", [])
    assert "known@example.com" in blog.open(link(blog, relay, "/manage/", emails[1])).text
    blog.press(link(blog, relay, email=emails[2]))
    assert (blog.get(emails[2]).status, blog.get(emails[2]).topics) == ("confirmed", ["kiln"])


def test_confirming_brings_back_a_bounced_address(blog, relay):
    blog.add()
    relay.refuse("rcpt", "550 5.1.1 No such user")
    blog.publish()
    blog.tick()
    assert blog.get(READER).status == "suppressed"
    relay.mend()
    blog.submit()
    blog.press(link(blog, relay))
    assert blog.get(READER).status == "confirmed"


@pytest.mark.every_database
def test_spellings_of_one_address_make_one_subscriber(blog, time):
    for typed in (" Ana@Bücher.example ", "ana@xn--bcher-kva.example", "ANA@BÜCHER.EXAMPLE"):
        blog.submit(typed)
    time.advance(days=1)
    blog.submit("ana+news@bücher.example")
    blog.submit("ana@faß.example")
    assert sorted(row.email for row in blog.sql("SELECT email FROM subscribe_subscribers")) == [
        "ana+news@xn--bcher-kva.example",
        "ana@xn--bcher-kva.example",
        "ana@xn--fa-hia.example",
    ]


@pytest.mark.parametrize(
    "typed",
    [
        *("", "reader", "a@b", "a b@example.com", "a@example.com, b@example.com", "ñ@example.com"),
        *(
            "a@example.com\r\nBcc: b@example.com",
            "=?utf-8?q?x?=@example.com",
            "a%b.example@example.com",
        ),
        *("a" * 65 + "@example.com", "a@" + "b" * 300 + ".com", "a@[127.0.0.1]", "a\0@example.com"),
    ],
)
def test_a_bad_address_is_refused(blog, typed):
    answer = blog.submit(typed)
    assert answer.status_code == 400
    assert "does not look like an email address" in answer.text
    with pytest.raises(InvalidAddress):
        blog.call("add", typed)
    assert blog.sends() == []


def test_a_refusal_keeps_the_input(blog):
    answer = blog.submit('<b>"x"', topics=["kiln"], cadence="weekly")
    assert 'value="&lt;b&gt;&#34;x&#34;"' in answer.text
    assert 'data-name="Kiln" checked' in answer.text
    assert 'value="weekly" checked' in answer.text


@pytest.mark.parametrize(
    "fields", [{"topics": ["nope"]}, {"cadence": "hourly"}, {"cadence": "none"}]
)
def test_an_unknown_choice_is_refused(blog, fields):
    answer = blog.submit(**fields)
    assert answer.status_code == 400
    assert f'value="{READER}"' in answer.text
    assert blog.get(READER) is None


def test_an_oversized_form_is_refused(blog):
    answer = blog.submit(padding="x" * 100_000)
    assert (answer.status_code, "too large" in answer.text) == (413, True)


def test_the_endpoint_answers_json(blog):
    good = blog.client.post("/subscribe", json={"email": READER, "topics": ["atlas"]})
    assert (good.status_code, good.json["ok"]) == (200, True)
    assert blog.get(READER).topics == ["atlas"]
    bad = blog.submit("nope", headers={"Accept": "application/json"})
    assert (bad.status_code, bad.json["ok"], bad.json["field"]) == (400, False, "email")


def test_the_answer_repeats_the_address_as_text_and_promises_no_email(blog):
    answers = {blog.submit("o'neil&co@example.com").text for _ in range(4)}
    assert (len(answers), len(blog.sends())) == (1, 3)
    assert "If we can send a link to o&#39;neil&amp;co@example.com," in answers.pop()


def test_choosing_sends_nothing_and_uses_up_no_try(blog):
    typed = {"email": READER, "action": "choose"}
    answers = [blog.client.post("/subscribe", data=typed) for _ in range(6)]
    assert {(a.status_code, a.cache_control.private) for a in answers} == {(200, True)}
    assert blog.get(READER) is None
    assert 'name="name"' not in answers[0].text
    assert 'name="name"' in blog.submit(action="choose", name="").text


@pytest.mark.parametrize("way", ["data", "json"])
@pytest.mark.parametrize(("typed", "kept"), [(" Ana\r\n<b> ", "Ana <b>"), (" ", None)])
def test_a_name_applies_on_confirming(blog, relay, way, typed, kept):
    blog.client.post("/subscribe", **{way: {"email": READER, "name": typed}})
    blog.press(link(blog, relay))
    assert blog.sql("SELECT name FROM subscribe_subscribers") == [(kept,)]


def test_a_name_has_at_most_100_characters_and_is_kept_on_a_refusal(blog):
    assert 'value="&lt;Ana&gt;"' in blog.submit("nope", name="<Ana>").text
    refused = blog.submit(name="é" * 101, headers={"Accept": "application/json"})
    assert (refused.status_code, refused.json["field"]) == (400, "name")
    assert blog.submit(name="é" * 100).status_code == 200


def test_the_honeypot_looks_like_success(blog):
    to_a_robot = blog.submit(website="spam").data
    assert blog.get(READER) is None
    assert to_a_robot == blog.submit().data


def test_the_captcha_hook_can_refuse(blog):
    blog.subscribe.captcha_verifier(lambda: request.form.get("answer") == "4")
    assert [blog.submit(answer=answer).status_code for answer in ("5", "4")] == [400, 200]
    assert len(blog.sends()) == 1


def statuses(blog, peers, **headers):
    return [
        blog.client.post(
            "/subscribe",
            data={"email": f"r{number}@example.com"},
            environ_base={"REMOTE_ADDR": peer},
            headers={
                name.replace("_", "-"): value.format(number) for name, value in headers.items()
            },
        ).status_code
        for number, peer in enumerate(peers)
    ]


@pytest.mark.parametrize(
    "peers",
    [["203.0.113.5", "::ffff:203.0.113.5"] * 3, [f"2001:db8:0:1:{n}::1" for n in range(6)]],
)
def test_five_submissions_an_hour_for_each_visitor(blog, peers):
    assert statuses(blog, [*peers, "2001:db8:0:2::1"]) == [200] * 5 + [429, 200]


def test_a_public_peer_cannot_escape_by_claiming_to_be_a_proxy(blog):
    assert statuses(blog, ["203.0.113.5"] * 6, X_Forwarded_For="198.51.100.{}")[-1] == 429


def test_visitors_behind_a_proxy_do_not_share_an_allowance(blog):
    assert statuses(blog, ["10.0.0.1"] * 8, X_Forwarded_For="198.51.100.{}") == [200] * 8


@pytest.mark.parametrize("proxy", ["10.0.0.1", ""])
@pytest.mark.parametrize(
    "header",
    [
        {"X_Forwarded_For": "198.51.100.{}, 203.0.113.5"},  # the first is the visitor's own claim
        {"X_Forwarded_For": "198.51.100.{}, 203.0.113.5, 10.0.0.2"},
        {"X_Forwarded_For": "203.0.113.5:500{}"},
        {"X_Real_IP": "203.0.113.5"},
        {"Forwarded": 'for="[2001:db8::{}]:4711";proto=https'},
    ],
)
def test_behind_a_proxy_the_forwarded_address_is_limited(blog, proxy, header):
    assert statuses(blog, [proxy] * 6, **header) == [200] * 5 + [429]


def test_with_no_address_at_all_the_log_says_so(blog, caplog):
    assert statuses(blog, [""] * 7) == [200] * 7
    assert caplog.text.count("addresses are unknown") == 1


def test_the_limit_holds_with_proxy_fix(blog):
    blog.app.wsgi_app = ProxyFix(blog.app.wsgi_app)
    assert statuses(blog, ["10.0.0.1"] * 6, X_Forwarded_For="198.51.100.7")[-1] == 429


def test_redis_shares_the_limit_between_processes(make_blog, redis):
    one, other = make_blog(redis_url=redis.url), make_blog(redis_url=redis.url)
    assert statuses(one, ["203.0.113.5"] * 5) + statuses(other, ["203.0.113.5"]) == [200] * 5 + [
        429
    ]


@pytest.mark.every_database
def test_three_emails_a_day_for_each_mailbox(blog, time):
    assert {blog.submit(f"reader+{number}@example.com").status_code for number in range(5)} == {200}
    assert len(blog.sends()) == 3
    time.advance(hours=23)
    blog.submit()
    assert len(blog.sends()) == 3
    time.advance(hours=1)
    blog.submit()
    assert len(blog.sends()) == 4


def test_a_hundred_form_emails_an_hour_and_the_rest_wait(blog, relay, time):
    for number in range(110):
        blog.submit(f"r{number}@example.com")
    blog.run(time, every=29, minutes=58)
    assert len(relay.mail) == 100
    time.advance(minutes=2)
    blog.tick()
    assert len(relay.mail) == 110


def test_nothing_that_a_visitor_sends_reaches_the_email(blog, relay):
    headers = {
        "Host": "evil.example",
        "Referer": "https://evil.example/",
        "Accept-Language": "evil",
    }
    blog.submit(headers=headers, name="evil", timezone="evil")
    blog.tick()
    assert "evil" not in relay.mail[0].html + relay.mail[0].text + str(
        relay.mail[0].message.items()
    )


def test_forms_set_no_cookie_and_leave_host_pages_cacheable(blog):
    home = blog.client.get("/", headers={"Accept-Language": "es"})
    assert "Choose what you get" in home.text
    assert set(home.headers.keys()) == {"Content-Type", "Content-Length"}
    for answer in (blog.client.get("/subscribe"), blog.submit()):
        assert "Set-Cookie" not in answer.headers
        assert "Cookie" not in answer.vary


def test_the_host_can_narrow_the_cadences(make_blog):
    blog = make_blog(cadences="weekly, monthly", default_cadence="monthly")
    assert 'value="each"' not in blog.client.get("/subscribe").text
    assert blog.submit(cadence="each").status_code == 400
    blog.submit()
    assert blog.get(READER).cadence == "monthly"


def test_the_host_cannot_vouch_for_somebody_who_left(blog):
    blog.call("unsubscribe", blog.add())
    blog.call("unsubscribe", "stranger@example.com")
    assert blog.call("add", READER, confirmed=True).status == "unsubscribed"
    assert blog.call("add", "stranger@example.com", confirmed=True) is None


@pytest.mark.parametrize(
    "bad", [{"cadence": "hourly"}, {"topics": "atlas"}, {"timezone": "Mars"}, {"language": "xx"}]
)
def test_the_api_refuses_bad_choices(blog, bad):
    blog.add()
    for method in ("add", "update"):
        with pytest.raises(InvalidInput):
            blog.call(method, READER, **bad)
