"""A batch that may have gone is neither repeated nor lost."""

import threading

import pytest
from support.providers import HANG_UP
from support.servers import wait_until


@pytest.fixture(params=["it went", "it did not"])
def unanswered(request, through, time):
    blog, api = through("resend")
    readers = blog.add_many(6)
    if request.param == "it went":
        api.after = lambda _: len(api.requests) == 1 and HANG_UP
    else:
        api.answers.append(HANG_UP)
    blog.publish(html="<p>First words.</p>")
    blog.tick()
    return blog, api, readers


@pytest.mark.every_database
def test_each_reader_gets_it_once(unanswered, time):
    blog, api, readers = unanswered
    blog.run(time, every=2, minutes=8)
    assert api.recipients == readers
    assert {send.status for send in blog.sends()} == {"sent"}


def test_a_reader_who_left_meanwhile_is_not_mailed_again(unanswered, time):
    blog, api, readers = unanswered
    had_gone = bool(api.mail)
    blog.call("unsubscribe", readers[0])
    blog.run(time, every=2, minutes=8)
    assert api.recipients == (readers if had_gone else readers[1:])
    assert [send.status for send in blog.sends()] == ["cancelled"] + ["sent"] * 5


def test_a_correction_meanwhile_repeats_nothing(unanswered, time):
    blog, api, readers = unanswered
    blog.publish(html="<p>Corrected words.</p>")
    blog.run(time, every=2, minutes=8)
    assert api.recipients == readers
    assert (len(api.requests) <= 3, api.probes) == (True, 0)


def test_once_its_key_has_expired_a_person_decides(unanswered, time):
    blog, api, readers = unanswered
    before = len(api.mail)
    api.keys.clear()
    time.advance(hours=23, minutes=30)
    blog.run(time, every=2, minutes=8)
    assert len(api.mail) == before
    assert {(s.status, "may have arrived" in s.error) for s in blog.sends()} == {("failed", True)}
    blog.cli("retry")
    blog.tick()
    assert len(api.mail) == before + len(readers)


@pytest.mark.parametrize("answer", [HANG_UP, (503, "Sample")])
def test_a_batch_that_used_up_the_days_budget_is_settled_in_time(through, time, answer):
    blog, api = through("resend", budget="100/second; 10/day")
    readers = blog.add_many(9)
    api.answers.append(answer)
    blog.publish()
    blog.run(time, every=60, hours=1)
    assert (api.recipients, api.probes) == (readers, 0)


def test_an_error_fails_nothing_even_if_the_next_tick_is_a_day_later(through, time):
    blog, api = through("resend")
    readers = blog.add_many(3)
    api.answers.append((503, "Sample"))
    blog.publish()
    blog.run(time, every=24 * 60, days=1)
    assert api.recipients == readers


def test_an_error_that_is_remembered_is_not_taken_for_a_delivery(through, time):
    blog, api = through("resend")
    readers = blog.add_many(3)
    api.answers.append((500, "Sample"))
    blog.publish()
    blog.tick()
    api.keys[api.requests[0].headers["Idempotency-Key"]] = api.requests[0].body, (500, "Sample")
    blog.call("unsubscribe", readers[0])
    blog.run(time, every=2, minutes=4)
    assert [send.status for send in blog.sends()] == ["cancelled", "failed", "failed"]


def test_another_provider_is_not_asked_about_the_key(unanswered, through, time):
    blog, _, _ = unanswered
    _, brevo = through("brevo")
    blog.app.config["SUBSCRIBE_PROVIDER_URL"] = brevo.url
    blog.run(time, every=2, minutes=20)
    assert ({send.status for send in blog.sends()}, brevo.mail) == ({"failed"}, [])


def test_a_reader_who_leaves_while_their_batch_waits_is_left_out(through):
    blog, api = through("resend", "?batch=3", connections=1)
    readers = blog.add_many(6)
    api.after = lambda _: blog.call("unsubscribe", readers[4]) and None
    blog.publish()
    blog.tick()
    assert (api.recipients, api.probes) == (readers[:4] + readers[5:], 0)


@pytest.mark.parametrize(
    ("provider", "options", "may_repeat"),
    [("resend", "?batch=10", 0), ("brevo", "", 0), ("postmark", "", 2)],
)
def test_five_kills(through, provider, options, may_repeat):
    blog, api = through(provider, options, lease=1, claim_size=20)
    readers = blog.add_many(200 if options else 60)
    blog.publish()
    for _ in range(5):
        worker, killed = blog.worker(), threading.Event()
        enough = len(api.mail) + 3

        def kill(_, worker=worker, killed=killed, enough=enough):
            if len(api.mail) >= enough:
                worker.kill()
                killed.set()

        api.after = kill
        assert killed.wait(30)
        worker.wait()
    api.after = None

    def all_sent():
        blog.tick()
        return {send.status for send in blog.sends()} == {"sent"}

    wait_until(all_sent, "the rest of the mailing")
    assert set(api.recipients) == set(readers)
    assert len(api.recipients) - len(readers) <= 5 * may_repeat
