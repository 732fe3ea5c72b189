"""The project's tasks. Run one with `./dev NAME`."""

from pathlib import Path

import nox

nox.options.reuse_venv = "yes"
nox.options.sessions = ["test", "lint"]

PROJECT = nox.project.load_toml("pyproject.toml")
PACKAGE = Path("src/flask_subscribe")


def install(session, *groups):
    session.install("--quiet", "-e", ".", *nox.project.dependency_groups(PROJECT, *groups))


def pytest(session):
    session.run("pytest", *(session.posargs or ["-n", "3", "--dist", "worksteal"]))


@nox.session
def demo(session):
    """Start the demo blog at http://127.0.0.1:5000."""
    install(session)
    app = ("--app", "examples/demo_blog", "--debug")
    session.run("flask", *app, "run", "--host", "127.0.0.1", "--no-debugger", *session.posargs)


@nox.session
def test(session):
    """Run the tests. Arguments go to pytest."""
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


@nox.session
def bench(session):
    """Measure us beside our peers. --full adds the sizes of 100,000 and up."""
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
