"""Measurements of one property each, beside the comparison of engines. Each returns a table."""
