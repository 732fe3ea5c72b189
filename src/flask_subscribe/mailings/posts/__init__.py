"""The host's posts: what we store of them, and when each is mailed."""
