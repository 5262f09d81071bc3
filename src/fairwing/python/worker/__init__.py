"""The programs that load a Python target, and what they say about it."""
