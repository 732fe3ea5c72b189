"""The manual, held against the code."""

import re
import subprocess
import sys

import pytest
from jinja2 import meta
from support.blog import TESTS
from support.browser import violations

import flask_subscribe.testing
from flask_subscribe import Subscribe, cli
from flask_subscribe.config import SETTINGS, wording
from flask_subscribe.emails.kinds import list_mail
from flask_subscribe.emails.render import templates
from flask_subscribe.emails.render.rendering import Renderer

ROOT = TESTS.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")
TEMPLATES = (ROOT / "docs/templates.md").read_text("utf-8")


def table(text, first):
    """The rows whose first cell is code that matches, by what the pattern captures."""
    return dict(re.findall(rf"(?m)^\| `{first}` \|(.*)", text))


def code(text):
    return set(re.findall(r"`([\w.]+)`", text))


def test_every_setting_is_in_the_reference_with_its_default():
    rows = table(REFERENCE, r"(SUBSCRIBE_\w+)")
    assert set(rows) == {setting.key for setting in SETTINGS.values()}
    for setting in SETTINGS.values():
        documented = rows[setting.key].partition("|")[0].strip(' `"')
        assert documented == str(setting.default) or setting.default in (None, {}, ()), setting.key
    mentioned = {
        key
        for page in PAGES
        for key in re.findall(r"SUBSCRIBE_[A-Z]+(?:_[A-Z]+)*", page.read_text("utf-8"))
    }
    assert mentioned == set(rows)


def test_every_command_and_option_is_in_the_reference():
    rows = dict(re.findall(r"(?m)^\| `flask subscribe (\w+)(.*?)`", REFERENCE))
    assert set(rows) == set(cli.commands.list_commands(None))
    for name, command in cli.commands.commands.items():
        options = {opt for param in command.params for opt in param.opts if opt.startswith("--")}
        assert set(re.findall(r"--[\w-]+", rows[name])) == options


def test_every_public_name_is_in_the_reference():
    assert set(table(REFERENCE, r"(on_\w+)")) == {
        name for name in flask_subscribe.__all__ if name.startswith("on_")
    }
    methods = {name for name in vars(Subscribe) if not name.startswith("_")}
    assert set(re.findall(r"(?m)^\| `@?subscribe\.(\w+)", REFERENCE)) == methods
    assert all(f"`{name}" in REFERENCE for name in flask_subscribe.__all__)


def test_every_wording_is_documented_with_its_placeholders():
    rows = re.findall(r"(?m)^\| (`\w+_subject` `\w+_intro`|`footer`) \|.*\|(.*)\|$", TEMPLATES)
    common = code(re.search(r"All the words can use (.*)", TEMPLATES)[1])
    documented = {name: common | code(more) for names, more in rows for name in code(names)}
    assert documented == {name: set(word.placeholders) for name, word in wording.WORDS.items()}


def declared(name):
    source = (templates.FOLDER / name).read_text("utf-8")
    variables = set(re.findall(r"\w+", re.search(r"Variables: (.*?) -#}", source)[1]))
    return variables - {"none", "and", "in", "list", "mail"}, source


def blocks_in(name):
    path = templates.FOLDER / name
    return set(re.findall(r"{%-? block (\w+)", path.read_text("utf-8"))) if path.exists() else set()


def test_each_templates_blocks_are_documented():
    rows = re.findall(r"(?m)^\| (\w+/[\w.]+) \|(.*)", TEMPLATES)
    expected = {}
    for name in templates.ours():
        layout = re.sub(r"\w+(?=\.)", "layout", name)
        own = blocks_in(name) - (set() if name == layout else blocks_in(layout))
        if own and "/admin/" not in name:
            expected[name] = own
    assert {f"subscribe/{name}": code(row) for name, row in rows} == expected


def test_each_templates_variables_are_documented(blog):
    documented = {
        f"subscribe/{name}": code(row) for name, row in table(TEMPLATES, r"(\w+/[\w.]+)").items()
    }
    for name in templates.ours():
        if name.endswith(".txt"):  # a twin with no row of its own has its email's variables
            documented.setdefault(name, documented[name.replace(".txt", ".mjml")])
    for_readers = [name for name in templates.ours() if "/admin/" not in name]
    assert documented == {name: declared(name)[0] for name in for_readers}
    with blog.app.app_context():
        environment = templates.environment(templates.Loader())
    for name in for_readers:
        variables, source = declared(name)
        layout = (
            "subscribe/email/layout.mjml" if "/email/" in name else "subscribe/pages/layout.html"
        )
        used = meta.find_undeclared_variables(environment.parse(source))
        assigned = set(re.findall(r"{% (?:set|macro) (\w+)", source))
        assert (
            used - assigned - {"super", "self", "live_url_for"} <= variables | declared(layout)[0]
        ), name


@pytest.mark.parametrize("kind", list_mail.KINDS)
def test_an_email_gets_the_variables_that_it_lists(blog, monkeypatch, kind):
    given, render = set(), Renderer.render
    monkeypatch.setattr(Renderer, "render", lambda self, *a: given.update(a[2]) or render(self, *a))
    assert blog.cli("preview", kind).exit_code == 0
    own, shared = (declared(f"subscribe/email/{name}.mjml")[0] for name in (kind, "layout"))
    assert own <= given <= own | shared | {"intro"}


def test_the_readmes_example_runs_the_main_job(tmp_path):
    trip = [sys.executable, TESTS / "support/readme_trip.py", ROOT / "README.md"]
    assert subprocess.run(trip, cwd=tmp_path).returncode == 0


def examples(page):
    return re.findall(r"(?s)```(python|sql|jinja)\n(.*?)```", page.read_text("utf-8"))


# The recipes are whole apps, with tests of their own.
MANUAL = [page for page in PAGES if page.parent.name == "docs" and page.name != "recipes.md"]


@pytest.mark.parametrize("page", list(filter(examples, MANUAL)), ids=lambda page: page.name)
def test_the_manuals_examples_run(make_blog, time, page):
    blog = make_blog({"SERVER_NAME": "blog.example"})
    blog.app.add_url_rule("/posts/<slug>", "article", lambda slug: "")

    class Article(blog.db.Model):
        id = blog.db.Column(blog.db.Integer, primary_key=True)
        title, slug, summary, html = "A title", "a-title", "Sample", "<p>Sample</p>"
        published_at, is_draft, tags = time(), False, ()

    names = {"app": blog.app, "db": blog.db, "subscribe": blog.subscribe}
    names |= {"Article": Article, "article": Article(id=1)}
    for language, source in examples(page):
        with blog.app.app_context():
            if language == "python":
                exec(source, names)
                blog.db.session.commit()
            elif language == "sql":
                blog.sql(source)
            elif named := re.match(r"{# templates/(\S+) #}", source):
                blog.template(named[1], source)
                assert "<mj-" not in blog.subscribe.preview(blog.post(html="<p>Sample</p>")).html
            else:
                assert "<form" in blog.app.jinja_env.from_string(source).render()
    for name, function in names.items():
        if name.startswith("test_"):
            function(blog.app, blog.client)
    assert blog.cli("preview", "post").exit_code == 0
    with flask_subscribe.testing.capture(blog.app) as outbox:
        outbox.tick()
    assert {send.status for send in blog.sends()} <= {"sent"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize(
    "heading, sign", [("A sponsor", "Sample Sponsor"), ("A full rebrand", "Palatino")]
)
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_restyled_emails_are_readable(blog, browser, heading, sign, scheme):
    section = TEMPLATES.partition(f"### {heading}")[2].partition("\n##")[0]
    for language, source in re.findall(r"(?s)```(python|jinja)\n(.*?)```", section):
        if language == "python":
            exec(source, {"app": blog.app})
        else:
            blog.template(re.match(r"{# templates/(\S+) #}", source)[1], source)
    html = blog.cli("preview", "post").output
    assert sign in html
    page = browser.new_page(color_scheme=scheme)
    page.set_content(html)
    assert "color-contrast" not in dict(violations(page))
    page.close()
