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
    blog.call("send_email", "a@example.com", subject="A probe", text="So the batch stays whole.")
    blog.run(time, every=2, minutes=8)
    assert api.recipients == ["a@example.com", *readers]
    assert (api.requests[-1].path, api.probes) == ("/emails/batch", 0)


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
    blog, api = through(provider, options, lease=1)
    readers = blog.add_many(150 if options else 40)
    blog.publish()
    for _ in range(5):
        worker, killed = blog.spawn("flask", "subscribe", "tick"), threading.Event()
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
