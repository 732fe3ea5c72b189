"""The send loop: claim, prepare, hand over, commit."""
