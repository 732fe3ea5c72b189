"""Pages and endpoints. They parse input, call down, and present the result."""

from flask import Flask, request_finished

from ..config import Config
from . import admin, clicks, compat, cron, inbox, letters, token_pages, webhooks
from .blueprint import blueprint
from .manage import categories, entry, unsubscribe
from .signup import confirm, form

__all__ = [
    "categories",
    "clicks",
    "compat",
    "confirm",
    "cron",
    "entry",
    "form",
    "inbox",
    "letters",
    "register",
    "token_pages",
    "unsubscribe",
    "webhooks",
]

blueprint.register_blueprint(admin.area, url_prefix="/admin")


def register(app: Flask) -> None:
    app.register_blueprint(blueprint, url_prefix=Config(app).url_prefix)
    app.add_template_global(form.subscribe_form)
    request_finished.connect(compat.forbid_rewriting, app)
