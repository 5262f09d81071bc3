"""Reads what a failed target printed."""
