"""Bounces and complaints that come after the relay took the mail, by email or by webhook."""
