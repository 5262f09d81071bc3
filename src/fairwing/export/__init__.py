"""Writes findings as tests that run without Fairwing."""
