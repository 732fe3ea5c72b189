"""The form, and the confirmation that follows it."""
