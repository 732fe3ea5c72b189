"""Posts from a feed, for blogs that have no publish step.

`polling` fetches the feed, `xml_feed` or `json_feed` reads its items within `limits`, `entries`
makes posts of them, and `matching` decides which are new.
"""

from .matching import Outcome
from .polling import Download, is_due, poll

__all__ = ["Download", "Outcome", "is_due", "poll"]
