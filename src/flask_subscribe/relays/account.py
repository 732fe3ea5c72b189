from .budget import Account, undo_future_times

__all__ = ["Account", "undo_future_times"]
