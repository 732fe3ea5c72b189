"""Runs the measures and prints each as it ends. Senders take turns, and figures are medians."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from statistics import median

from .rig import Rig, call, finish, sending, start


def show(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def interleave(rounds, **senders):
    rates = defaultdict(list)
    for _ in range(rounds):
        for name, send in senders.items():
            rates[name].append(send()["rate"])
    return {name: median(found) for name, found in rates.items()}


def our_post(rig, sink, count, database=None):
    return sending("ours.post", sink, count, database=rig.blog(count, database)[0])


def race(rig, sink, rounds, count, slow_count, **tuning):
    def post_office():
        database = rig.postgres.new_database()
        return sending(
            "peers.post_office", sink, slow_count, count=slow_count, database=database, **tuning
        )

    loop = 100 if sink.delay else 2000
    rates = interleave(
        rounds,
        ours=lambda: our_post(rig, sink, count),
        post_office=post_office,
        flask_mail=lambda: sending("peers.flask_mail", sink, loop, count=loop),
        wire_limit=lambda: sending("peers.wire_limit", sink, count, count=count, connections=10),
    )
    relay = "20 ms a round trip" if sink.delay else "fast relay"
    for name, rate in rates.items():
        ratio = "" if name == "ours" else f"; ours is {rates['ours'] / rate:.2f} times that"
        show(f"Messages a second, {relay}: {name}", f"{rate:,.0f}{ratio}")


def fast(rig, options):
    race(rig, rig.fast, options.rounds, 10_000, 10_000, threads=1, processes=2)


def slow(rig, options):
    race(rig, rig.slow, options.rounds, 5_000, 1_000, threads=10, processes=1)


def sqlite(rig, options):
    count, hosts = 10_000, []

    def beside_a_host():
        with tempfile.TemporaryDirectory() as folder:
            database, _ = rig.blog(count, f"sqlite:///{folder}/blog.sqlite")
            host = start("ours.host_writes", database=database)
            host.stdout.readline()
            result = sending("ours.post", rig.fast, count, database=database)
            hosts.append(finish(host))
            return result

    rates = interleave(
        options.rounds, sqlite=beside_a_host, postgres=lambda: our_post(rig, rig.fast, count)
    )
    show(
        "SQLite, messages a second",
        f"{rates['sqlite']:,.0f}, {rates['sqlite'] / rates['postgres']:.2f} of PostgreSQL's",
    )
    writes, failures = (sum(host[name] for host in hosts) for name in ("writes", "failures"))
    longest = max(host["longest"] for host in hosts)
    show(
        "SQLite, the host's writes meanwhile",
        f"{failures} of {writes} failed; the longest took {longest:.2f} s",
    )


def digests(rig, options):
    count = 100_000 if options.full else 10_000
    rates = interleave(
        1 if options.full else options.rounds,
        digest=lambda: sending(
            "ours.digest", rig.fast, count, database=rig.blog(count, digests=True)[0]
        ),
        post=lambda: our_post(rig, rig.fast, count),
    )
    show(
        f"Weekly digest for {count:,}, a second",
        f"{rates['digest']:,.0f}, {rates['digest'] / rates['post']:.2f} of a post's",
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
    measure.__name__: measure for measure in (fast, slow, sqlite, digests, workers, scale, start_up)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--full", action="store_true", help="add the sizes of 100,000 and up")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Measure | Result |\n|---|---|")
    with Rig() as rig:
        for name in options.only:
            MEASURES[name](rig, options)
