"""The admin area."""

from ..blueprint import blueprint
from . import letters, mailings, moving, overview, settings, subscribers
from .area import area

__all__ = ["letters", "mailings", "moving", "overview", "settings", "subscribers"]

blueprint.register_blueprint(area, url_prefix="/admin")
