"""The admin area."""

from . import import_export, letters, mailings, overview, settings, subscribers
from .blueprint import area

__all__ = ["area", "import_export", "letters", "mailings", "overview", "settings", "subscribers"]
