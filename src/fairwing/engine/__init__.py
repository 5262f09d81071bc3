"""Runs the search on workers, within a budget. It owns the clock."""
