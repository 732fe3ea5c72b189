"""The host is left as it was, whatever else it uses and in whichever order."""

import pytest
from flask import Flask, render_template_string
from flask_babel import Babel
from flask_limiter import Limiter
from flask_login import LoginManager, current_user
from flask_rq import RQ
from flask_sqlalchemy import SQLAlchemy
from flask_talisman import Talisman
from flask_wtf import CSRFProtect
from support.blog import SETTINGS, path
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix

from flask_subscribe import ConfigError, Post, Subscribe, clock, on_published
from flask_subscribe.testing import capture

READER = "reader@example.com"


def login(app):
    LoginManager(app).user_loader(lambda id: None)


def limiter(app):
    app.limiter = Limiter(
        lambda: "everybody", app=app, default_limits=["3/hour"], storage_uri="memory://"
    )


EXTENSIONS = {
    "csrf": CSRFProtect,
    "limiter": limiter,
    "login": login,
    "babel": Babel,
    "rq": RQ,
    "talisman": lambda app: Talisman(app, force_https=False),
}


@pytest.fixture(params=["before us", "after us"])
def host(request, make_blog):
    def make(name, **settings):
        if request.param == "before us":
            return make_blog(before=EXTENSIONS[name], **settings)
        blog = make_blog(**settings)
        EXTENSIONS[name](blog.app)
        return blog

    return make


def trip(blog, relay, prefix=""):
    """The main job. Returns the unsubscribe link, which it has used."""
    assert blog.client.post(f"{prefix}/subscribe", data={"email": READER}).status_code == 200
    blog.tick()
    manage = blog.press(relay.mail[-1].link("/confirm/")).location
    assert READER in blog.open(manage).text
    blog.publish()
    blog.tick()
    link = relay.mail[-1].link("/unsubscribe/")
    assert blog.app.test_client(use_cookies=False).post(path(link)).status_code == 200
    assert blog.get(READER).status == "unsubscribed"
    return link


@pytest.mark.parametrize("name", EXTENSIONS)
def test_the_main_job_beside_another_extension(host, relay, name):
    trip(host(name), relay)


def test_the_hosts_csrf_still_guards_its_own_routes_and_not_our_webhooks(host, relay):
    blog = host("csrf", webhook_secrets={"brevo": "secret"})
    blog.app.add_url_rule("/comment", "comment", lambda: "Saved", methods=["POST"])
    trip(blog, relay)
    assert (
        blog.client.post("/subscribe/hooks/brevo", json=[], auth=("", "secret")).status_code == 200
    )
    assert blog.client.post("/comment").status_code == 400


def test_the_hosts_limits_hold_and_never_refuse_an_opt_out_or_a_webhook(host, relay):
    blog = host("limiter", webhook_secrets={"brevo": "secret"})
    link = trip(blog, relay)
    for _ in range(5):
        assert blog.press(link).status_code == 200
        assert (
            blog.client.post("/subscribe/hooks/brevo", json=[], auth=("", "secret")).status_code
            == 200
        )
    assert [blog.client.get("/").status_code for _ in range(4)] == [200, 200, 200, 429]


def test_an_anonymous_flask_login_user_is_no_admin_and_no_reader(host):
    blog = host("login")
    blog.subscribe.admin_guard(lambda: current_user.is_admin)
    blog.subscribe.reader_loader(lambda: current_user.email)
    assert blog.open("/subscribe/admin").status_code == 404
    assert "Email me a link" in blog.open("/subscribe/manage").text


def test_the_hosts_gettext_is_its_own_and_ours_is_ours(host):
    blog = host("babel", base_template="base.html", language="es")
    blog.app.config["BABEL_DEFAULT_LOCALE"] = "en"
    blog.template("base.html", '<p>{{ _("Preferences") }}</p>{% block content %}{% endblock %}')
    blog.add(language="es")
    with capture(blog.app) as outbox:
        blog.publish()
        page = blog.open(outbox.tick()[0].link("/manage/")).text
    assert ("<p>Preferences</p>" in page, "Tu suscripción" in page) == (True, True)


def test_we_add_one_jinja_global_and_no_setting_and_leave_errors_alone(make_blog, relay):
    seen = {}

    def note(app):
        seen.update(
            names=set(app.jinja_env.globals),
            filters=set(app.jinja_env.filters),
            config=dict(app.config),
        )

    blog = make_blog(before=note)
    trip(blog, relay)
    assert set(blog.app.jinja_env.globals) - seen["names"] == {"subscribe_form"}
    assert (set(blog.app.jinja_env.filters), dict(blog.app.config)) == (
        seen["filters"],
        seen["config"],
    )
    assert set(blog.app.extensions) == {"sqlalchemy", "subscribe"}
    assert "subscribe" not in blog.client.get("/nowhere").text


@pytest.mark.parametrize("way", ["mounted", "proxied"])
def test_a_host_under_a_path(make_blog, relay, way):
    blog = make_blog(base_url="https://site.example/blog")
    inner = blog.app.wsgi_app

    def proxy(environ, start_response):
        environ.update(
            HTTP_X_FORWARDED_PREFIX="/blog", PATH_INFO=environ["PATH_INFO"].removeprefix("/blog")
        )
        return ProxyFix(inner, x_prefix=1)(environ, start_response)

    blog.app.wsgi_app = (
        proxy if way == "proxied" else DispatcherMiddleware(Flask("other"), {"/blog": inner})
    )
    assert trip(blog, relay, "/blog").startswith("https://site.example/blog/subscribe/")
    assert "https://site.example/blog/posts/1" in relay.mail[-1].text
    assert 'action="/blog/subscribe"' in blog.client.get("/blog/").text
    blog.add("other@example.com")
    blog.publish(2, url="/blog/posts/2")  # as url_for gives it in a request
    blog.tick()
    assert "https://site.example/blog/posts/2" in relay.mail[-1].text


def test_one_factory_makes_two_apps_that_share_nothing(tmp_path):
    db, subscribe = SQLAlchemy(), Subscribe()

    def create_app(name):
        app = Flask(name)
        app.config.update(
            SETTINGS, SQLALCHEMY_DATABASE_URI=f"sqlite:///{tmp_path}/{name}", SUBSCRIBE_NAME=name
        )
        db.init_app(app)
        if name != "without":
            subscribe.init_app(app)
        with app.app_context():
            db.create_all()
        return app

    one, two, without = map(create_app, ("one", "two", "without"))
    for app in (one, two):
        with app.app_context():
            subscribe.add(f"{app.name}@example.com", confirmed=True)
            post = Post(1, f"From {app.name}", "/1", clock.now())
            on_published.send(app, post=post)
            db.session.commit()
    with one.app_context(), pytest.raises(ConfigError, match="context of the app"):
        on_published.send(two, post=post)
    for app in (one, two):
        with capture(app) as outbox:
            assert [(m.recipients, m.subject) for m in outbox.tick()] == [
                ((f"{app.name}@example.com",), f"From {app.name}")
            ]
    with without.app_context():
        assert db.inspect(db.engine).get_table_names() == []


@pytest.mark.parametrize("database", ["memory", "sqlite", "postgres", "mariadb"], indirect=True)
def test_a_suite_that_creates_and_drops_the_tables_for_each_test(make_blog, relay):
    blog = make_blog(runner=None, create=False)
    blog.app.testing = True
    for _ in range(2):
        with blog.app.app_context():
            blog.db.create_all()
            trip(blog, relay)
            blog.db.session.remove()
            blog.db.drop_all()
            assert blog.db.inspect(blog.db.engine).get_table_names() == []
    assert len(relay.mail) == 4


def test_settings_from_the_environment(make_blog, relay, monkeypatch):
    variables = {
        "NAME": "1984",
        "CONNECTIONS": "3",
        "WELCOME": "False",
        "CADENCES": "each,weekly",
        "REPLY_TO": "",
        "COLORS__ACCENT": "#123456",
        "WORDS__POST_SUBJECT": "{{site}}: {{title}}",
        "SENDERS__NEWS__FROM": "list@blog.example",
        "BULK_SENDER": "NEWS",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"FLASK_SUBSCRIBE_{name}", value)
    trip(make_blog(before=lambda app: app.config.from_prefixed_env()), relay)
    post = relay.mail[1]
    assert (post.subject, post.message["From"], "#123456" in post.html) == (
        "1984: Post 1",
        "list@blog.example",
        True,
    )


def test_the_form_can_be_drawn_outside_a_request(blog):
    with blog.app.app_context():
        assert 'action="/subscribe"' in render_template_string(
            "{{ subscribe_form(style='panel') }}"
        )
