"""The `flask subscribe` commands. They parse input, call down, and present the result."""

from . import running, status, templates
from .group import commands

__all__ = ["commands", "running", "status", "templates"]
