"""The tick, and the runners that decide when and where it runs."""
