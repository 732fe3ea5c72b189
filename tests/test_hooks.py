"""The host's functions: each is really run, and a mistake in one is never silent."""

import asyncio
import functools
from types import SimpleNamespace

import httpx
import pytest
from flask import render_template_string, request
from flask_login import LoginManager, login_required
from markupsafe import Markup
from support.admin import ROOT

from flask_subscribe import ConfigError, Refusal, Topic, on_confirmed

READER = "reader@example.com"

NOT_A_YES = {
    "text": lambda: "Please sign in",
    "markup": lambda: Markup("<p>Please sign in</p>"),
    "bytes": lambda: b"Please sign in",
    "bytearray": lambda: bytearray(b"Please sign in"),
    "dict": lambda: {"success": False},
    "list": lambda: ["invalid-input-response"],
    "tuple": lambda: ("No", 401),
    "iterator": lambda: iter(["Please sign in"]),
    "generator": lambda: (line for line in ["Please sign in"]),
    "wsgi app": lambda: lambda environ, start_response: [],
    "http client's response": lambda: httpx.Response(200, json={"success": False}),
}


def asynchronous(function):
    async def run(*arguments, **options):
        await asyncio.sleep(0)
        return function(*arguments, **options)

    return run


@pytest.mark.parametrize("hook", NOT_A_YES.values(), ids=NOT_A_YES)
def test_a_response_is_no_yes(blog, hook, caplog):
    blog.add()
    for function in (hook, asynchronous(hook)):
        blog.subscribe.admin_guard(function)
        blog.subscribe.captcha_verifier(function)
        assert blog.open(f"{ROOT}/export").status_code == 404
        assert blog.submit("robot@example.com").status_code == 400
    assert blog.get("robot@example.com") is None
    assert "admin_guard returned" in caplog.text
    assert "captcha_verifier returned" in caplog.text


@pytest.mark.parametrize("answer", [True, 1, SimpleNamespace(name="A signed-in user")])
def test_what_counts_as_yes(blog, answer):
    for function in (lambda: answer, asynchronous(lambda: answer)):
        blog.subscribe.admin_guard(function)
        blog.subscribe.captcha_verifier(function)
        assert blog.open(ROOT).status_code == 200
        assert blog.submit().status_code == 200


def test_flask_logins_page_for_strangers_does_not_open_the_export(blog):
    manager = LoginManager(blog.app)
    manager.user_loader(lambda id: None)
    manager.unauthorized_handler(lambda: "<h1>Please sign in</h1>")
    blog.subscribe.admin_guard(login_required(lambda: True))
    blog.add()
    answer = blog.open(f"{ROOT}/export")
    assert (answer.status_code, READER in answer.text) == (404, False)


def test_an_async_captcha_reads_the_request(blog):
    blog.subscribe.captcha_verifier(asynchronous(lambda: request.form["answer"] == "4"))
    assert [blog.submit(answer=answer).status_code for answer in "54"] == [400, 200]


def test_an_async_transport_delivers_and_refuses(blog):
    delivered = []

    @blog.subscribe.transport()
    async def deliver(message):
        await asyncio.sleep(0)
        if message.recipients == ("refused@example.com",):
            raise Refusal("fail", "Not this one.")
        delivered.extend(message.recipients)

    for address in (READER, "refused@example.com"):
        blog.call("send_email", address, subject="Hi", text="Hi")
    blog.tick()
    assert delivered == [READER]
    assert [send.status for send in blog.sends()] == ["sent", "failed"]


def test_the_other_hooks_and_receivers_may_be_async_too(blog, relay):
    async def topics():
        yield Topic("maps", "Maps")

    confirmed = []
    blog.subscribe.topics_loader(topics)
    blog.subscribe.reader_loader(asynchronous(lambda: READER))
    blog.subscribe.image_rewriter(asynchronous(lambda url: url.replace(".webp", ".jpg")))
    with on_confirmed.connected_to(asynchronous(lambda app, email: confirmed.append(email))):
        blog.add()
    blog.publish(image="/cover.webp")
    blog.tick()
    page = blog.open("/subscribe/manage").text
    assert (READER in page, "Maps" in page) == (True, True)
    assert "/cover.jpg" in relay.mail[0].html
    assert confirmed == [READER]


def test_a_receiver_that_raises_does_not_silence_the_others(blog):
    heard = []

    def make_receiver():
        def receiver(app, email):
            heard.append(email)
            raise RuntimeError("The host's own bug.")

        return receiver

    with on_confirmed.connected_to(make_receiver()), on_confirmed.connected_to(make_receiver()):
        blog.add()
    assert heard == [READER, READER]


def test_a_transport_needs_no_parentheses(blog, relay):
    delivered = []

    @blog.subscribe.transport
    def deliver(message):
        delivered.extend(message.recipients)

    blog.submit()
    blog.tick()
    assert (delivered, relay.mail, deliver.__name__) == ([READER], [], "deliver")


def test_a_transport_for_a_misspelt_sender_stops_mail_and_is_named(make_blog, relay):
    blog = make_blog(senders={"shop": {"from": "shop@blog.example"}})
    blog.subscribe.transport("shpo")(lambda message: None)
    blog.call("send_email", READER, subject="Hi", text="Hi", sender="shop")
    for command in ("tick", "status"):
        result = blog.cli(command)
        assert result.exit_code == 1
        assert "'shpo'" in result.output
        assert "default, shop" in result.output
    assert (relay.mail, blog.sends()[0].status) == ([], "queued")


@pytest.mark.parametrize("has_smtp", [False, True])
def test_a_sender_with_only_a_budget_inherits_the_default_transport(
    make_blog, relay, time, has_smtp
):
    blog = make_blog(senders={"shop": {"budget": "2/day"}}, smtp_url=relay.url * has_smtp)
    delivered = []
    blog.subscribe.transport()(delivered.append)
    for sender in ("shop", "shop", "shop", "default"):
        blog.call("send_email", READER, subject="Hi", text="Hi", sender=sender)
    blog.tick()
    assert (len(delivered), relay.mail) == (3, [])


def test_a_sender_with_its_own_server_does_not_inherit_it(make_blog, relay):
    blog = make_blog(senders={"shop": {"smtp_url": relay.url}})
    blog.subscribe.transport()(lambda message: None)
    blog.call("send_email", READER, subject="Hi", text="Hi", sender="shop")
    blog.tick()
    assert relay.copies == {READER: 1}


def test_a_transport_that_returns_its_refusal_has_not_sent(blog):
    blog.subscribe.transport()(lambda message: Refusal("fail", "No."))
    blog.call("send_email", READER, subject="Hi", text="Hi")
    blog.tick()
    assert [(send.status, send.error) for send in blog.sends()] == [("failed", "No.")]


def test_a_transport_that_yields_has_not_sent_and_costs_no_attempt(blog):
    def deliver(message):
        yield message

    blog.subscribe.transport()(deliver)
    blog.call("send_email", READER, subject="Hi", text="Hi")
    blog.tick()
    assert [(send.status, send.attempts) for send in blog.sends()] == [("queued", 0)]
    assert "yield" in blog.cli("status").output


@pytest.mark.parametrize(
    ("hook", "function"),
    [
        ("transport", lambda: None),
        ("admin_guard", True),
        ("admin_guard", lambda user: True),
        ("image_rewriter", lambda: None),
        ("topics_loader", [Topic("maps", "Maps")]),
    ],
)
def test_a_hook_that_cannot_be_called_is_refused_at_once(blog, hook, function):
    with pytest.raises(ConfigError, match=f"@subscribe.{hook}"):
        getattr(blog.subscribe, hook)(function)


@pytest.mark.parametrize("loaded", [None, ["maps"], {"maps": "Maps"}])
def test_topics_of_the_wrong_type_are_named(blog, loaded, caplog):
    blog.subscribe.topics_loader(lambda: loaded)
    assert blog.open("/subscribe").status_code == 503
    assert "topics_loader" in caplog.text


def test_async_hooks_share_one_loop_so_that_they_can_keep_a_client(blog):
    loops = set()
    blog.subscribe.transport(asynchronous(lambda message: loops.add(asyncio.get_running_loop())))
    blog.add_many(6)
    blog.publish()
    assert (blog.tick().counts["sent"], len(loops)) == (6, 1)


def test_one_async_hook_can_lead_to_another(blog):
    blog.subscribe.topics_loader(asynchronous(lambda: [Topic("maps", "Maps")]))
    panel = "{{ subscribe_form(topics=['maps'], style='panel') }}"
    blog.subscribe.admin_guard(asynchronous(lambda: "Maps" in render_template_string(panel)))
    assert blog.open(ROOT).status_code == 200


def test_a_decorator_may_supply_a_hooks_arguments(blog):
    def is_owner(user):
        return user == "owner"

    blog.subscribe.admin_guard(functools.wraps(is_owner)(lambda: is_owner("owner")))
    assert blog.open(ROOT).status_code == 200


def test_a_transport_that_returns_false_has_not_sent(blog):
    blog.subscribe.transport(lambda message: False)
    blog.call("send_email", READER, subject="Hi", text="Hi")
    blog.tick()
    assert blog.sends()[0].status == "failed"
