"""Finds a project's sources, their flags and its public headers."""
