"""The admin area."""

from ..blueprint import blueprint
from . import letters, mailings, overview, settings, subscribers
from .area import area

__all__ = ["letters", "mailings", "overview", "settings", "subscribers"]

blueprint.register_blueprint(area, url_prefix="/admin")
