"""The `flask subscribe` commands. They parse input, call down, and present the result."""

from . import doctor, moving, running, status, templates
from .group import commands

__all__ = ["commands", "doctor", "moving", "running", "status", "templates"]
