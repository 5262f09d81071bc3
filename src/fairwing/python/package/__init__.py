"""Fuzzes the public functions and classes of a package, as sequences of calls."""
