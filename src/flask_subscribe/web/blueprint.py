"""The blueprint that all our routes share."""

from flask import Blueprint

blueprint = Blueprint("subscribe", "flask_subscribe", static_folder="static")
