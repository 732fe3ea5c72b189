"""Real servers on loopback, started for the tests and the benchmark."""

import glob
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import sqlalchemy as sa
from redis import Redis

ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
_HERE = Path(__file__).resolve().parents[2]
_ELSEWHERE = [
    *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True),
    "/usr/sbin",
    str(_HERE / ".tools/usr/sbin"),
]


class Missing(Exception):
    pass


class Exited(Exception):
    """A server ended before it was ready."""


def program(name, package):
    path = shutil.which(name, path=os.pathsep.join([*_ELSEWHERE, os.environ["PATH"]]))
    if path is None:
        raise Missing(f"{name} is missing. Install it with: apt-get install {package}")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(check, what="the condition", seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.02)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A process with a port and a folder of its own."""

    user = None
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="flask-subscribe-"))
        if self.user:
            shutil.chown(self.folder, self.user)

    def prepare(self):
        pass

    def _options(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return {"user": self.user, "cwd": self.folder, **quiet}

    def start(self):
        self.process = subprocess.Popen(self.command(), **self._options())
        wait_until(lambda: self.process.poll() is not None or self.ready(), type(self).__name__)
        if self.process.returncode is not None:
            raise Exited(f"{type(self).__name__} exited with {self.process.returncode}.")

    def ready(self):
        return listening(self.port)

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)

    @classmethod
    @contextmanager
    def running(cls, *arguments, **options):
        """Another socket can take a free port before the server does, so it has a few tries."""
        for tries_left in (2, 1, 0):
            server = cls(*arguments, **options)
            with ExitStack() as stack:
                stack.callback(shutil.rmtree, server.folder)
                stack.callback(server.stop)
                server.prepare()
                try:
                    server.start()
                except Exited:
                    if tries_left:
                        continue
                    raise
                yield server
                return


class RedisServer(Server):
    def command(self):
        binary = program("redis-server", "redis-server")
        return [binary, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    @property
    def client(self):
        return Redis.from_url(self.url)


class PostfixSink(Server):
    """Postfix's `smtp-sink`, which appends what it accepts to one file."""

    user = "nobody" if ROOT else None

    def __init__(self, *flags):
        super().__init__()
        self.flags, self.url = flags, f"smtp://127.0.0.1:{self.port}"

    def prepare(self):
        # Copied, since `nobody` may not be able to reach an unpacked one.
        binary = Path(program("smtp-sink", "postfix"))
        for file in (binary, *(binary.parents[1] / "lib/postfix").glob("libpostfix-*")):
            shutil.copy(file, self.folder)

    def command(self):
        environment = ["env", f"LD_LIBRARY_PATH={self.folder}"]
        return [
            *environment,
            "./smtp-sink",
            "-D",
            "mail",
            *self.flags,
            f"127.0.0.1:{self.port}",
            "50",
        ]

    def recipients(self):
        dump = self.folder / "mail"
        return re.findall(r"(?m)^X-Rcpt-Args: <(.+?)>", dump.read_text() if dump.exists() else "")


class Database(Server):
    user = "nobody" if ROOT else None  # neither server runs as root
    made = 0

    def __init__(self, durable=False):
        super().__init__()
        self.durable = durable

    def run(self, statement):
        engine = sa.create_engine(
            self.url(self.home), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
        )
        with engine.connect() as connection:
            connection.exec_driver_sql(statement)

    def ready(self):
        try:
            self.run("SELECT 1")
        except sa.exc.OperationalError:
            return False
        return True

    def new_database(self):
        self.made += 1
        self.run(f"CREATE DATABASE blog{self.made}")
        return self.url(f"blog{self.made}")


class Postgres(Database):
    home = "postgres"
    stop_signal = signal.SIGINT

    def url(self, name):
        return f"postgresql+psycopg://test@127.0.0.1:{self.port}/{name}"

    def prepare(self):
        options = [
            "-D",
            "data",
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        ]
        subprocess.run([program("initdb", "postgresql"), *options], check=True, **self._options())

    def command(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", str(self.folder)]
        return [program("postgres", "postgresql"), *options, *([] if self.durable else ["-F"])]


class PgBouncer(Server):
    """In transaction mode, with so few server connections that its clients must share them."""

    user = Database.user

    def __init__(self, postgres):
        super().__init__()
        self.postgres = postgres

    def prepare(self):
        (self.folder / "users").write_text('"test" ""\n')
        settings = [
            "[databases]",
            f"* = host=127.0.0.1 port={self.postgres.port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = trust",
            "auth_file = users",
            "pool_mode = transaction",
            "default_pool_size = 3",
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(settings) + "\n")

    def command(self):
        return [program("pgbouncer", "pgbouncer"), "pgbouncer.ini"]


class MariaDB(Database):
    home = "mysql"
    without_syncs = (
        "--innodb-flush-log-at-trx-commit=0",
        "--innodb-flush-method=nosync",
        "--innodb-file-per-table=0",
        "--skip-innodb-doublewrite",
        "--debug-no-sync",
    )

    def url(self, name):
        # Otherwise PyMySQL loads the system's certificates for every connection.
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/{name}?ssl_disabled=true"

    def _shared(self):
        # A server that starts deletes the temporary tables in its tmpdir, whoever's they are.
        folders = [f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *folders, "--innodb-log-file-size=8M"]

    def prepare(self):
        install = [program("mariadb-install-db", "mariadb-server"), *self._shared()]
        subprocess.run(
            [*install, "--auth-root-authentication-method=normal"], check=True, **self._options()
        )

    def command(self):
        network = [
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
        ]
        binary = program("mariadbd", "mariadb-server")
        return [binary, *self._shared(), *network, *([] if self.durable else self.without_syncs)]
