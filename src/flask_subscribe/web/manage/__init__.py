"""A reader's own pages: their choices, and leaving."""
