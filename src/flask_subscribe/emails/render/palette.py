"""Moved to `emails.palette`."""

from ..palette import palettes

__all__ = ["palettes"]
