"""Writes a plain harness for one function, from its signature and its body."""
