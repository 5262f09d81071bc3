"""Sequences of calls as values: their bytes, their source, and how they are made and changed."""
