"""Each verb once: its checks, its effect and its refusal. Methods, commands and pages call these."""
