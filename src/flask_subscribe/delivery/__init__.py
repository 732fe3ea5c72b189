"""Handing queued sends to relays: claims, the budget, SMTP, and what refusals mean."""
