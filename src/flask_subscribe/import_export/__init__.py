"""Moving a list in from a file, and out to one."""
