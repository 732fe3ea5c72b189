"""Pages and endpoints. They parse input, call down, and present the result."""

from flask import Flask

from ..config import Config
from . import admin, confirm, form, hosts, inbox, manage, token_pages, unsubscribe, webhooks
from .blueprint import blueprint

__all__ = [
    "admin",
    "confirm",
    "form",
    "hosts",
    "inbox",
    "manage",
    "register",
    "token_pages",
    "unsubscribe",
    "webhooks",
]


def register(app: Flask) -> None:
    app.register_blueprint(blueprint, url_prefix=Config(app).url_prefix)
    app.add_template_global(form.subscribe_form)
