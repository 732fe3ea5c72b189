"""Now in `ticker.py`."""

from .ticker import on_signals

__all__ = ["on_signals"]
