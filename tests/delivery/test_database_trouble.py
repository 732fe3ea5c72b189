"""An outcome is never dropped, since the email would then go again."""

import pytest
import sqlalchemy as sa
from support.servers import wait_until

from flask_subscribe.outbox import handover
from flask_subscribe.relays.budget import Account


@pytest.mark.parametrize("limit", ["unlimited", "100000/second"])
def test_two_workers_behind_pgbouncer_repeat_nothing(make_blog, relay, postgres, pgbouncer, limit):
    url = sa.make_url(postgres.new_database()).set(port=pgbouncer.port)
    blog = make_blog({"SQLALCHEMY_DATABASE_URI": str(url)}, budget=limit, claim_size=20)
    relay.delay = 0.005
    readers = blog.add_many(400)
    workers = [blog.worker(), blog.worker()]
    wait_until(lambda: all("Worker started" in worker.log.read_text() for worker in workers))
    blog.publish()
    wait_until(lambda: len(blog.sends(status="sent")) == 400)
    assert relay.copies == dict.fromkeys(readers, 1)
    assert [w.log.read_text() for w in workers if "ERROR" in w.log.read_text()] == []


def refuse(*_arguments, **_options):
    raise sa.exc.ProgrammingError("", None, Exception("Not today"))


@pytest.mark.parametrize(
    ("module", "name"), [(Account, "charge"), (handover, "mark_sent_and_start")]
)
def test_a_commit_that_keeps_failing_still_records_what_was_sent(
    make_blog, relay, time, monkeypatch, module, name
):
    blog = make_blog(budget="1000/second", connections=4)
    readers = blog.add_many(20)
    blog.publish()
    with monkeypatch.context() as patch, pytest.raises(sa.exc.ProgrammingError):
        relay.rule = lambda stage, _: (
            patch.setattr(module, name, refuse) if stage == "end" else None
        )
        blog.tick()
    relay.mend()
    assert {send.recipient for send in blog.sends(status="sent")} == set(relay.copies) != set()
    blog.run(time, every=2, minutes=2)
    assert relay.copies == dict.fromkeys(readers, 1)


@pytest.mark.parametrize("database", ["mariadb"], indirect=True)
def test_no_statement_needs_a_hash_that_mysql_has_dropped(blog, relay):
    statements = []
    with blog.app.app_context():
        sa.event.listen(blog.db.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    blog.add_many(2)
    blog.publish()
    blog.tick()
    assert not [s for s in statements if "md5(" in s.lower() or "sha1(" in s.lower()]
    assert len({send.message_id.partition(".")[2] for send in blog.sends()}) == 2
