from .key_values import take_ticket

__all__ = ["take_ticket"]
