"""Now in `transitions.py`."""

from .transitions import fail_dropped as fail
from .transitions import requeue_dropped as queue_again

__all__ = ["fail", "queue_again"]
