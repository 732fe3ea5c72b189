"""A post's HTML, made safe and fit for mail clients.

Nothing may be lost or changed in silence. Content arrives as it is, or in a form that mail can
show, or as a labelled link, which comes with a warning. `body.py` lists the passes in their order.
"""

from .body import Body, as_text, opening
from .conversion import examples, hrefs
from .images import unshown_format
from .markup import Html, is_right_to_left
from .parsing import check_cost
from .plain_text import shorten

__all__ = [
    "Body",
    "Html",
    "as_text",
    "check_cost",
    "examples",
    "hrefs",
    "is_right_to_left",
    "opening",
    "shorten",
    "unshown_format",
]
