"""Now in `tick_run.py`."""

from .tick_run import Step, failures

__all__ = ["Step", "failures"]
