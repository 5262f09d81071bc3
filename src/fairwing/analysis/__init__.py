"""Reasons over the flow graph: the way to a change, and what blocks the search."""
