"""Pages and endpoints. They parse input, call down, and present the result."""

from flask import Flask, request_finished

from ..config import Config
from . import admin, compat, confirm, inbox, manage, signup, token_pages, unsubscribe, webhooks
from .blueprint import blueprint

__all__ = [
    "compat",
    "confirm",
    "inbox",
    "manage",
    "register",
    "signup",
    "token_pages",
    "unsubscribe",
    "webhooks",
]

blueprint.register_blueprint(admin.area, url_prefix="/admin")


def register(app: Flask) -> None:
    app.register_blueprint(blueprint, url_prefix=Config(app).url_prefix)
    app.add_template_global(signup.subscribe_form)
    request_finished.connect(compat.forbid_rewriting, app)
