"""The servers of one benchmark run, and how it starts and checks a measurement."""

import json
import smtplib
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa
from support.servers import Postgres, RedisServer, Server


class Sink(Server):
    def __init__(self, delay):
        super().__init__()
        self.delay = delay

    def command(self):
        return [
            sys.executable,
            str(Path(__file__).with_name("sink.py")),
            str(self.port),
            str(self.delay),
        ]

    def ask(self, command):
        with smtplib.SMTP("127.0.0.1", self.port, "bench.example") as smtp:
            return smtp.docmd(command)[1].split()

    def received(self):
        messages, recipients, seconds = self.ask("XTALLY")
        return int(messages), int(recipients), float(seconds)


def start(function, **arguments):
    module, _, name = function.partition(".")
    command = [sys.executable, "-m", f"benchmarks.{module}", name, json.dumps(arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    output, errors = process.communicate()
    if process.returncode:
        raise SystemExit(errors)
    return json.loads(output.splitlines()[-1])


def call(function, **arguments):
    return finish(start(function, **arguments))


def sending(function, sink, expected, **arguments):
    """A measurement that counts only if the sink got each recipient's message exactly once."""
    sink.ask("XZERO")
    result = call(function, port=sink.port, **arguments)
    if sink.received()[:2] != (expected, expected):
        raise SystemExit(f"{function} delivered {sink.received()[:2]}, not {expected}.")
    return {**result, "rate": expected / result["seconds"]}


class Rig(ExitStack):
    def __enter__(self):
        super().__enter__()
        self.postgres = self.enter_context(Postgres.running(durable=True))
        self.redis = self.enter_context(RedisServer.running())
        self.fast, self.slow = (self.enter_context(Sink.running(delay)) for delay in (0, 0.02))
        return self

    def blog(self, count, database=None, **options):
        """A database with this many subscribers, and the import's own result."""
        database = database or self.postgres.new_database()
        return database, call("ours.move_in", database=database, count=count, **options)

    def settle(self, database):
        """What autovacuum does within minutes, so that it does not do it in a measurement."""
        engine = sa.create_engine(database, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
            connection.exec_driver_sql("CHECKPOINT")
