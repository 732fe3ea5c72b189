"""Providers' bounce webhooks. The payloads were written for these tests."""

import json

import pytest
from support.webhooks import SECRET, call, signed

from flask_subscribe.config import PROVIDERS

READER = "reader@example.com"
ADVICE = "Remove this address, or your reputation as a sender will suffer."


def ses(kind, **detail):
    recipients = [{"emailAddress": f"Reader <{READER}>"}]
    body = {**detail, "bouncedRecipients": recipients, "complainedRecipients": recipients}
    return {"Type": "Notification", "Message": json.dumps({"eventType": kind, kind.lower(): body})}


def mailgun(event, **detail):
    return {"event-data": {"event": event, "recipient": READER, **detail}}


def mailgun_failure(reason, words=""):
    return mailgun(
        "failed", severity="permanent", reason=reason, **{"delivery-status": {"message": words}}
    )


def resend(kind, **bounce):
    return {"type": f"email.{kind}", "data": {"to": [READER], "bounce": bounce}}


EVENTS = [
    ("ses", ses("Bounce", bounceType="Permanent"), "bounce"),
    ("ses", ses("Bounce", bounceType="Transient"), None),
    ("ses", ses("Complaint"), "complaint"),
    ("ses", ses("Complaint", complaintFeedbackType="not-spam"), None),
    ("postmark", {"RecordType": "Bounce", "Type": "HardBounce", "Email": READER}, "bounce"),
    ("postmark", {"RecordType": "Bounce", "Type": "DMARCPolicy", "Email": READER}, None),
    ("postmark", {"RecordType": "SpamComplaint", "Email": READER}, "complaint"),
    (
        "postmark",
        {"RecordType": "SubscriptionChange", "SuppressSending": True, "Recipient": READER},
        "provider",
    ),
    (
        "postmark",
        {"RecordType": "SubscriptionChange", "SuppressSending": False, "Recipient": READER},
        None,
    ),
    ("mailgun", mailgun("failed", severity="permanent", reason="bounce"), "bounce"),
    ("mailgun", mailgun("failed", severity="permanent", reason="espblock"), None),
    ("mailgun", mailgun("complained"), "complaint"),
    ("sendgrid", [7, {"event": "bounce", "type": "bounce", "email": READER.upper()}], "bounce"),
    ("sendgrid", [{"event": "bounce", "type": "blocked", "email": READER}], None),
    (
        "sendgrid",
        [{"event": "bounce", "type": "bounce", "email": READER, "reason": "552 5.2.2 Over quota"}],
        None,
    ),
    ("sendgrid", [{"event": "dropped", "reason": "Invalid", "email": READER}], "bounce"),
    ("sendgrid", [{"event": "spamreport", "email": READER}], "complaint"),
    ("resend", resend("bounced", type="Permanent"), "bounce"),
    ("resend", resend("bounced", type="Transient"), None),
    ("resend", resend("complained"), "complaint"),
    ("brevo", {"event": "hard_bounce", "email": READER}, "bounce"),
    ("brevo", {"event": "blocked", "email": READER}, None),
    ("brevo", {"event": "spam", "email": READER}, "complaint"),
    ("brevo", {"event": "complaint", "email": READER}, "complaint"),
    ("brevo", {"event": "unsubscribe", "email": READER}, "provider"),
    ("resend", resend("bounced", type="Permanent", message=ADVICE), "bounce"),
    (
        "resend",
        resend(
            "bounced", type="Permanent", message=ADVICE, diagnosticCode=["smtp; 550 5.1.1 Who?"]
        ),
        "bounce",
    ),
    ("resend", resend("bounced", type="Permanent", diagnosticCode=[None]), "bounce"),
    (
        "resend",
        resend("bounced", type="Permanent", diagnosticCode=["smtp; 552 5.2.2 Mailbox full"]),
        None,
    ),
    ("resend", resend("suppressed"), "bounce"),
    ("resend", resend("failed"), None),
    ("mailgun", mailgun_failure("suppress-bounce"), "bounce"),
    ("mailgun", mailgun_failure("suppress-complaint"), "complaint"),
    ("mailgun", mailgun_failure("suppress-unsubscribe"), "provider"),
    ("mailgun", mailgun_failure("generic", "Mailbox not found"), "bounce"),
    ("mailgun", mailgun_failure("generic", "Transaction failed"), None),
    ("mailgun", mailgun_failure("old", "User unknown"), None),
    (
        "postmark",
        {
            "RecordType": "SubscriptionChange",
            "SuppressSending": True,
            "SuppressionReason": "HardBounce",
            "Recipient": READER,
        },
        "bounce",
    ),
]
DEAD = {provider: event for provider, event, reason in EVENTS if reason == "bounce"}


@pytest.fixture
def blog(make_blog, time):
    blog = make_blog(webhook_secrets=dict.fromkeys(PROVIDERS, SECRET))
    blog.add()
    return blog


@pytest.mark.parametrize(("provider", "event", "reason"), EVENTS)
def test_an_event_has_its_effect(blog, provider, event, reason):
    assert call(blog, provider, signed(provider, event)).status_code == 200
    assert blog.get(READER).reason == reason


@pytest.mark.parametrize("provider", PROVIDERS)
def test_it_is_a_404_without_a_secret_and_a_401_without_proof(blog, make_blog, provider):
    event = DEAD[provider]
    assert call(make_blog(), provider, signed(provider, event)).status_code == 404
    for options in ({"json": event}, signed(provider, event, "whsec_d3Jvbmc=")):
        answer = call(blog, provider, options)
        assert (answer.status_code, answer.www_authenticate.type) == (401, "basic")
    assert blog.get(READER).status == "confirmed"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_replay_cannot_undo_a_readers_return(blog, relay, provider):
    options = signed(provider, DEAD[provider])
    call(blog, provider, options)
    blog.submit()
    blog.tick()
    blog.press(relay.mail[0].link("/confirm/"))
    for again in (options, signed(provider, DEAD[provider])):
        call(blog, provider, again)
    assert blog.get(READER).status == "confirmed"


@pytest.mark.parametrize(("provider", "age"), [("mailgun", 13 * 3600), ("resend", 1000)])
def test_an_old_signature_is_refused(blog, provider, age):
    assert call(blog, provider, signed(provider, DEAD[provider], age=age)).status_code == 401


def test_mailguns_last_retry_is_taken(blog):
    options = signed("mailgun", mailgun("complained"), age=8 * 3600 + 600)
    assert call(blog, "mailgun", options).status_code == 200
    assert blog.get(READER).reason == "complaint"


def test_mailguns_signature_stays_used_for_as_long_as_it_is_accepted(blog, time):
    harmless = signed("mailgun", mailgun("delivered"), age=-12 * 3600)
    assert call(blog, "mailgun", harmless).status_code == 200
    answers = []
    for _ in range(5):
        time.advance(hours=6)
        blog.tick()
        replay = {"json": {**harmless["json"], **DEAD["mailgun"]}}
        answers.append(call(blog, "mailgun", replay).status_code)
    assert answers == [406, 406, 406, 406, 401]


def test_an_event_that_we_do_not_act_on_is_logged_on_one_line(blog, caplog):
    event = {"RecordType": "Bounce", "Type": "SMTPApiError", "Email": READER}
    event["Details"] = "No such stream\r\nERROR \x1b[2J\u2028" + "x" * 9000
    assert call(blog, "postmark", signed("postmark", event)).status_code == 200
    (line,) = caplog.messages
    assert "SMTPApiError" in line
    assert "No such stream" in line
    assert line.isprintable()
    assert len(line) < 1000


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("ses", {"eventType": "Reject", "mail": {"destination": [READER]}}),
        ("ses", ses("Bounce", bounceType="Transient")),
        ("mailgun", mailgun_failure("espblock")),
        ("sendgrid", [{"event": "bounce", "type": "blocked", "email": READER}]),
        ("resend", resend("failed")),
        ("brevo", {"event": "hard_bounce", "email": READER, "reason": "552 Mailbox full"}),
    ],
)
def test_every_providers_lost_mail_is_logged(blog, caplog, provider, event):
    call(blog, provider, signed(provider, event))
    (line,) = caplog.messages
    assert line.startswith(f"{provider} reported")


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("ses", {"eventType": "Delivery", "mail": {"destination": [READER]}}),
        ("postmark", {"RecordType": "Open", "Recipient": READER}),
        ("mailgun", mailgun("delivered")),
        ("mailgun", mailgun("failed", severity="temporary")),
        ("sendgrid", [{"event": "click", "email": READER}]),
        ("resend", resend("delivered")),
        ("brevo", {"event": "unique_opened", "email": READER}),
    ],
)
def test_routine_events_are_not_logged(blog, caplog, provider, event):
    assert call(blog, provider, signed(provider, event)).status_code == 200
    assert caplog.messages == []


def test_mailguns_signature_cannot_be_put_on_another_event(blog):
    harmless = signed("mailgun", mailgun("delivered"))
    call(blog, "mailgun", harmless)
    assert (
        call(blog, "mailgun", {"json": {**harmless["json"], **DEAD["mailgun"]}}).status_code == 406
    )
    assert blog.get(READER).status == "confirmed"


@pytest.mark.parametrize(
    "words", ["554 Rejected as spam", "550 SPF check failed", "552 Message size exceeds limit"]
)
def test_a_hard_bounce_that_is_not_about_the_address_suppresses_nobody(blog, words):
    call(blog, "brevo", signed("brevo", {**DEAD["brevo"], "reason": words}))
    assert blog.get(READER).status == "confirmed"


def test_snss_confirmation_link_is_shown_and_never_fetched(blog, source):
    link = "https://sns.eu-west-1.amazonaws.com/?Action=ConfirmSubscription&Token=sample"
    for url in (source.url, link):
        call(blog, "ses", signed("ses", {"Type": "SubscriptionConfirmation", "SubscribeURL": url}))
        assert (url in blog.cli("status").output) == (url == link)
    assert source.requests == []


def test_after_a_complaint_only_an_admin_lets_a_confirmation_through(blog, owner, relay):
    blog.publish()
    call(
        blog,
        "brevo",
        {
            "json": {"event": "spam", "email": READER},
            "headers": {"Authorization": f"Bearer {SECRET}"},
        },
    )
    blog.submit()
    blog.tick()
    assert relay.mail == []
    owner.post("/subscribers/1", action="lift")
    assert blog.get(READER).status == "unsubscribed"
    blog.submit()
    blog.tick()
    assert relay.mail[0].subject.startswith("Confirm")
