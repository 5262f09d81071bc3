"""Runs the search on workers, within a budget. Hosts use `Engine`, and nothing behind it."""
