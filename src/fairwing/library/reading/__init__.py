"""Reads what a library declares, and how its own tests and examples call it."""
