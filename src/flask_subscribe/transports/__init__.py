"""The ways to hand a message over: SMTP, a provider's API, a host's function, or local ones."""
