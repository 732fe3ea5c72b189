"""Bounce and complaint emails. The reports were written for these tests."""

import mailbox

import pytest
from support.reports import REPORT

READER = "reader@example.com"


def bounce(
    message_id="<1@elsewhere.example>",
    status="5.1.1",
    words="550 No such user",
    action="failed",
    final=READER,
    prose="Sorry.",
):
    fields = f"Reporting-MTA: dns; mx.example\n\nOriginal-Recipient: rfc822;{READER}\nFinal-Recipient: rfc822; <{final}>\nAction: {action}\nStatus: {status}"
    fields += f"\nDiagnostic-Code: smtp;\n {words}" if words else ""
    return REPORT.format(
        kind="delivery-status", fields=fields, to=READER, message_id=message_id, prose=prose
    )


def complaint(message_id, kind="abuse", to=READER):
    return REPORT.format(
        kind="feedback-report",
        fields=f"Feedback-Type: {kind}",
        to=to,
        message_id=message_id,
        prose="",
    )


@pytest.fixture
def sent(blog, relay):
    blog.add()
    blog.add("other@example.com")
    blog.publish()
    blog.tick()
    return relay.to(READER)[0].message["Message-ID"]


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "dead"),
        ({"words": ""}, "dead"),
        ({"action": "error"}, "dead"),
        ({"status": "5.0.0", "words": "", "prose": f"{READER}: Domain does not exist"}, "dead"),
        ({"final": "forwarded@example.org"}, "dead"),
        ({"status": "5.2.2", "words": "552 Mailbox full"}, "other"),
        ({"words": "550 5.7.1 Blocked by policy"}, "other"),
        ({"status": "5.1.3", "words": "553 https://lists.example/?ip=192.0.2.9"}, "other"),
        ({"words": "550 Go away"}, "other"),
        ({"status": "5.4.4", "words": "550 5.4.4 Invalid domain"}, "dead"),
        (
            {"status": "5.0.0", "words": "550 Unknown user", "prose": "(in reply to end of DATA)"},
            "other",
        ),
        ({"status": "4.4.1", "action": "delayed"}, "other"),
        ({"status": "2.0.0", "words": "", "action": "delivered"}, "other"),
    ],
)
def test_a_bounce_suppresses_only_a_dead_address(blog, sent, options, verdict):
    assert blog.cli("bounces", input=bounce(sent, **options)).output == f"-\t{READER}\t{verdict}\n"
    assert blog.get(READER).reason == {"dead": "bounce", "other": None}[verdict]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "complaint"),
        ({"to": "redacted"}, "complaint"),
        ({"to": "9b2a51c0ffee@example.com"}, "complaint"),
        ({"kind": "auth-failure"}, None),
    ],
)
def test_a_complaint(blog, sent, options, reason):
    blog.cli("bounces", input=complaint(sent, **options).replace("\n", "\r\n"))
    assert blog.get(READER).reason == reason


def test_a_free_form_bounce_must_quote_a_send_to_that_address(blog, relay, sent):
    notice = f"From: MAILER-DAEMON@mx.example\n{{}}\n<{READER}>: 550 No such user\n\n{{}}"
    others = relay.to("other@example.com")[0].message["Message-ID"]
    for copy in ("", f"Received: by mx.example\nMessage-ID: {others}"):
        assert "Ignored" in blog.cli("bounces", input=notice.format("", copy)).output
    assert blog.get(READER).status == "confirmed"
    blog.cli("bounces", input=notice.format("", f"Received: by mx.example\nMessage-ID: {sent}"))
    assert blog.get(READER).reason == "bounce"


def test_a_bounce_may_quote_the_send_in_its_own_headers(blog, sent):
    headers = f"From: MAILER-DAEMON@mx.example\nIn-Reply-To: {sent}\n"
    blog.cli("bounces", input=f"{headers}\n<{READER}>: 550 No such user")
    assert blog.get(READER).reason == "bounce"


def test_a_report_must_quote_a_send_to_that_address(blog, relay, sent):
    others = relay.to("other@example.com")[0].message["Message-ID"]
    for message_id in ("<1@elsewhere.example>", others, f"<1.{'0' * 32}@blog.example>"):
        for report in (bounce(message_id), complaint(message_id)):
            assert "Ignored" in blog.cli("bounces", input=report).output
    assert (
        blog.cli(
            "bounces", input=f"Auto-Submitted: auto-replied\n\nAway. User unknown {sent}"
        ).output
        == ""
    )
    assert blog.cli("bounces", "--dry-run", input=bounce(sent)).output == f"-\t{READER}\tdead\n"
    assert {blog.get(email).status for email in (READER, "other@example.com")} == {"confirmed"}


@pytest.mark.parametrize("kind", [mailbox.Maildir, mailbox.mbox])
def test_reading_a_mailbox_again_does_not_undo_a_return(blog, relay, sent, kind):
    box = kind(blog.folder / "box")
    for report in ("Subject: Hello\n\nNot a report", bounce(sent)):
        box.add(report)
    box.close()
    assert blog.cli("bounces", blog.folder / "box").output.endswith(f"\t{READER}\tdead\n")
    assert blog.get(READER).status == "suppressed"
    blog.submit()
    blog.tick()
    blog.press(relay.mail[-1].link("/confirm/"))
    blog.cli("bounces", blog.folder / "box")
    assert blog.get(READER).status == "confirmed"
