"""Real worker processes: killed, stopped, run side by side, and cut off from their servers."""

import itertools
import os
import signal
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import httpx
import pytest
from rq import Queue
from rq_scheduler import Scheduler
from support import servers
from support.checks import busiest
from support.servers import wait_until

from flask_subscribe import clock, state
from flask_subscribe.jobs import runners
from flask_subscribe.jobs.runners.rq_runner import TickQueue, run_tick
from flask_subscribe.jobs.runners.ticker import Ticker
from flask_subscribe.jobs.runners.worker import _run_scheduler
from flask_subscribe.jobs.tick import tick
from flask_subscribe.outbox import transitions
from flask_subscribe.relays import relay_rows
from flask_subscribe.store import admin_settings, session

READER = "reader@example.com"


def finished(blog):
    query = "SELECT count(*) FROM subscribe_sends WHERE status IN ('queued', 'sending')"
    return blog.sql(query)[0][0] == 0


def started(worker):
    wait_until(lambda: "Worker started" in worker.log.read_text(), "the worker")
    return worker


def arrives(relay, count):
    wait_until(lambda: len(relay.accepted) >= count, f"{count} emails", seconds=120)


def ends(worker):
    worker.terminate()
    return worker.wait(30) == 0


@pytest.mark.parametrize(
    ("database", "pipelining"),
    [("sqlite", False), ("postgres", True), ("mariadb", True)],
    indirect=["database"],
)
def test_five_kills_lose_nothing_and_repeat_at_most_one_per_connection(
    make_blog, relay, pipelining
):
    count, connections = 350, 4
    blog = make_blog(lease=2, connections=connections)
    relay.pipelining = pipelining
    readers = blog.add_many(count)
    blog.publish()
    for kill in range(1, 6):
        worker = blog.worker()
        arrives(relay, count * kill // 7)
        worker.kill()
        worker.wait()
    blog.worker()
    arrives(relay, count)
    wait_until(lambda: finished(blog))
    assert set(relay.copies) == set(readers)
    print(f"{count} recipients, {len(relay.accepted) - count} duplicates")
    assert len(relay.accepted) - count <= 5 * connections
    ids = defaultdict(set)
    for mail in relay.mail:
        ids[mail.recipients].add(mail.data.split(b"\r\n", 2)[1])
    assert all(len(seen) == 1 and seen.pop().startswith(b"Message-ID") for seen in ids.values())


@pytest.mark.parametrize(
    ("database", "budget"),
    [
        ("sqlite", "60/second; 150/3 seconds"),
        ("postgres", "60/second; 150/3 seconds"),
        ("mariadb", "unlimited"),
    ],
    indirect=["database"],
)
def test_four_workers_repeat_nothing_and_share_the_budget(make_blog, relay, budget):
    blog = make_blog(budget=budget, claim_size=10)
    relay.delay = 0.03
    readers = blog.add_many(240)
    for worker in [blog.worker() for _ in range(4)]:
        started(worker)
    blog.publish()
    arrives(relay, 240)
    wait_until(lambda: finished(blog))
    assert relay.copies == dict.fromkeys(readers, 1)
    if budget != "unlimited":
        assert busiest(relay, seconds=1) <= 60
        assert busiest(relay, seconds=3) <= 150


@pytest.mark.parametrize("runner", ["manual", "rq"])
def test_sigterm_finishes_what_is_in_hand_and_gives_back_the_rest(make_blog, relay, redis, runner):
    blog = make_blog(runner=runner, redis_url=redis.url)
    relay.delay = 0.2
    blog.add_many(100)
    blog.publish()
    worker = blog.worker()
    arrives(relay, 4)
    assert ends(worker)
    assert {send.recipient for send in blog.sends(status="sent")} == set(relay.copies)
    assert {(s.status, s.attempts) for s in blog.sends()} == {("sent", 1), ("queued", 0)}
    assert "Worker stopped" in worker.log.read_text()


@pytest.mark.parametrize("runner", ["manual", "rq"])
def test_a_worker_can_exit_after_n_emails(make_blog, relay, redis, runner):
    blog = make_blog(runner=runner, redis_url=redis.url)
    blog.add_many(30)
    blog.publish()
    assert blog.worker("--max-emails", "7").wait(60) == 0
    assert len(relay.mail) == 7


def test_a_live_tick_keeps_its_lease_through_a_slow_message(make_blog, relay):
    blog = make_blog(lease=2, connections=1)
    workers = [started(worker) for worker in (blog.worker(), blog.worker())]
    relay.delay = 5
    blog.call("send_email", READER, subject="Slow", text="Hi")
    arrives(relay, 1)
    wait_until(lambda: finished(blog))
    assert all(ends(worker) for worker in workers)
    assert (len(relay.mail), blog.sends()[0].attempts) == (1, 1)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_frozen_tick_stops_sending_once_its_lease_is_gone(make_blog, relay):
    blog = make_blog(lease=1, connections=1)
    readers = blog.add_many(50)
    blog.publish()
    frozen = blog.worker()
    calls = itertools.count(1)
    relay.rule = lambda at, _: (
        frozen.send_signal(signal.SIGSTOP) if at == "end" and next(calls) == 5 else None
    )
    arrives(relay, 5)
    # It may have frozen inside a transaction, which PostgreSQL ends only when told to.
    blog.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%' AND pid <> pg_backend_pid()"
    )
    wait_until(lambda: blog.tick() and finished(blog))
    frozen.send_signal(signal.SIGCONT)
    assert ends(frozen)
    assert set(relay.copies) == set(readers)
    assert len(relay.mail) <= 51


def test_losing_the_database_needs_no_operator(make_blog, relay, postgres):
    with servers.Postgres.running() as own:
        blog = make_blog({"SQLALCHEMY_DATABASE_URI": own.new_database()})
        relay.delay = 0.01
        readers = blog.add_many(300)
        blog.publish()
        worker = blog.worker()
        arrives(relay, 50)
        own.stop()
        wait_until(lambda: "database did not take" in worker.log.read_text())
        own.start()
        arrives(relay, 300)
        assert ends(worker)
        assert relay.copies == dict.fromkeys(readers, 1)


def test_flushing_and_restarting_redis_needs_no_operator(make_blog, relay, redis):
    blog = make_blog(runner="rq", redis_url=redis.url)
    worker = started(blog.worker())

    def scheduled():
        return "subscribe-every-minute" in Scheduler(connection=redis.client)

    wait_until(scheduled)
    redis.client.flushall()
    wait_until(scheduled)
    redis.stop()
    assert blog.submit("one@example.com").status_code == 200
    arrives(relay, 1)
    redis.start()
    wait_until(scheduled)
    make_blog(runner="rq", redis_url=redis.url).submit("two@example.com")
    wait_until(lambda: len(relay.accepted) == 2, seconds=30)
    assert ends(worker)


def test_requests_succeed_while_redis_hangs(make_blog, relay, redis):
    blog = make_blog(runner="rq", redis_url=redis.url)
    redis.process.send_signal(signal.SIGSTOP)
    blog.add()
    blog.publish()
    assert blog.submit("new@example.com").status_code == 200
    worker = blog.worker()
    arrives(relay, 2)
    assert ends(worker)


def test_jobs_do_not_pile_up_without_a_worker(make_blog, redis):
    blog = make_blog(runner="rq", redis_url=redis.url)
    for number in range(20):
        blog.publish(number)
    assert Queue("subscribe", connection=redis.client).count == 1
    assert Scheduler(connection=redis.client).count() == 1


def test_a_regular_job_that_names_another_function_is_replaced(make_blog, redis):
    scheduler = Scheduler("subscribe", connection=redis.client)
    moved = "flask_subscribe.jobs.rq_runner.run_tick"
    scheduler.schedule(clock.now(), moved, interval=60, id="subscribe-every-minute")
    make_blog(runner="rq", redis_url=redis.url).publish()
    (job,) = scheduler.get_jobs()
    assert (job.id, job.func, job.meta["interval"]) == ("subscribe-every-minute", run_tick, 60)


def test_clearing_piled_up_ticks_leaves_one_waiting(make_blog, redis):
    blog = make_blog(runner="rq", redis_url=redis.url)
    queue = Queue("subscribe", connection=redis.client)
    redis.client.rpush(queue.key, *["subscribe-every-minute"] * 5)
    with blog.app.app_context():
        run_tick()
    assert queue.count == 1


def test_a_plain_rq_worker_runs_our_jobs(make_blog, relay, redis):
    blog = make_blog(runner="rq", redis_url=redis.url)
    blog.submit()
    blog.spawn("rq.cli", "worker", "subscribe", "--url", redis.url)
    arrives(relay, 1)
    wait_until(lambda: finished(blog))
    assert relay.copies == {READER: 1}


def test_the_scheduler_wakes_a_worker_for_mail_that_comes_due(make_blog, relay, redis):
    blog = make_blog(runner="rq", redis_url=redis.url, budget="1/6 seconds")
    for number in range(2):
        blog.call("send_email", f"r{number}@example.com", subject="Hi", text="Hi")
    blog.worker()
    wait_until(lambda: len(relay.accepted) == 2, seconds=45)  # the regular tick is a minute away


def test_a_worker_runs_on_a_queue_with_a_colon_in_its_name(make_blog, relay, redis):
    blog = make_blog(runner="rq", redis_url=redis.url, queue="blog:mail")
    worker = started(blog.worker())
    wait_until(lambda: Scheduler(connection=redis.client).count() >= 1, "the schedule")
    blog.submit()
    arrives(relay, 1)
    assert ends(worker)


def test_each_queue_has_a_schedule_of_its_own_whatever_its_name(make_blog, redis):
    names = ["blog:mail", "blog.mail", "blog mail", "blog_mail", "blog-mail", "blög"]
    for name in names:
        with make_blog(runner="rq", redis_url=redis.url, queue=name).app.app_context():
            state.current().keep(TickQueue).plan(clock.now())
    jobs = Scheduler(connection=redis.client).get_jobs()
    assert sorted(job.origin for job in jobs) == sorted(names * 2)  # the regular tick, a wake-up


@pytest.mark.parametrize("failure", [ValueError, SystemExit])
def test_a_workers_scheduler_outlives_a_failure(make_blog, redis, monkeypatch, caplog, failure):
    blog = make_blog(runner="rq", redis_url=redis.url)
    app_state = blog.app.extensions["subscribe"]
    ticker, ticks = Ticker(app_state), TickQueue(app_state)
    monkeypatch.setattr("flask_subscribe.jobs.runners.ticker.RESTART_AFTER", 0)
    ticks.request_tick = Mock(side_effect=[failure, None])
    ticks.enqueue_due = Mock(side_effect=ticker.end)
    _run_scheduler(ticker, ticks)
    assert ticks.enqueue_due.call_count == 1
    assert "It will start again" in caplog.text


def test_the_thread_runner_outlives_a_tick_that_exits(make_blog, relay, monkeypatch):
    blog = make_blog(runner="thread")
    monkeypatch.setattr("flask_subscribe.jobs.runners.ticker.RESTART_AFTER", 0)
    failures = [SystemExit]

    def tick_or_exit(*arguments):
        if failures:
            raise failures.pop()
        tick(*arguments)

    monkeypatch.setattr("flask_subscribe.jobs.runners.ticker.tick", tick_or_exit)
    blog.submit()
    try:
        arrives(relay, 1)
    finally:
        blog.app.extensions["subscribe"].keep(runners._tickers)[os.getpid()].end()
    assert failures == []


def test_a_mailing_outlasts_the_time_box_of_a_tick(make_blog, relay):
    blog = make_blog(connections=1)
    relay.delay = 0.02
    readers = blog.add_many(60)
    blog.publish()
    assert blog.tick(seconds=0.5).ready_at is not None
    assert blog.sends(status="sending") == []
    assert len(relay.mail) < 60
    blog.tick()
    assert relay.copies == dict.fromkeys(readers, 1)


def test_the_thread_runner_needs_no_redis_and_no_worker(make_blog, relay):
    blog, port = make_blog(), servers.free_port()
    blog.submit("early@example.com")
    server = blog.spawn(
        "gunicorn",
        "--preload",
        "-w2",
        f"-b127.0.0.1:{port}",
        "support.blog:from_environment()",
        SUBSCRIBE_RUNNER=None,
    )
    wait_until(lambda: servers.listening(port))
    assert relay.mail == []
    for number in range(4):
        answer = httpx.post(
            f"http://127.0.0.1:{port}/subscribe",
            data={"email": f"r{number}@example.com"},
            timeout=60,
            trust_env=False,
        )
        assert answer.status_code == 200
    wait_until(lambda: len(relay.accepted) == 5, seconds=30)
    assert ends(server)
    assert set(relay.copies.values()) == {1}


def test_gevent_patches_the_standard_library_after_we_were_imported(make_blog, relay):
    blog, port = make_blog(), servers.free_port()
    server = blog.spawn(
        "gunicorn",
        "--preload",
        "--worker-class=gevent",
        "--timeout=10",
        f"--bind=127.0.0.1:{port}",
        "support.blog:with_mail_at_start_up()",
        SUBSCRIBE_RUNNER=None,
    )
    wait_until(lambda: servers.listening(port))

    def sign_up(number):
        form = {"email": f"r{number}@example.com"}
        url = f"http://127.0.0.1:{port}/subscribe"
        return httpx.post(url, data=form, timeout=60, trust_env=False).status_code

    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(sign_up, range(4))) == [200] * 4
        wait_until(lambda: len(relay.accepted) == 5, seconds=30)
        assert sign_up(4) == 200
        wait_until(lambda: len(relay.accepted) == 6, seconds=30)
    finally:
        assert ends(server)
    assert set(relay.copies.values()) == {1}


@pytest.mark.every_database
def test_a_poll_sees_each_kind_of_work_and_otherwise_none(blog, time):
    ticker = Ticker(blog.app.extensions["subscribe"])
    later = time() + timedelta(hours=1)
    blog.call("send_email", READER, subject="Hi", text="Hi", send_at=later)
    blog.add("daily@example.com", cadence="daily")
    by_sql = (
        "INSERT INTO subscribe_sends (recipient, subject, text) VALUES ('a@example.com', 'A', 'A')"
    )
    for make_work in (
        blog.publish,
        blog.submit,
        lambda: blog.sql(by_sql),
        lambda: time.advance(hours=1),
        lambda: time.advance(days=1),
    ):
        assert not ticker.finds_work()
        make_work()
        assert ticker.finds_work()
        blog.tick()


@pytest.mark.every_database
def test_a_poll_sees_a_retry_behind_mail_that_has_to_wait(blog, time):
    ticker = Ticker(blog.app.extensions["subscribe"])
    blog.sql("INSERT INTO subscribe_sends (recipient, subject, text) VALUES ('', 'A', 'A')")
    blog.tick()
    with blog.app.app_context(), session.transaction():
        relay_rows.stop("default")
    blog.call("send_email", READER, subject="Hi", text="Hi")
    assert [ticker.finds_work(), ticker.finds_work()] == [True, False]
    time.advance(seconds=1)
    with blog.app.app_context(), session.transaction():
        assert transitions.retry_failed() == 1
    assert ticker.finds_work()


@pytest.mark.every_database
def test_mail_that_has_to_wait_causes_a_tick_only_when_something_changes(blog, relay):
    ticker = Ticker(blog.app.extensions["subscribe"])

    def poll_until_quiet():
        polls = []
        for _ in range(4):
            polls.append(ticker.finds_work())
            if polls[-1]:
                blog.tick()
        assert polls[0] and not polls[-1]

    def change(function, *arguments):
        with blog.app.app_context(), session.transaction():
            function(*arguments)

    blog.add(READER)
    change(relay_rows.stop, "default")
    blog.publish()
    poll_until_quiet()
    blog.call("pause", 1)
    poll_until_quiet()
    for address in ("first@example.com", "second@example.com"):
        blog.submit(address)
        poll_until_quiet()
    change(admin_settings.save, "budget", "100/second")
    poll_until_quiet()
    assert relay.mail == []
    change(relay_rows.resume, "default")
    poll_until_quiet()
    assert relay.copies == {"first@example.com": 1, "second@example.com": 1}
    blog.call("resume", 1)
    poll_until_quiet()
    assert relay.copies[READER] == 1
