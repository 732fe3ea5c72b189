"""The project's tasks. Run one with `./dev NAME`."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import nox

nox.options.reuse_venv = "yes"
nox.options.sessions = ["test", "lint"]

ROOT = Path(__file__).resolve().parent
PROJECT = nox.project.load_toml("pyproject.toml")
PACKAGE = Path("src/flask_subscribe")
MAIN_JOB = [
    "tests/test_demo.py",
    "tests/test_recipes.py",
    "tests/test_from_code.py",
    "tests/emails/test_post_email.py",
    "tests/jobs/test_workers.py::test_a_plain_rq_worker_runs_our_jobs",
    "tests/jobs/test_workers.py::test_flushing_and_restarting_redis_needs_no_operator",
    "tests/jobs/test_workers.py::test_sigterm_finishes_what_is_in_hand_and_gives_back_the_rest",
    "tests/mailings/posts/test_watch.py::test_an_insert_publishes_with_the_rows_id_and_defaults",
    "tests/mailings/posts/test_watch.py::test_a_save_in_any_session_is_announced_at_once",
    "tests/mailings/posts/test_watch.py::test_a_tick_tells_a_draft_from_the_archive_after_a_crash",
    "tests/mailings/test_digests.py::test_periods_missed_in_an_outage_merge",
    "tests/mailings/test_digests.py::test_changes_of_cadence_repeat_and_skip_nothing",
    "tests/store/test_dialects.py",
    "tests/store/test_upgrading.py::test_every_reader_is_owed_exactly_what_they_were[sqlite]",
    "tests/store/test_upgrading.py::test_every_reader_is_owed_exactly_what_they_were[postgres]",
    "tests/web/test_in_the_host.py",
]


def install(session, *groups):
    session.install("--quiet", "-e", ".", *nox.project.dependency_groups(PROJECT, *groups))


def pytest(session):
    # The tests start many processes, and each would compile the source if no bytecode is written.
    session.run("python", "-m", "compileall", "-q", "src", "tests/support")
    arguments = session.posargs or ["-n", "3", "--dist", "worksteal"]
    if arguments == ["--quick"]:
        arguments = ["--quick", "-n", "2"]
    session.run("pytest", *arguments)


def newest_python():
    """Of those on PATH or in pyenv. A pyenv shim that is not switched on does not run."""
    names = [f"python3.{minor}" for minor in range(20, 10, -1)]
    for name in names:
        for path in filter(
            None, [shutil.which(name), *Path.home().glob(f".pyenv/versions/*/bin/{name}")]
        ):
            if subprocess.run([path, "-V"], capture_output=True).returncode == 0:
                return str(path)
    return None


def try_installed(session, source):
    session.install("--quiet", source)
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        session.run("python", str(ROOT / "tests/support/readme_trip.py"), str(ROOT / "README.md"))


@nox.session
def demo(session):
    """Start the demo blog at http://127.0.0.1:5000. Arguments, such as --port, go to Flask."""
    install(session)
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--port", "-p", default=os.environ.get("FLASK_RUN_PORT", "5000"))
    port = parser.parse_known_args(session.posargs)[0].port
    base_url = os.environ.get("FLASK_SUBSCRIBE_BASE_URL", f"http://127.0.0.1:{port}")
    app = ("--app", "examples/demo_blog", "--debug")
    run = ("run", "--host", "127.0.0.1", "--no-debugger", *session.posargs)
    session.run("flask", *app, *run, env={"FLASK_SUBSCRIBE_BASE_URL": base_url})


@nox.session
def test(session):
    """Run the tests. Arguments go to pytest. --quick runs a sample, with no servers."""
    is_installed = shutil.which("pytest", path=session.bin)
    if not (is_installed and "--quick" in session.posargs):
        install(session, "test")
    pytest(session)


@nox.session
def lint(session):
    """Run ruff, mypy and import-linter."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(python=newest_python())
def newest(session):
    """Run the tests on the newest Python at hand."""
    install(session, "test")
    pytest(session)


@nox.session
def lowest(session):
    """Test the main job and the workers on the lowest versions of our dependencies."""
    pins = [requirement.replace(">=", "==") for requirement in PROJECT["project"]["dependencies"]]
    tools = nox.project.dependency_groups(PROJECT, "test-tools")
    session.install("--quiet", "-e", ".", *pins, *tools)
    session.run("pytest", *(session.posargs or ["-n", "3", *MAIN_JOB]))


@nox.session(reuse_venv=False)
def wheel(session):
    """Install a built wheel, and run the README's example outside the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        session.run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ".")
        try_installed(session, str(next(Path(folder).glob("*.whl"))))


@nox.session(reuse_venv=False)
def git(session):
    """The same, installed from this repository's git URL at its last commit."""
    try_installed(session, f"git+{ROOT.as_uri()}")


@nox.session
def bench(session):
    """Measure us beside our peers. --full uses a list of 1,000,000."""
    install(session, "bench")
    session.run("python", "-m", "benchmarks", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def translations(session):
    """Bring the .po files up to date with the source and the templates."""
    install(session)
    folder = PACKAGE / "translations"
    pot = folder / "subscribe.pot"
    extract = ("-F", "babel.cfg", "--no-location", "--omit-header", "--no-wrap")
    session.run("pybabel", "extract", *extract, "-o", str(pot), ".")
    update = ("--no-wrap", "--no-fuzzy-matching", "--ignore-obsolete", "--ignore-pot-creation-date")
    session.run("pybabel", "update", *update, "-D", "subscribe", "-i", str(pot), "-d", str(folder))
    # Babel fills each header with made-up people and dates.
    placeholders = re.compile(
        r'^"(Project-Id|Report-Msgid|POT-Creation|PO-Revision|Last-Translator|Language-Team'
        r'|MIME-Version|Content-Transfer|Generated-By)[\w-]*:.*"\n',
        re.MULTILINE,
    )
    for catalog in folder.glob("*/LC_MESSAGES/subscribe.po"):
        catalog.write_text(placeholders.sub("", catalog.read_text("utf-8")), "utf-8")
