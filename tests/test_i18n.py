"""Translations: where the language comes from, and that nothing is left in English."""

import re
from pathlib import Path

import pytest
from babel.messages import Catalog, extract, mofile, pofile
from flask import render_template_string
from flask_babel import Babel, get_locale

import flask_subscribe
from flask_subscribe.config import languages

READER = "reader@example.com"
PACKAGE = Path(flask_subscribe.__file__).parent
TRANSLATIONS = PACKAGE / "translations"
SHIPPED = sorted(path.parts[-3] for path in TRANSLATIONS.glob("*/LC_MESSAGES/subscribe.po"))
PLACEHOLDER = re.compile(r"%\(\w+\)[sd]|%|\{\{.*?\}\}|\{\}")
ARABIC = """msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\n"

msgid "Unsubscribe"
msgstr "إلغاء الاشتراك"
"""


def test_the_browsers_language_is_stored_and_used(blog, relay, time):
    answer = blog.submit(cadence="daily", headers={"Accept-Language": "fi;q=0.9, es-MX;q=0.8"})
    assert "Revisa tu correo" in answer.text
    blog.tick()
    assert relay.mail[0].subject == "Confirma tu suscripción a Example"
    assert "aún no está activa" in blog.open(relay.mail[0].link("/confirm/")).text
    blog.press(relay.mail[0].link("/confirm/"))
    blog.add("english@example.com", cadence="daily")
    blog.publish(1)
    blog.publish(2)
    blog.run(time, every=1440, days=1)
    digest = relay.to(READER)[-1]
    assert digest.subject == "Tu resumen diario de Example: 2 entradas nuevas"
    assert "9 de enero de 2030" in digest.text
    assert 'lang="es"' in digest.html
    assert (
        relay.to("english@example.com")[0].subject == "Your daily digest from Example: 2 new posts"
    )


def test_the_hosts_flask_babel_decides_when_there_is_one(make_blog, relay):
    blog = make_blog(before=lambda app: Babel(app, locale_selector=lambda: "es_MX"))
    assert "Elige qué recibir" in blog.client.get("/").text
    blog.submit(headers={"Accept-Language": "en"})
    blog.tick()
    assert relay.mail[0].subject.startswith("Confirma")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_host_can_add_a_language(blog, relay, encoding):
    folder = blog.folder / "translations/ar/LC_MESSAGES"
    folder.mkdir(parents=True)
    (folder / "subscribe.po").write_text(ARABIC, encoding, newline="\r\n")
    blog.add(language="ar")
    blog.publish()
    blog.tick()
    assert 'lang="ar" dir="rtl"' in relay.mail[0].html
    assert "إلغاء الاشتراك" in relay.mail[0].text
    assert 'dir="rtl"' in blog.open(relay.mail[0].link("/manage/")).text


@pytest.mark.parametrize(
    ("code", "among", "found"),
    [
        ("pt-BR", ["pt", "pt_PT"], "pt"),
        ("PT-pt", ["pt", "pt_PT"], "pt_PT"),
        ("pt-PT", ["pt_BR"], "pt_BR"),
        ("pt", ["pt_BR"], "pt_BR"),
        ("de-AT-1996", ["de"], "de"),
        ("zh-Hant-HK", ["zh_Hans", "zh_Hant"], "zh_Hant"),
        ("zh-TW", ["zh_Hans_CN"], None),
        ("*", ["en"], None),
    ],
)
def test_a_regions_code_finds_its_language(code, among, found):
    assert languages.best_match(code, among) == found


@pytest.mark.parametrize(
    ("argument", "spoken"),
    [("'es-MX'", "es"), ("'xx'", "en"), ("none", "en"), ("request.accept_languages", "es")],
)
def test_a_host_names_a_forms_language(blog, argument, spoken):
    with blog.app.test_request_context(headers={"Accept-Language": "xx, es;q=0.5, en;q=0.1"}):
        form = render_template_string("{{ subscribe_form(language=" + argument + ") }}")
    assert f'name="language" value="{spoken}"' in form
    assert ("Elige qué recibir" in form) == (spoken == "es")


def test_a_form_follows_a_change_of_the_sites_language(blog):
    assert "Choose what you get" in blog.client.get("/").text
    blog.app.config["SUBSCRIBE_LANGUAGE"] = "es-AR"
    assert "Elige qué recibir" in blog.client.get("/").text


def test_the_forms_language_wins_over_the_hosts_and_the_browsers(make_blog, relay):
    blog = make_blog(before=Babel)
    assert 'lang="es"' in blog.submit("nope", {"Accept-Language": "en"}, language="es").text
    assert 'lang="es"' in blog.client.get("/subscribe/manage?language=es").text
    assert "Revisa tu correo" in blog.submit(READER, {"Accept-Language": "en"}, language="es").text
    blog.tick()
    assert relay.mail[0].subject.startswith("Confirma")


def test_a_form_on_one_of_our_pages_speaks_as_that_page_does(blog):
    layout = "{% block content %}{% endblock %}{{ subscribe_form(language='en') }}"
    blog.template("subscribe/pages/layout.html", layout)
    page = blog.client.get("/subscribe/manage", headers={"Accept-Language": "es"})
    assert "Elige qué recibir" in page.text


@pytest.mark.parametrize(("translated", "shown"), [(True, "es Inicio"), (False, "en Home")])
def test_the_hosts_base_speaks_the_pages_language_if_it_can(make_blog, translated, shown):
    blog = make_blog(before=Babel, base_template="base.html")
    blog.app.jinja_env.globals["get_locale"] = get_locale
    blog.template(
        "base.html", "{{ get_locale() }} {{ _('Home') }}{% block content %}{% endblock %}"
    )
    if translated:
        catalog = Catalog("es")
        catalog.add("Home", "Inicio")
        folder = blog.folder / "translations/es/LC_MESSAGES"
        folder.mkdir(parents=True)
        with (folder / "messages.mo").open("wb") as file:
            mofile.write_mo(file, catalog)
    assert blog.submit(language="es").text.strip().startswith(shown)


def read_catalog(name):
    with (TRANSLATIONS / name).open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def ids(catalog):
    return {message.id for message in catalog if message.id}


def placeholders(text):
    return sorted(PLACEHOLDER.findall(text))


def test_the_pot_file_is_current():
    methods = [("**.py", "python"), ("templates/**", "jinja2")]
    found = extract.extract_from_dir(PACKAGE, methods, {"templates/**": {"silent": "false"}})
    assert ids(read_catalog("subscribe.pot")) == {message for _, _, message, _, _ in found}


@pytest.mark.parametrize("language", SHIPPED)
def test_a_catalog_lacks_no_string_plural_form_or_placeholder(language):
    catalog = read_catalog(f"{language}/LC_MESSAGES/subscribe.po")
    assert ids(catalog) == ids(read_catalog("subscribe.pot"))
    for message in filter(lambda message: message.id, catalog):
        assert not message.fuzzy, message.id
        if message.pluralizable:
            english, forms = message.id[1], message.string
            assert len(forms) == catalog.num_plurals, english
        else:
            english, forms = message.id, [message.string]
        for form in forms:
            assert form, english
            assert placeholders(form) == placeholders(english), english


@pytest.mark.parametrize(
    ("language", "one", "two", "day"),
    [
        ("de", "1 neuer Beitrag", "2 neue Beiträge", "9. Januar 2030"),
        ("es", "1 entrada nueva", "2 entradas nuevas", "9 de enero de 2030"),
        ("fr", "1 nouvel article", "2 nouveaux articles", "9 janvier 2030"),
        ("ja", "新着記事1件", "新着記事2件", "2030年1月9日"),
        ("pt-BR", "1 novo post", "2 novos posts", "9 de janeiro de 2030"),
    ],
)
def test_a_digest_counts_and_dates_in_its_language(blog, relay, time, language, one, two, day):
    blog.add(cadence="daily", language=language)
    blog.publish(1)
    blog.run(time, every=1440, days=1)
    blog.publish(2)
    blog.publish(3)
    blog.run(time, every=1440, days=1)
    first, second = relay.to(READER)
    assert first.subject.endswith(one)
    assert second.subject.endswith(two)
    assert day in first.text


@pytest.mark.parametrize(
    ("language", "cadence", "hour", "sentence"),
    [
        ("en", "daily", 11, "A digest every morning with all new posts."),
        ("en", "daily", 12, "A digest every afternoon with all new posts."),
        ("en", "daily", 18, "A digest every evening with all new posts."),
        ("en", "weekly", 17, "A digest every Saturday afternoon with all new posts."),
        ("de", "weekly", 18, "Jeden Samstagabend eine Übersicht mit allen neuen Beiträgen."),
        ("ja", "weekly", 8, "毎週土曜日の朝に、すべての新着記事をまとめてお届けします。"),
    ],
)
def test_a_digests_schedule_is_one_sentence(make_blog, language, cadence, hour, sentence):
    blog = make_blog(language=language, digest_hour=hour, digest_weekday="saturday")
    assert sentence in blog.submit("nope", cadence=cadence).text
