"""Providers' bounce webhooks. The payloads were written for these tests."""

import base64
import hmac
import json
import secrets

import pytest

from flask_subscribe import clock
from flask_subscribe.config import PROVIDERS

READER = "reader@example.com"
SECRET = "whsec_" + base64.b64encode(b"a secret for the tests").decode()


def ses(kind, **detail):
    recipients = [{"emailAddress": f"Reader <{READER}>"}]
    body = {**detail, "bouncedRecipients": recipients, "complainedRecipients": recipients}
    return {"Type": "Notification", "Message": json.dumps({"eventType": kind, kind.lower(): body})}


def mailgun(event, **detail):
    return {"event-data": {"event": event, "recipient": READER, **detail}}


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
]
DEAD = {provider: event for provider, event, reason in EVENTS if reason == "bounce"}


@pytest.fixture
def blog(make_blog, time):
    blog = make_blog(webhook_secrets=dict.fromkeys(PROVIDERS, SECRET))
    blog.add()
    return blog


def signed(provider, event, secret=SECRET, age=0):
    """The options of a request as the provider makes it."""
    timestamp, token = str(int(clock.now().timestamp()) - age), secrets.token_hex()
    if provider == "mailgun":
        signature = hmac.digest(secret.encode(), (timestamp + token).encode(), "sha256").hex()
        return {
            "json": {
                **event,
                "signature": {"timestamp": timestamp, "token": token, "signature": signature},
            }
        }
    body = json.dumps(event)
    if provider != "resend":
        return {"data": body, "auth": ("anybody", secret)}
    digest = hmac.digest(
        base64.b64decode(secret[6:]), f"{token}.{timestamp}.{body}".encode(), "sha256"
    )
    signature = f"v1,b2xk v1,{base64.b64encode(digest).decode()}"
    return {
        "data": body,
        "headers": {"svix-id": token, "svix-timestamp": timestamp, "svix-signature": signature},
    }


def call(blog, provider, options):
    return blog.client.post(f"/subscribe/hooks/{provider}", **options)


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


@pytest.mark.parametrize("provider", ["mailgun", "resend"])
def test_an_old_signature_is_refused(blog, provider):
    assert call(blog, provider, signed(provider, DEAD[provider], age=1000)).status_code == 401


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
