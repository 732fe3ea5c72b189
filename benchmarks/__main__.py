"""Runs the measures and prints each as it ends. Senders take turns, and figures are medians."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from statistics import median

from .everyday import everyday
from .monthly import monthly
from .ours import MEMBERS
from .rig import ApiSink, Rig, call, finish, sending, show, start
from .workload import LOOSE_BUDGET

PEER = "django-post_office"


def interleave(rounds, senders):
    """Of each sender's runs, the one with the median rate."""
    runs = defaultdict(list)
    for _ in range(rounds):
        for name, send in senders.items():
            runs[name].append(send())
    by_rate = {name: sorted(its, key=lambda run: run["rate"]) for name, its in runs.items()}
    return {name: its[len(its) // 2] for name, its in by_rate.items()}


def our_post(rig, sink, count, database=None, budget=LOOSE_BUDGET, **options):
    database, _ = rig.blog(count, database)
    return sending("ours.post", sink, count, database=database, budget=budget, **options)


def our_receipts(rig, sink, count, **options):
    options |= {"database": rig.postgres.new_database(), "budget": LOOSE_BUDGET}
    return sending("ours.transactional", sink, count, count=count, **options)


def our_digests(rig, sink, count, **options):
    database, _ = rig.blog(count, digests=True)
    return sending("ours.digest", sink, count, database=database, budget=LOOSE_BUDGET, **options)


def sample_of(rig, ours):
    ours(rig, rig.fast, 20)
    return rig.fast.keep_first(f"{ours.__name__}.eml")


def post_office(rig, sink, count, **options):
    database = rig.postgres.new_database()
    return sending("peers.post_office", sink, count, count=count, database=database, **options)


def show_beside(runs, peer, count=None, rate="rate"):
    """With `count`, also the CPU time that each email took."""
    for name, run in runs.items():
        figure = f"{run[rate]:,.0f} a second"
        if name != peer:
            figure += f", {run[rate] / runs[peer][rate]:.2f} times {peer}"
        if count:
            rest = run["all_cpu"] - run["cpu"] - run["sink_cpu"]
            spent = (f"{cpu / count * 1e6:.0f}" for cpu in (run["cpu"], rest, run["sink_cpu"]))
            figure += "; µs in the sender, database and sink: " + ", ".join(spent)
        show(name, figure)


def beside_the_peer(rig, options, ours, with_queueing, variants):
    """Each of ours in one process and in two, and the peer in two."""
    sink, count, senders = rig.fast, options.count, {}
    for name, settings in variants.items():
        senders[name] = partial(ours, rig, sink, count, **settings)
        senders[f"{name}, 2 processes"] = partial(senders[name], processes=2)
    peer = {"sample": sample_of(rig, ours), "processes": 2, "with_queueing": with_queueing}
    senders[PEER] = partial(post_office, rig, sink, count, **peer)
    show_beside(interleave(options.rounds, senders), PEER, count)


def fast(rig, options):
    posts = {"A post": {}, "A post on 2 connections": {"connections": 2}}
    beside_the_peer(rig, options, our_post, True, posts)
    beside_the_peer(rig, options, our_receipts, False, {"Transactional mail": {}})
    digests = {"Digests, 7 of 40 topics": {}, "With a host's template": {"own_template": True}}
    beside_the_peer(rig, options, our_digests, True, digests)

    loop = {"count": 1000, "sample": sample_of(rig, our_post)}
    rate = sending("peers.flask_mail", rig.fast, 1000, **loop)["rate"]
    show("A post by a Flask-Mail loop", f"{rate:,.0f} a second")


def slow(rig, options):
    sink, count, sample = rig.slow_tls, options.count // 3, sample_of(rig, our_post)
    wire = {"count": count, "sample": sample, "connections": 10, "tls": True}
    peer = {"sample": sample, "threads": 10, "processes": 1}
    senders = {
        "A post, 20 ms and TLS": partial(our_post, rig, sink, count, tls=True),
        f"{PEER}, 20 ms, no TLS": partial(post_office, rig, rig.slow, count // 8, **peer),
        "the wire limit": partial(sending, "peers.wire_limit", sink, count, **wire),
    }
    show_beside(interleave(options.rounds, senders), "the wire limit", rate="rate_at_the_sink")


def provider(rig, options):
    few, many = options.count // 10, options.count // 2

    def to_the_api(function, expected, **arguments):
        seconds = call(function, port=api.port, **arguments)["seconds"]
        assert api.received() == [expected, expected]
        return {"rate": expected / seconds}

    def ours(count, batch):
        url = f"resend://sample@127.0.0.1:{api.port}?batch={batch}"
        settings = {"database": rig.blog(count)[0], "budget": LOOSE_BUDGET, "provider_url": url}
        return to_the_api("ours.post", count, **settings)

    def theirs():
        tuning = {"processes": 1, "threads": 10, "over_http": True, "with_queueing": True}
        work = {"count": few, "sample": sample, "database": rig.postgres.new_database()}
        return to_the_api("peers.post_office", few, **work, **tuning)

    sample = sample_of(rig, our_post)
    senders = {
        "A post by API, one in a request": partial(ours, few, batch=1),
        "A post by API, in batches": partial(ours, many, batch=100),
        f"{PEER} on django-anymail": theirs,
    }
    with ApiSink.running() as api:
        show_beside(interleave(options.rounds, senders), f"{PEER} on django-anymail")


def features(rig, options):
    post = partial(our_post, rig, rig.fast, options.count // 2)
    senders = {
        "A post with names and on_sent": partial(post, named=True),
        "A members' post, with a teaser for the others": partial(post, teaser=True),
        "A post whose clicks are counted": partial(post, count_clicks=True),
        "a plain post": post,
    }
    show_beside(interleave(options.rounds, senders), "a plain post")
    for count, size in ((1000, 50_000), (20, 10_000_000)):
        files = {"database": rig.postgres.new_database(), "count": count, "size": size}
        run = sending("ours.attachments", rig.fast, count, **files)
        rates = f"{count / run['queueing']:,.0f} queued and {run['rate']:,.0f} sent a second"
        show(f"Emails with a file of {size:,} bytes", f"{rates}, {run['megabytes']:.0f} MB")


def databases(rig, options):
    count, hosts = options.count, []

    def beside_a_host():
        with tempfile.TemporaryDirectory() as folder:
            database, _ = rig.blog(count, f"sqlite:///{folder}/blog.sqlite")
            host = start("ours.host_writes", database=database)
            host.stdout.readline()
            result = sending("ours.post", rig.fast, count, database=database, budget=LOOSE_BUDGET)
            hosts.append(finish(host))
            return result

    senders = {
        "A post on SQLite": beside_a_host,
        "A post on MariaDB": lambda: our_post(rig, rig.fast, count, rig.mariadb.new_database()),
        "a post on PostgreSQL": partial(our_post, rig, rig.fast, count),
    }
    show_beside(interleave(options.rounds, senders), "a post on PostgreSQL")
    writes, failures = (sum(host[name] for host in hosts) for name in ("writes", "failures"))
    longest = max(host["longest"] for host in hosts)
    show(
        "SQLite, the host's writes meanwhile",
        f"{failures} of {writes} failed; the longest took {longest:.2f} s",
    )


def workers(rig, options):
    count = 4_000

    def with_workers(number):
        settings = {"database": rig.blog(count)[0], "runner": "rq", "redis_url": rig.redis.url}
        rig.redis.client.flushall()
        rig.slow.ask("XZERO")
        processes = [start("ours.worker", port=rig.slow.port, **settings) for _ in range(number)]
        while rig.redis.client.scard("rq:workers") < number:
            time.sleep(0.1)
        call("ours.publish", **settings)
        while (received := rig.slow.received())[0] < count and processes[0].poll() is None:
            time.sleep(0.5)
        for process in processes:
            process.terminate()
            finish(process)
        assert rig.slow.received()[:2] == (count, count)
        return {"rate": count / received[2]}

    runs = interleave(options.rounds, {number: partial(with_workers, number) for number in (1, 2)})
    one, two = runs[1]["rate"], runs[2]["rate"]
    show(
        "Two RQ workers on the slow relay, a second",
        f"{two:,.0f}, {two / one:.2f} times one",
    )


def scale(rig, options):
    sizes, large = {}, 1_000_000 if options.full else 50_000
    for count in (1_000, 10_000, large):
        database, imported = rig.blog(count)
        rig.settle(database)
        mailed = sending("ours.post", rig.fast, count, database=database)
        rig.settle(database)
        sizes[count] = database, imported, mailed
    for count in (10_000, large):
        _, imported, mailed = sizes[count]
        bare = call("ours.bare_insert", database=rig.postgres.new_database(), count=count)[
            "seconds"
        ]
        show(
            f"A post to {count:,}",
            f"{1000 / mailed['rate']:.3f} ms a message, {mailed['megabytes']:.0f} MB",
        )
        rate, share = count / imported["seconds"], bare / imported["seconds"]
        show(
            f"Import of {count:,}",
            f"{rate:,.0f} rows a second, {share:.2f} of executemany's, {imported['megabytes']:.0f} MB",
        )
    for count in (10_000, large):
        run = sending("ours.members_post", rig.fast, MEMBERS, database=sizes[count][0], count=count)
        show(f"A post to {MEMBERS} members among {count:,}", f"{run['seconds']:.2f} s")
    seconds = call("ours.opt_outs", database=sizes[10_000][0], count=2_000)["seconds"]
    show("Import of opt-outs for readers who are here", f"{2_000 / seconds:,.0f} rows a second")

    rig.settle(sizes[large][0])
    databases = (rig.postgres.new_database(), sizes[1_000][0], sizes[large][0])
    empty, small, big = (call("ours.at_rest", database=database) for database in databases)

    def pair(first, second):
        return f"{first * 1000:.1f} and {second * 1000:.1f} ms"

    show(f"on_published at 1,000 and {large:,}", pair(small["publish"], big["publish"]))
    read = call("ours.idle_reads", database=sizes[large][0])["rows"]
    show(
        f"An idle tick, empty and at {large:,}",
        f"{pair(empty['idle'], big['idle'])}; it reads {read} rows of the two tables",
    )
    for path, seconds in big["pages"].items():
        show(f"Admin {path} at 1,000 and {large:,}", pair(small["pages"][path], seconds))


def start_up(rig, options):
    # Through a shell that stays, because a process inherits its parent's peak memory.
    command = ["sh", "-c", '"$0" -m benchmarks.start_up; true', sys.executable]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(15)]
    cpu, memory = map(median, zip(*runs, strict=True))
    show("Added to the start of Flask with Flask-SQLAlchemy", f"{cpu:.0%} CPU, {memory:.0%} memory")


MEASURES = {
    measure.__name__: measure
    for measure in (
        fast,
        slow,
        provider,
        features,
        databases,
        workers,
        scale,
        monthly,
        everyday,
        start_up,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--full", action="store_true", help="use a list of 1,000,000")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--count", type=int, default=10_000, help="emails in each run")
    options = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Measure | Result |\n|---|---|")
    with Rig() as rig:
        for name in options.only:
            MEASURES[name](rig, options)
