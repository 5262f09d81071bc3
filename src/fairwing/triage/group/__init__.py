"""Decides which failures are one bug."""
