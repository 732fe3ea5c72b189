from .attempt import Failure

__all__ = ["Failure"]
