"""Each verb once: its checks, its effect and its refusal. Methods, commands and pages call these.

A verb runs in its caller's transaction, and most return words for what they did. One that does not
apply changes nothing, and raises `Refused` with the reason.
"""
