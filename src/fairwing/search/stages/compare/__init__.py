"""Stages that follow data coverage: comparisons, tables and extremes."""
