"""What each provider is sent."""

import base64
import logging

import pytest
from support.providers import KEY, STAND_INS

from flask_subscribe import ConfigError
from flask_subscribe.testing import Mail

every_provider = pytest.mark.parametrize("provider", STAND_INS)
GIF = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


@every_provider
def test_a_post_reaches_each_reader_with_their_own_links(through, provider):
    blog, api = through(provider, words={"post_subject": "{{name|You}}: {{title}}"})
    readers = [*blog.add_many(11), blog.add("named@example.com", name="Zoë <b>")]
    blog.publish(title="Café", html="<p>Sample words.</p>")
    blog.tick()
    assert api.recipients == sorted(readers)
    assert {send.status for send in blog.sends()} == {"sent"}
    assert len({request.connection for request in api.requests}) <= 2
    (mail,) = [mail for mail in api.mail if mail.recipients == ["named@example.com"]]
    assert (mail.subject, "Sample words." in mail.html) == ("Zoë <b>: Café", True)
    assert mail.headers["List-Unsubscribe"] == f"<{mail.link('/unsubscribe/')}>"
    assert mail.headers["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    blog.press(mail.link("/unsubscribe/"))
    assert blog.get("named@example.com").status == "unsubscribed"


@every_provider
def test_a_picture_in_a_post_arrives(through, provider):
    blog, api = through(provider)
    blog.add_many(2)
    blog.publish(
        html=f'<img alt="Dot" src="data:image/gif;base64,{base64.b64encode(GIF).decode()}">'
    )
    blog.tick()
    assert [mail.attachments for mail in api.mail] == [[GIF], [GIF]]


@every_provider
def test_copies_go_once_and_blind_ones_stay_blind(through, provider, time):
    blog, api = through(provider, budget="4/minute")  # so that it takes several requests
    blind = [f"blind{number}@example.com" for number in range(5)]
    people = {"cc": ['"Sample, Zoë" <cc@example.com>', "to@example.com"], "bcc": blind}
    send = blog.call("send_email", "to@example.com", subject="Hi", text="1 < 2", **people)
    blog.run(time, every=2, minutes=4)
    assert api.recipients == sorted(["to@example.com", "cc@example.com", *blind])
    assert blog.call("get_send", send.id).status == "sent"
    for mail in api.mail:
        assert mail.text.strip() == "1 < 2"
        assert not set(mail.to) & set(blind) or mail.recipients == mail.to == mail.to[:1]


@every_provider
def test_a_redirect_keeps_real_addresses_from_being_mailed(through, provider):
    blog, api = through(provider, redirect_to="staging@blog.example")
    blog.call("send_email", "to@example.com", cc=["cc@example.com"], subject="Hi", text="Hi")
    blog.tick()
    assert api.recipients == api.mail[0].to == ["staging@blog.example"]


@pytest.mark.parametrize(
    ("provider", "switch"),
    [
        ("ses", '"ClickTrackingEnabled":"DISABLED"'),
        ("postmark", '"TrackLinks":"None"'),
        ("mailgun", 'name="o:tracking-clicks"\r\n\r\nno'),
        ("sendgrid", '"click_tracking":{"enable":false'),
    ],
)
def test_tracking_is_switched_off(through, provider, switch):
    blog, api = through(provider)
    blog.call("send_email", "to@example.com", subject="Hi", text="Hi")
    blog.tick()
    assert switch in api.requests[0].body.decode().replace(": ", ":")


@pytest.mark.parametrize(
    ("options", "streams"), [("", ["outbound", "broadcast"]), ("?stream=news", ["news", "news"])]
)
def test_postmarks_streams(through, options, streams):
    blog, api = through("postmark", options, connections=1)
    blog.add()
    blog.publish()
    blog.call("send_email", "to@example.com", subject="Hi", text="Hi")
    blog.tick()
    assert [request.json["MessageStream"] for request in api.requests] == streams


@pytest.mark.parametrize(
    ("provider", "options", "requests"),
    [("resend", "", 3), ("resend", "?batch=1", 250), ("postmark", "?batch=125", 2)],
)
def test_batches(through, provider, options, requests):
    blog, api = through(provider, options)
    readers = blog.add_many(250)
    blog.publish()
    blog.tick()
    assert (api.recipients, len(api.requests)) == (sorted(readers), requests)


def test_a_bounce_finds_its_send_by_the_metadata(through):
    blog, api = through("sendgrid")
    blog.add()
    blog.publish()
    blog.tick()
    blog.app.config["SUBSCRIBE_WEBHOOK_SECRETS"] = {"postmark": "secret"}
    event = {"RecordType": "Bounce", "Type": "HardBounce", "Email": "reader@example.com"}
    event["Metadata"] = {"subscribe": api.mail[0].metadata}
    blog.client.post("/subscribe/hooks/postmark", json=event, auth=("any", "secret"))
    assert blog.call("get_mailing", 1).bounced == 1


@every_provider
def test_the_key_shows_nowhere(through, provider, caplog):
    caplog.set_level(logging.DEBUG, "flask_subscribe")
    caplog.set_level(logging.DEBUG, "httpx")
    blog, api = through(provider)
    blog.call("send_email", "to@example.com", subject="Hi", text="Hi")
    api.answers += [(401, f"{KEY} is wrong")] * 2
    blog.tick()
    shown = blog.cli("status").output + repr(blog.sends()) + caplog.text
    assert "[key] is wrong" in shown and KEY not in shown


@every_provider
def test_the_doctor_checks_the_key_and_sends_nothing(through, provider, monkeypatch):
    monkeypatch.setattr("flask_subscribe.monitoring.dns_records.checks", lambda *_: [])
    blog, api = through(provider)
    assert "which accepts the key" in blog.cli("doctor").output
    blog.app.config["SUBSCRIBE_PROVIDER_URL"] = api.url.replace(KEY, "wrong")
    assert "a key of" in blog.cli("doctor").output
    assert {request.method for request in api.requests} == {"GET"}


def test_ses_takes_the_usual_credentials_of_aws(through, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "SAMPLEID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)
    blog, api = through("ses")
    blog.app.config["SUBSCRIBE_PROVIDER_URL"] = api.url.replace(f"{api.login}@", "")
    blog.call("send_email", "to@example.com", subject="Hi", text="Hi")
    blog.tick()
    assert api.recipients == ["to@example.com"]


def test_a_sender_has_a_provider_of_its_own(through, make_blog, relay):
    _, api = through("brevo")
    blog = make_blog(senders={"shop": {"provider_url": api.url}})
    blog.call("send_email", "a@example.com", subject="Hi", text="Hi", sender="shop")
    blog.call("send_email", "b@example.com", subject="Hi", text="Hi")
    blog.tick()
    assert (api.recipients, relay.mail[0].recipients) == (["a@example.com"], ("b@example.com",))


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("https://SECRET@api.resend.com", "must begin with"),
        ("resend://SECRET", "the host"),
        ("resend://api.resend.com", "the key alone"),
        ("resend://SECRET@api.resend.com?batch=101", "from 1 to 100"),
        ("sendgrid://SECRET@api.sendgrid.com?batch=2", "are: none"),
        ("mailgun://SECRET@api.mailgun.net", "sending domain"),
        ("ses://SECRET@email.eu-west-1.amazonaws.com", "both"),
        ("ses://ID:SECRET@ses.example", "region"),
    ],
)
def test_a_malformed_url_is_named_and_not_quoted(make_blog, url, problem):
    with pytest.raises(ConfigError, match=problem) as raised:
        make_blog(smtp_url=None, provider_url=url)
    assert "SECRET@" not in str(raised.value).replace("KEY_ID:SECRET", "")


def test_a_provider_and_an_smtp_server_exclude_each_other(make_blog):
    both = {"smtp_url": "smtp://127.0.0.1", "provider_url": "resend://key@127.0.0.1"}
    for settings in (both, {"senders": {"shop": both}}):
        with pytest.raises(ConfigError, match="both"):
            make_blog(**settings)


def test_a_hosts_transport_gets_parts_that_match_the_mime(blog):
    messages = []
    blog.subscribe.transport(messages.append)
    blog.add(name="Zoë & <b>")
    blog.call("send_letter", "For {{name}}", "Hello, {{name}}.")
    blog.tick()
    (message,) = messages
    mail = Mail((), message.data)
    assert (message.subject, message.text.strip()) == (mail.subject, mail.text.strip())
    assert message.html.strip() == mail.html.strip()
    assert "Zoë &amp; &lt;b&gt;" in message.html
    assert message.headers["List-Unsubscribe"].encode() in message.data
