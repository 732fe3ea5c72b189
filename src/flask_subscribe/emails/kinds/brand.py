"""The site's name, logo, colours and fonts, as the layout of every email gets them."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from ... import i18n, urls
from ...config import Config
from ..memo import ConstantDict
from ..palette import palettes
from ..render import names
from . import post_views

_SANS_SERIF = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"


def site_variables(config: Config, accent: str | None = None) -> dict[str, Any]:
    """What the layout needs, which transactional mail may extend too."""
    colors, dark = palettes(config.colors, accent)
    site = {
        "name": config.site_name,
        "url": urls.absolute("/"),
        "logo": post_views.image_url(config.logo_url),
        "dark_logo": post_views.image_url(config.dark_logo_url),
        "postal_address": config.postal_address,
    }
    # Their parser lets through no markup, and a font's quotes must reach the CSS as they are.
    fonts = {name: Markup(stack) for name, stack in _fonts(config.fonts).items()}
    brand = {
        "site": ConstantDict(site),
        "colors": colors,
        "dark": dark,
        "fonts": ConstantDict(fonts),
    }
    return {**brand, "reader_name": names.MarkedName(), **i18n.html_language()}


def _fonts(given: Mapping[str, str]) -> dict[str, str]:
    return {
        "heading": given.get("heading", _SANS_SERIF),
        "body": given.get("body", "Georgia, 'Times New Roman', serif"),
        "interface": given.get("body", _SANS_SERIF),
        "code": given.get("code", "Menlo, Consolas, monospace"),
    }
