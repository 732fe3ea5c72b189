"""The blueprint that all our routes share."""

from flask import Blueprint

blueprint = Blueprint("subscribe", "flask_subscribe", static_folder="static")

MAX_ID = 2**31 - 1
ID = f"int(max={MAX_ID})"  # the URL converter for a row's id
