"""The servers of one benchmark run, and how it starts and checks a measurement."""

import json
import os
import shutil
import smtplib
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import httpx
import sqlalchemy as sa
import trustme
from support.servers import MariaDB, Postgres, RedisServer, Server


class Sink(Server):
    def __init__(self, delay, tls=False):
        super().__init__()
        self.delay, self.tls = delay, tls

    def prepare(self):
        if self.tls:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(self.folder / "authority.pem")
            certificate = authority.issue_cert("127.0.0.1")
            certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "sink.pem")
            os.environ["SSL_CERT_FILE"] = str(self.folder / "authority.pem")

    def command(self):
        script = str(Path(__file__).with_name("sink.py"))
        return [sys.executable, script, str(self.port), str(self.delay), *["sink.pem"] * self.tls]

    def ask(self, command):
        client = smtplib.SMTP_SSL if self.tls else smtplib.SMTP
        with client("127.0.0.1", self.port, "bench.example") as smtp:
            return smtp.docmd(command)[1].split()

    def received(self):
        messages, recipients, seconds, cpu = self.ask("XTALLY")
        return int(messages), int(recipients), float(seconds), float(cpu)

    def keep_first(self, name):
        """The path of a copy of the last run's first email, for a peer to send as its own."""
        return str(shutil.copy(self.folder / "first.eml", self.folder / name))


class ApiSink(Server):
    DELAY = 0.05

    def command(self):
        script = str(Path(__file__).with_name("api_sink.py"))
        return [sys.executable, script, str(self.port), str(self.DELAY)]

    def received(self):
        """Since this was last asked."""
        return httpx.get(f"http://127.0.0.1:{self.port}", trust_env=False).json()


def show(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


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
    messages, recipients, span, sink_cpu = sink.received()
    if (messages, recipients) != (expected, expected):
        raise SystemExit(f"{function} delivered {messages} to {recipients}, not {expected}.")
    rates = {"rate": expected / result["seconds"], "rate_at_the_sink": expected / span}
    return {**result, **rates, "sink_cpu": sink_cpu}


class Rig(ExitStack):
    def __enter__(self):
        super().__enter__()
        self.postgres = self.enter_context(Postgres.running(durable=True))
        self.redis = self.enter_context(RedisServer.running())
        self.fast, self.slow = (self.enter_context(Sink.running(delay)) for delay in (0, 0.02))
        self.slow_tls = self.enter_context(Sink.running(0.02, tls=True))
        return self

    @cached_property
    def mariadb(self):
        return self.enter_context(MariaDB.running(durable=True))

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
