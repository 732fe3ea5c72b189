from .replies import is_connection_limit, is_idle_timeout

__all__ = ["is_connection_limit", "is_idle_timeout"]
