"""The `flask subscribe` commands. They parse input, call down, and present the result."""

from .group import commands

__all__ = ["commands"]
