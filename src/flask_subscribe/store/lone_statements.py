from .session import LoneStatements

__all__ = ["LoneStatements"]
