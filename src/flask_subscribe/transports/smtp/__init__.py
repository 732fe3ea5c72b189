"""Handing mail to a relay by SMTP."""
