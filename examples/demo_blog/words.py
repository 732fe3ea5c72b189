"""The blog's own few words, in Spanish too. A real blog would use Flask-Babel."""

from flask import request
from jinja2 import pass_context

SPANISH = {
    "Notes": "Notas",
    "Notes from the bench": "Notas del taller",
    "A sample blog that shows flask-subscribe at work.": (
        "Un blog de ejemplo que muestra flask-subscribe en acción."
    ),
    "Subscribe": "Suscribirse",
    "Letters": "Cartas",
    "Privacy": "Privacidad",
    "Owner": "Administración",
    "Local inbox": "Buzón local",
}


@pass_context
def language(context):
    """Around a page of flask-subscribe, that page's. Elsewhere, the browser's."""
    wanted = context.get("subscribe_language") or request.accept_languages.best_match(["en", "es"])
    return "es" if wanted == "es" else "en"


@pass_context
def say(context, text):
    return SPANISH[text] if language(context) == "es" else text
