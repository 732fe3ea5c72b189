"""What each provider's refusals mean, and its outages."""

import pytest
from support.providers import HANG_UP, STAND_INS

from flask_subscribe import on_paused

every_provider = pytest.mark.parametrize("provider", STAND_INS)
KEY, SENDER, QUOTA, STOPPED = "a key of", "Verify the From", "Raise your plan", "has stopped"


def ses(status, kind, message):
    return "ses", (status, {"message": message}, {"X-Amzn-ErrorType": kind})


def sendgrid(status, message, field=None):
    return "sendgrid", (status, {"errors": [{"message": message, "field": field}]})


def postmark(code, message="Sample"):
    return "postmark", (422, {"ErrorCode": code, "Message": message})


def one_post(blog):
    blog.add()
    blog.publish()
    blog.tick()
    return blog.sends()[0]


@pytest.mark.parametrize(
    ("provider", "answer", "advice"),
    [
        (*ses(400, "MessageRejected", "Email address is not verified."), SENDER),
        (*ses(400, "SendingPausedException", "Sample"), STOPPED),
        (*ses(429, "TooManyRequestsException", "Daily message quota exceeded."), QUOTA),
        (*ses(429, "TooManyRequestsException", "Maximum sending rate exceeded."), "each second"),
        (*postmark(400), SENDER),
        (*postmark(405), QUOTA),
        (*postmark(412), STOPPED),
        (*postmark(1235), "?stream="),
        (*postmark(300, "Invalid 'From' address: 'sample'."), SENDER),
        (*postmark(300, "Something new"), "manual"),
        ("mailgun", (401, "Forbidden"), KEY),
        ("mailgun", (403, {"message": "Sandbox subdomains are for test purposes only."}), SENDER),
        (*sendgrid(401, "Maximum credits exceeded"), QUOTA),
        (*sendgrid(403, "The from address does not match a verified Sender Identity."), SENDER),
        ("resend", (429, {"name": "daily_quota_exceeded"}), QUOTA),
        ("resend", (400, {"name": "validation_error", "message": "API key is invalid"}), KEY),
        ("resend", (403, {"message": "The blog.example domain is not verified."}), SENDER),
        ("brevo", (400, {"code": "not_enough_credits"}), QUOTA),
        ("brevo", (400, {"code": "account_under_validation"}), STOPPED),
        *[(name, (400, "<h1>No such user</h1>"), "manual") for name in STAND_INS],
        *[(name, (302, "", {"Location": "/elsewhere"}), "manual") for name in STAND_INS],
        *[(name, (503, "Sample"), "status page") for name in STAND_INS],
    ],
)
def test_the_accounts_trouble_and_unknown_answers_rest_the_relay(
    through, time, provider, answer, advice
):
    blog, api = through(provider)
    api.answers.append(answer)
    send = one_post(blog)
    assert (send.status, send.attempts) == ("queued", 0)
    told = " ".join(blog.cli("status").output.split())
    assert advice in told and provider in told.lower()
    blog.run(time, every=1, minutes=2)
    assert api.recipients == ["reader@example.com"]


@pytest.mark.parametrize(
    ("provider", "answer", "status"),
    [
        (*postmark(406), "bounced"),
        (*postmark(300, "Error parsing 'To': Illegal email address 'sample'."), "failed"),
        ("mailgun", (400, {"message": "to parameter is not a valid address."}), "failed"),
        (*sendgrid(400, "Sample", "personalizations.0.to.0.email"), "failed"),
        ("resend", (422, {"message": "Invalid `to` field."}), "failed"),
        ("brevo", (400, {"message": "email is not valid in to"}), "failed"),
    ],
)
def test_a_refused_recipient(through, provider, answer, status):
    blog, api = through(provider)
    api.answers.append(answer)
    assert one_post(blog).status == status
    assert (blog.get("reader@example.com").status == "suppressed") == (status == "bounced")


@pytest.mark.parametrize(
    ("provider", "options", "odd_one", "status"),
    [("postmark", "?batch=9", "inactive", "bounced"), ("resend", "", "invalid", "failed")],
)
def test_one_bad_address_in_a_batch(through, provider, options, odd_one, status):
    blog, api = through(provider, options)
    for name in ("a", odd_one, "b"):
        blog.add(f"{name}@example.com")
    blog.publish()
    blog.tick()
    assert [send.status for send in blog.sends()] == ["sent", status, "sent"]
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("provider", "header", "value"),
    [
        ("resend", "Retry-After", lambda now: 90),
        ("brevo", "X-Sib-Ratelimit-Reset", lambda now: 90),
        ("sendgrid", "X-RateLimit-Reset", lambda now: now + 90),
        ("mailgun", "X-RateLimit-Reset", lambda now: (now + 90) * 1000),
    ],
)
def test_a_429_waits_as_long_as_it_asks(through, time, provider, header, value):
    blog, api = through(provider, connections=1)
    readers = blog.add_many(3)
    api.answers.append((429, {}, {header: value(int(time.time.timestamp()))}))
    blog.publish()
    blog.tick()
    time.advance(seconds=80)
    blog.tick()
    assert (len(api.requests), {send.attempts for send in blog.sends()}) == (1, {0})
    time.advance(seconds=11)
    blog.tick()
    assert api.recipients == readers


def test_a_short_429_is_waited_for_and_alarms_nobody(through):
    blog, api = through("resend")
    readers, alarms = blog.add_many(3), []
    api.answers.append((429, {"name": "rate_limit_exceeded"}, {"Retry-After": 1}))
    blog.publish()
    with on_paused.connected_to(lambda app, **told: alarms.append(told)):
        blog.tick()
    assert (api.recipients, alarms) == (readers, [])


@every_provider
@pytest.mark.parametrize("silence", [HANG_UP, (502, "Sample"), (200, "<p>A proxy's page</p>")])
def test_mail_may_have_gone_if_no_answer_came(through, time, provider, silence):
    blog, api = through(provider)
    api.after = lambda request: len(api.requests) == 1 and silence
    send = one_post(blog)
    assert (send.status, send.maybe_sent) == ("queued", True)
    blog.run(time, every=2, minutes=6)
    assert blog.sends()[0].status == "sent"
    assert len(api.mail) == (1 if provider in ("resend", "brevo") else 2)
    assert api.requests[0].body == api.requests[1].body


@every_provider
def test_an_outage_costs_nothing(through, time, provider):
    blog, api = through(provider)
    gone = STAND_INS[provider]()
    gone.stop()
    blog.app.config["SUBSCRIBE_PROVIDER_URL"] = gone.url
    readers = blog.add_many(5)
    blog.publish()
    blog.run(time, every=60, hours=3)
    assert {(s.status, s.attempts, s.maybe_sent) for s in blog.sends()} == {("queued", 0, False)}
    blog.app.config["SUBSCRIBE_PROVIDER_URL"] = api.url
    blog.run(time, every=60, hours=1)
    assert api.recipients == readers


def test_a_sender_that_is_refused_holds_up_no_other(through, time):
    blog, api = through("postmark", senders={"shop": {"from": "shop@other.example"}})
    refusal = (422, {"ErrorCode": 400})
    api.after = lambda request: b"other.example" in request.body and refusal
    blog.call("send_email", "a@example.com", subject="Hi", text="Hi", sender="shop")
    blog.tick()
    blog.submit()
    blog.run(time, every=2, minutes=10)
    assert [send.status for send in blog.sends()] == ["queued", "sent"]


def test_one_refusal_of_a_whole_batch_fails_only_the_email_at_fault(through, time):
    blog, api = through("resend")
    readers = [blog.add(f"{name}@example.com") for name in ("a", "invalid", "b")]
    api.answers.append((422, {"message": "Invalid `to` field."}))
    blog.publish()
    blog.run(time, every=2, minutes=4)
    assert [send.status for send in blog.sends()] == ["sent", "failed", "sent"]
    assert api.recipients == readers[::2]


def test_a_retry_over_smtp_is_the_same_bytes_until_its_links_would_suffer(blog, relay, time):
    blog.add()
    for post, wait in ((1, {"hours": 1}), (2, {"days": 2})):
        blog.publish(post)
        relay.refuse("end", "451 Try later")
        blog.tick()
        relay.mend()
        tried_at = time.time
        time.advance(**wait)
        blog.tick()
        dated = tried_at if post == 1 else time.time
        assert relay.mail[-1].message["Date"].datetime == dated
        assert f".{int(dated.timestamp()):x}." in relay.mail[-1].link("/manage/")
