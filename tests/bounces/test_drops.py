"""Mail that a provider accepts and then drops. The payloads were written for these tests."""

import json
import sqlite3

import pytest
import sqlalchemy as sa
from support.webhooks import SECRET, call, signed

from flask_subscribe import on_paused
from flask_subscribe.bounces import webhooks
from flask_subscribe.config import PROVIDERS

READER = "reader@example.com"
OTHER = "other@example.com"
QUOTA = "Recipient List over Package Quota"


def sendgrid(event="dropped", email=READER, **fields):
    return {"event": event, "email": email, "smtp-id": "ID", **fields}


def resend(kind, **data):
    return {"type": f"email.{kind}", "data": {"to": [READER], "message_id": "ID", **data}}


def postmark(kind, **fields):
    return {"RecordType": "Bounce", "Type": kind, "Email": READER, "Metadata": ["ID"], **fields}


def brevo(event, **fields):
    return {"event": event, "email": READER, "message-id": "ID", **fields}


def mailgun(event, **fields):
    message = {"headers": {"message-id": "ID", "to": READER}}
    return {"event-data": {"event": event, "recipient": READER, "message": message, **fields}}


def ses(kind, **detail):
    named = [{"emailAddress": READER}]
    mail = {"destination": [READER], "headers": [{"name": "Message-ID", "value": "ID"}]}
    body = {**detail, "bouncedRecipients": named, "complainedRecipients": named}
    return {"Message": json.dumps({"eventType": kind, "mail": mail, kind.lower(): body})}


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def blog(make_blog, time, settings):
    blog = make_blog(webhook_secrets=dict.fromkeys(PROVIDERS, SECRET), **settings)
    blog.add()
    return blog


@pytest.fixture
def mail(blog, relay):
    blog.publish()
    blog.tick()
    return relay.mail[0]


def report(blog, provider, event, about=None, status=200):
    """Post an event, with the Message-ID of an email where it says "ID"."""
    message_id = about.message["Message-ID"] if about else "<1@elsewhere.example>"
    event = json.loads(json.dumps(event).replace('"ID', f'"{message_id}'))
    assert call(blog, provider, signed(provider, event)).status_code == status


def statuses(blog):
    return [send.status for send in blog.sends()]


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("sendgrid", sendgrid(reason=QUOTA)),
        ("resend", resend("failed", failed={"reason": "reached_daily_quota"})),
        ("postmark", postmark("SMTPApiError", Details="Your account has run out of credits.")),
        ("brevo", brevo("error", reason="Not enough credits")),
        ("mailgun", mailgun("rejected", reject={"reason": "Daily sending limit reached"})),
    ],
)
def test_mail_over_a_quota_goes_again_after_a_rest(blog, relay, time, mail, provider, event):
    paused = []
    with on_paused.connected_to(lambda _app, relay, reason: paused.append(relay)):
        report(blog, provider, event, mail)
    found = blog.call("get_mailing", 1)
    assert (found.sent, found.waiting, paused) == (0, 1, ["default"])
    time.advance(minutes=59)
    blog.tick()
    assert len(relay.mail) == 1
    time.advance(minutes=2)
    blog.tick()
    assert (len(relay.to(READER)), statuses(blog)) == (2, ["sent"])
    assert blog.call("get_mailing", 1).sent == 1


@pytest.mark.every_database
def test_no_event_about_a_dropped_copy_touches_the_next(blog, relay, time, mail):
    for number in range(3):
        report(blog, "sendgrid", [sendgrid(reason=QUOTA)] * 2, mail)
        report(blog, "sendgrid", sendgrid(reason=QUOTA, sg_event_id=number), mail)
        report(blog, "sendgrid", sendgrid(reason="Spam Content", sg_event_id=number), mail)
        time.advance(hours=13)
        blog.tick()
    assert (len(relay.mail), statuses(blog)) == (2, ["sent"])


def test_a_quota_that_never_ends_gets_five_attempts_and_then_a_retry(
    blog, relay, time, mail, owner
):
    tried_at = {}
    for hour in range(30):
        blog.tick()
        tried_at.setdefault(len(relay.mail), hour)
        report(blog, "sendgrid", sendgrid(reason=QUOTA), relay.mail[-1])
        time.advance(hours=1)
    assert (tried_at, statuses(blog)) == ({1: 0, 2: 1, 3: 5, 4: 13, 5: 25}, ["failed"])
    owner.post("/mailings/1", action="retry")
    blog.tick()
    for earlier in relay.mail[:5]:
        report(blog, "sendgrid", sendgrid(reason=QUOTA, sg_event_id="late"), earlier)
    assert (len(relay.mail), statuses(blog)) == (6, ["sent"])


@pytest.mark.parametrize(
    ("provider", "event", "status", "reason"),
    [
        ("sendgrid", sendgrid(reason="Spam Content"), "failed", None),
        ("sendgrid", sendgrid("bounce", type="blocked", reason="552 Over quota"), "failed", None),
        ("sendgrid", sendgrid(reason="Bounced Address"), "bounced", "bounce"),
        ("sendgrid", sendgrid(reason="Spam Reporting Address"), "failed", "complaint"),
        ("sendgrid", sendgrid(reason="Unsubscribed Address"), "failed", "provider"),
        ("sendgrid", sendgrid(reason="Unsubscribed Address", asm_group_id=9), "failed", None),
        ("sendgrid", sendgrid("deferred"), "sent", None),
        ("resend", resend("failed", failed={"reason": "domain_not_verified"}), "failed", None),
        (
            "resend",
            resend("suppressed", suppressed={"reason": "previous_complaint"}),
            "failed",
            "complaint",
        ),
        ("resend", resend("bounced", bounce={"type": "Transient"}), "sent", None),
        ("postmark", postmark("DMARCPolicy"), "failed", None),
        ("postmark", postmark("SMTPApiError", Details="Inactive: quota@a.example"), "failed", None),
        ("postmark", postmark("AutoResponder"), "sent", None),
        ("brevo", brevo("blocked", reason="blocked : due to blacklist user"), "bounced", "bounce"),
        ("brevo", brevo("blocked", reason="due to unsubscribed user"), "failed", "provider"),
        ("brevo", brevo("blocked", reason="Contact flagged as spam"), "failed", "complaint"),
        ("brevo", brevo("blocked", reason="554 Your IP is on a blocklist"), "failed", None),
        ("brevo", brevo("hard_bounce", reason="552 Mailbox full"), "failed", None),
        ("mailgun", mailgun("failed", severity="permanent", reason="old"), "failed", None),
        (
            "mailgun",
            mailgun("failed", severity="permanent", reason="suppress-complaint"),
            "failed",
            "complaint",
        ),
        ("ses", ses("Reject", reason="Bad content"), "failed", None),
        ("ses", ses("Bounce", bounceType="Transient", bounceSubType="MailboxFull"), "failed", None),
        ("ses", ses("Bounce", bounceType="Transient", bounceSubType="General"), "sent", None),
        (
            "ses",
            ses("Complaint", complaintSubType="OnAccountSuppressionList"),
            "failed",
            "complaint",
        ),
    ],
)
def test_a_final_refusal_ends_the_send_and_is_no_new_complaint(
    blog, mail, provider, event, status, reason
):
    report(blog, provider, event, mail)
    assert (statuses(blog), blog.get(READER).reason) == ([status], reason)
    found = blog.call("get_mailing", 1)
    assert (found.complained, found.unsubscribed) == (0, 0)
    assert (found.failed, found.bounced) == (status == "failed", status == "bounced")


def test_an_event_that_names_no_send_to_its_address_changes_none(blog, relay, mail):
    blog.add(OTHER)
    report(blog, "sendgrid", sendgrid(reason=QUOTA))
    report(blog, "sendgrid", sendgrid(reason=QUOTA, email=OTHER), mail)
    report(blog, "sendgrid", [sendgrid("unsubscribe"), sendgrid("spamreport")])
    found = blog.call("get_mailing", 1)
    assert (found.sent, found.complained, found.unsubscribed) == (1, 0, 0)
    assert blog.get(READER).reason == "complaint"
    blog.publish(2)
    blog.tick()
    assert len(relay.to(OTHER)) == 1


def test_a_provider_that_replaces_the_message_id_quotes_a_header_instead(blog, relay):
    for post in (1, 2, 3):
        blog.publish(post)
        blog.tick()
    first, second, third = (mail.message for mail in relay.mail)
    report(blog, "postmark", postmark("Blocked", Metadata=[first["X-PM-Metadata-subscribe"]]))
    report(blog, "brevo", brevo("error", **{"X-Mailin-custom": second["X-Mailin-custom"]}))
    report(blog, "resend", resend("failed", headers=[{"value": third["X-Subscribe-Send"]}]))
    assert statuses(blog) == ["failed"] * 3


def test_the_hosts_own_header_wins_and_other_providers_get_none(make_blog, relay):
    blog = make_blog(webhook_secrets={"brevo": SECRET})
    blog.call("send_email", READER, subject="Hi", text="Hi", headers={"x-mailin-custom": "mine"})
    blog.tick()
    extra = [value for name, value in relay.mail[0].message.items() if name[:2].lower() == "x-"]
    assert extra == ["mine"]


def test_a_reader_who_left_meanwhile_is_not_mailed_again(blog, relay, time, mail):
    blog.call("unsubscribe", READER)
    report(blog, "sendgrid", sendgrid(reason=QUOTA), mail)
    time.advance(hours=2)
    blog.tick()
    assert (len(relay.mail), statuses(blog)) == (1, ["cancelled"])


def test_it_follows_a_reader_who_moved_meanwhile(blog, relay, time, mail):
    blog.sql("UPDATE subscribe_subscribers SET email = :email", email=OTHER)
    report(blog, "sendgrid", sendgrid(reason=QUOTA), mail)
    time.advance(hours=2)
    blog.tick()
    assert (len(relay.to(READER)), len(relay.to(OTHER))) == (1, 1)


def test_each_recipient_of_a_transactional_email_has_their_own_fate(blog, relay, time):
    copied = [OTHER, "third@example.com", "fourth@example.com"]
    blog.call("send_email", READER, subject="Hello", text="Hello", cc=copied)
    blog.tick()
    (first,) = relay.mail
    for number in range(2):
        for email in (READER, OTHER):
            report(blog, "sendgrid", sendgrid(email=email, reason=QUOTA, sg_event_id=number), first)
        report(blog, "sendgrid", sendgrid(email=copied[1], reason="Spam Content"), first)
        time.advance(hours=2)
        blog.tick()
    assert [len(relay.to(email)) for email in (READER, *copied)] == [2, 2, 1, 1]
    (send,) = blog.sends()
    assert (send.status, send.error) == ("sent", f"{copied[1]}: sendgrid: Spam Content")


@pytest.mark.parametrize(
    ("change", "reason", "status"),
    [
        ("erased = false", QUOTA, "queued"),
        ("erased = true", QUOTA, "failed"),
        ("maybe_sent = true", QUOTA, "failed"),
        ("erased = false", "Bounced Address", "bounced"),
    ],
)
def test_a_transactional_email_goes_again_only_if_it_safely_can(
    blog, relay, change, reason, status
):
    blog.call("send_email", f"Reader <{READER}>", subject="Hello", text="Hello")
    blog.tick()
    blog.sql(f"UPDATE subscribe_sends SET {change}")
    report(blog, "sendgrid", sendgrid(reason=reason), relay.mail[0])
    assert statuses(blog) == [status]


@pytest.mark.parametrize(
    ("provider", "event", "status"),
    [("brevo", brevo("error"), 429), ("mailgun", mailgun("rejected"), 503)],
)
def test_an_event_that_overtakes_the_tick_is_asked_for_again(blog, mail, provider, event, status):
    event = json.loads(json.dumps(event).replace('"ID', '"' + mail.message["Message-ID"]))
    options = signed(provider, event)
    blog.sql("UPDATE subscribe_sends SET status = 'sending'")
    assert call(blog, provider, options).status_code == status
    blog.sql("UPDATE subscribe_sends SET status = 'sent'")
    assert call(blog, provider, options).status_code == 200
    assert statuses(blog) == ["failed"]


@pytest.mark.parametrize(
    ("provider", "event", "status"),
    [("brevo", brevo("spam"), 429), ("ses", ses("Complaint"), 503)],
)
def test_a_locked_database_loses_no_complaint(blog, provider, event, status):
    with blog.app.app_context():
        engine = blog.db.engine
    sa.event.listen(engine, "checkout", lambda raw, *_: raw.execute("PRAGMA busy_timeout = 0"))
    other = sqlite3.connect(engine.url.database)
    other.execute("BEGIN IMMEDIATE")
    report(blog, provider, event, status=status)
    other.close()
    report(blog, provider, event)
    assert blog.get(READER).reason == "complaint"


def test_postmarks_unsubscribe_bounce_unsubscribes(blog):
    report(blog, "postmark", postmark("Unsubscribe"))
    assert blog.get(READER).status == "unsubscribed"


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({}, "confirmed"),
        ({"headers": {"X-SMTPAPI": '{"asm_group_id": 8}'}}, "confirmed"),
        ({"headers": {"x-smtpapi": '{"asm_group_id": 7}'}}, "unsubscribed"),
    ],
)
def test_only_leaving_our_own_sendgrid_group_unsubscribes(blog, status):
    report(blog, "sendgrid", sendgrid("group_unsubscribe", asm_group_id=7))
    assert blog.get(READER).status == status


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({}, "unsubscribed"),
        ({"headers": {"X-PM-Message-Stream": "shop"}}, "unsubscribed"),
        ({"headers": {"X-PM-Message-Stream": "blog"}}, "confirmed"),
    ],
)
def test_leaving_somebody_elses_postmark_stream_does_not(blog, status):
    change = {"RecordType": "SubscriptionChange", "SuppressSending": True, "Recipient": READER}
    report(blog, "postmark", {**change, "MessageStream": "shop"})
    assert blog.get(READER).status == status


def test_sess_notice_of_a_validated_topic_is_taken(blog):
    notice = "Successfully validated SNS topic for Amazon SES event publishing."
    report(blog, "ses", {"Type": "Notification", "Message": notice})
    assert call(blog, "ses", {"data": notice, "auth": ("", SECRET)}).status_code == 200


def test_a_complaint_for_an_address_that_no_reader_has_is_kept(blog, relay):
    report(blog, "sendgrid", sendgrid("spamreport", email=OTHER))
    blog.submit(OTHER)
    blog.tick()
    assert relay.mail == []


def statements_during(blog, events, status):
    statements = []
    with blog.app.app_context():
        sa.event.listen(blog.db.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    report(blog, "sendgrid", events, status=status)
    return len(statements)


def test_routine_events_cost_no_statement_and_hide_no_complaint(blog):
    events = [sendgrid("open")] * 50_000 + [sendgrid("spamreport")]
    assert statements_during(blog, events, 200) < 50
    assert blog.get(READER).reason == "complaint"


def test_a_call_past_the_limit_is_refused_and_its_complaint_still_counts(blog):
    events = [sendgrid(email=f"{n}@example.com", reason="Invalid") for n in range(10_000)]
    assert statements_during(blog, [*events, sendgrid("spamreport")], 413) < 50
    assert blog.get(READER).reason == "complaint"


def test_a_batch_is_committed_in_parts(blog):
    emails = blog.add_many(webhooks.PER_TRANSACTION + 1)
    commits = []
    with blog.app.app_context():
        sa.event.listen(blog.db.engine, "commit", commits.append)
    report(blog, "sendgrid", [sendgrid("spamreport", email=email) for email in emails])
    assert len(commits) == 3  # one is for reading the call
    stopped = blog.sql("SELECT email FROM subscribe_subscribers WHERE reason = 'complaint'")
    assert {email for (email,) in stopped} == set(emails)
