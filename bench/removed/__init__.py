"""Bugs that nobody chose: range checks that a rule takes out of the libraries."""
