"""Keeps a target from the user's files, services and processes. runtime/confine/ does the work."""
