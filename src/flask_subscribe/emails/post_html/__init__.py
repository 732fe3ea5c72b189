"""A post's HTML, made safe and fit for mail clients. Each kind of content has a file."""

from .cleaning import Html, clean
from .excerpts import opening, shorten
from .links import hrefs
from .plain_text import as_text

__all__ = ["Html", "as_text", "clean", "hrefs", "opening", "shorten"]
