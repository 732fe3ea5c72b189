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
from .rig import Rig, call, finish, sending, show, start
from .workload import LOOSE_BUDGET


def interleave(rounds, **senders):
    rates = defaultdict(list)
    for _ in range(rounds):
        for name, send in senders.items():
            rates[name].append(send()["rate"])
    return {name: median(found) for name, found in rates.items()}


def our_post(rig, sink, count, database=None, budget=LOOSE_BUDGET, **options):
    database, _ = rig.blog(count, database)
    return sending("ours.post", sink, count, database=database, budget=budget, **options)


def post_office(rig, sink, count, **tuning):
    database = rig.postgres.new_database()
    return sending("peers.post_office", sink, count, count=count, database=database, **tuning)


def show_beside(rates, peer):
    for name, rate in rates.items():
        ratio = "" if name == peer else f", {rate / rates[peer]:.2f} times {peer}"
        show(name, f"{rate:,.0f} a second{ratio}")


def fast(rig, options):
    sink, count = rig.fast, options.count
    post, budget = partial(our_post, rig, sink, count), LOOSE_BUDGET

    def transactional():
        database = rig.postgres.new_database()
        return sending(
            "ours.transactional", sink, count, count=count, database=database, budget=budget
        )

    def digests():
        database, _ = rig.blog(count, digests=True)
        return sending("ours.digest", sink, count, database=database, budget=budget)

    senders = {
        "A post, under a budget": post,
        "A post, unlimited": partial(post, budget="unlimited"),
        "A post, 2 connections": partial(post, connections=2),
        "A post with names and on_sent": partial(post, named=True),
        "Transactional mail": transactional,
        "Digests, 7 of 40 topics": digests,
        "A Flask-Mail loop": lambda: sending("peers.flask_mail", sink, 1000, count=1000),
        "django-post_office": partial(post_office, rig, sink, count, threads=1, processes=2),
    }
    show_beside(interleave(options.rounds, **senders), "django-post_office")


def slow(rig, options):
    sink, count = rig.slow_tls, options.count // 2
    senders = {
        "A post, 20 ms and TLS": partial(our_post, rig, sink, count, tls=True),
        "django-post_office, 20 ms, no TLS": partial(
            post_office, rig, rig.slow, count // 5, threads=10, processes=1
        ),
        "the wire limit": lambda: sending(
            "peers.wire_limit", sink, count, count=count, connections=10, tls=True
        ),
    }
    show_beside(interleave(options.rounds, **senders), "the wire limit")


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
    show_beside(interleave(options.rounds, **senders), "a post on PostgreSQL")
    writes, failures = (sum(host[name] for host in hosts) for name in ("writes", "failures"))
    longest = max(host["longest"] for host in hosts)
    show(
        "SQLite, the host's writes meanwhile",
        f"{failures} of {writes} failed; the longest took {longest:.2f} s",
    )


def workers(rig, options):
    count = 6_000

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

    rates = interleave(options.rounds, one=lambda: with_workers(1), two=lambda: with_workers(2))
    show(
        "Two RQ workers on the slow relay, a second",
        f"{rates['two']:,.0f}, {rates['two'] / rates['one']:.2f} times one",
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
    for measure in (fast, slow, databases, workers, scale, monthly, everyday, start_up)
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
