"""The ways to hand a message over: SMTP, a function of the host's, or local ones for development."""
