"""Emails to look at or to test, with sample links."""
