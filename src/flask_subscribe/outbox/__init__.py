"""The queue of sends. No other package writes `subscribe_sends`."""
