"""Finds out what a function takes, from its tests and by trying it."""
