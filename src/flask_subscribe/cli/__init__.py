"""The `flask subscribe` commands. They parse input, call down, and present the result."""

from . import bounces, doctor, feed, import_export, schema, sending, status, templates
from .group import commands

__all__ = [
    "bounces",
    "commands",
    "doctor",
    "feed",
    "import_export",
    "schema",
    "sending",
    "status",
    "templates",
]
