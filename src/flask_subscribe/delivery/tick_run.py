"""The bounds of one tick, and what came of it."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from .tick_steps import Steps


@dataclass
class TickRun:
    seconds: float
    stop: threading.Event = field(default_factory=lambda: threading.Event())
    max_emails: int | None = None
    on_backlog: Callable[[], None] | None = None

    began: float = field(default_factory=time.monotonic)
    counts: Counter[str] = field(default_factory=Counter)  # by verdict
    steps: Steps = field(default_factory=Steps)
    waited: bool = False  # for the budget
    ready_at: datetime | None = None
    well: bool = True  # no relay is in trouble, no template is broken and no step has failed

    @property
    def left(self) -> float:
        return self.seconds - (time.monotonic() - self.began)

    @property
    def ended(self) -> bool:
        """By a signal or by the number of emails, and not merely by the clock."""
        return self.stop.is_set() or (
            self.max_emails is not None and self.counts["sent"] >= self.max_emails
        )

    @property
    def over(self) -> bool:
        return self.ended or self.left <= 0
