"""Subscribers: their life cycle, their choices and their signed links."""
