"""Measures of what a relay received."""

from bisect import bisect_left
from datetime import timedelta


def busiest(relay, **span):
    """The most recipients in any window of this length."""
    times = sorted(each.at for each in relay.accepted for _ in each.mail.recipients)
    return max(bisect_left(times, at + timedelta(**span)) - n for n, at in enumerate(times))
