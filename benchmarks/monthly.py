"""A long list on a monthly digest, with 30 posts: time, memory, storage, and a confirmation's wait."""

import itertools
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from flask_subscribe import clock

from . import workload as w
from .ours import Blog
from .rig import call, show

POSTS = 30


def monthly(rig, options):
    count = 100_000 if options.full else 10_000
    with tempfile.TemporaryDirectory() as folder:
        for name, database in (("PostgreSQL", None), ("SQLite", f"sqlite:///{folder}/blog.sqlite")):
            database, _ = rig.blog(count, database, cadence="monthly")
            rig.fast.ask("XZERO")
            found = call("monthly.run", database=database, port=rig.fast.port)
            assert rig.fast.received()[1] == count + found["confirmations"]
            show(
                f"{POSTS} posts to {count:,} on a monthly digest, {name}",
                f"fan-out {found['fan_out'] / POSTS:.2f} s a post;"
                f" {count / found['digests']:,.0f} digests a second; {found['megabytes']:.0f} MB;"
                f" a sign-up waited at most {found['write']:.2f} s, its email {found['mail']:.2f} s",
            )
            if found["bytes"]:
                each, _ = rig.blog(count)
                call("ours.post", database=each, port=rig.fast.port)
                on_each = call("monthly.size", database=each)["bytes"] / count
                on_a_digest = found["bytes"] / count / POSTS
                show("Bytes for a reader and post", f"{on_a_digest:.0f}; on `each`, {on_each:.0f}")


def run(database, port):
    blog, result = Blog(database, port), {"write": 0, "mail": 0, "confirmations": 0}
    for number in range(POSTS):
        blog.announce(number)
    blog.db.session.commit()
    tick_beside_sign_ups(blog, result, "fan_out")
    clock.now = lambda: datetime.now(UTC) + timedelta(days=32)
    tick_beside_sign_ups(blog, result, "digests")
    return result | size(database)


def tick_beside_sign_ups(blog, result, name):
    ended = threading.Event()

    def sign_up():
        with blog.app.app_context():
            while not ended.wait(0.2):
                began = time.perf_counter()
                address = f"visitor{next(_visitors)}@example.com"
                send = blog.subscribe.send_email(address, subject="Confirm", text="Confirm")
                blog.subscribe.add(address, cadence="none", confirmed=True)
                blog.db.session.commit()
                result["confirmations"] += 1
                result["write"] = max(result["write"], time.perf_counter() - began)
                while blog.subscribe.get_send(send.id).status != "sent" and not ended.is_set():
                    blog.db.session.rollback()
                    result["mail"] = max(result["mail"], time.perf_counter() - began)
                    time.sleep(0.05)
                blog.db.session.rollback()

    visitor = threading.Thread(target=sign_up)
    visitor.start()
    with w.timed(result, name):
        blog.run("tick")
    ended.set()
    visitor.join()
    blog.run("tick")


_visitors = itertools.count()


def size(database):
    """Of the sends and their indexes on PostgreSQL, without dead rows."""
    engine = sa.create_engine(database, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    if engine.dialect.name != "postgresql":
        return {"bytes": None}
    with engine.connect() as connection:
        connection.exec_driver_sql("VACUUM FULL subscribe_sends")
        total = connection.exec_driver_sql("SELECT pg_total_relation_size('subscribe_sends')")
        return {"bytes": total.scalar()}


if __name__ == "__main__":
    w.serve(globals())
