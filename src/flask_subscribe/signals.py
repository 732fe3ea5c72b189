"""Signals. The sender is always the Flask app."""

from blinker import Namespace

_signals = Namespace()

# The host sends these, inside its own transaction.
on_published = _signals.signal("on_published")
on_unpublished = _signals.signal("on_unpublished")

# We send these, after the commit.
on_confirmed = _signals.signal("on_confirmed")
on_unsubscribed = _signals.signal("on_unsubscribed")
on_suppressed = _signals.signal("on_suppressed")
on_held = _signals.signal("on_held")
on_sent = _signals.signal("on_sent")
on_paused = _signals.signal("on_paused")
