"""Translations: where the language comes from, and that nothing is left in English."""

from pathlib import Path

import pytest
from babel.messages import extract, pofile
from flask_babel import Babel

import flask_subscribe

READER = "reader@example.com"
PACKAGE = Path(flask_subscribe.__file__).parent
ARABIC = """msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\n"

msgid "Unsubscribe"
msgstr "إلغاء الاشتراك"
"""


def test_the_browsers_language_is_stored_and_used(blog, relay, time):
    answer = blog.submit(cadence="daily", headers={"Accept-Language": "fr;q=0.9, es-MX;q=0.8"})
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


def test_spanish_is_complete():
    methods = [("**.py", "python"), ("templates/**", "jinja2")]
    found = extract.extract_from_dir(PACKAGE, methods, {"templates/**": {"silent": "false"}})
    used = {message if isinstance(message, str) else message[0] for _, _, message, _, _ in found}
    for name in ("subscribe.pot", "es/LC_MESSAGES/subscribe.po"):
        with (PACKAGE / "translations" / name).open("rb") as file:
            catalog = pofile.read_po(file)
        assert {m.id[0] if m.pluralizable else m.id for m in catalog if m.id} == used
    assert all(message.string and all(message.string) for message in catalog)
    assert list(catalog.check()) == []
