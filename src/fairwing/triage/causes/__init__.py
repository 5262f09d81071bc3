"""Finds out, by experiments on its input, what makes a finding fail."""
