"""Finds out, by experiments on its closest input, what moves a branch that is never taken."""
