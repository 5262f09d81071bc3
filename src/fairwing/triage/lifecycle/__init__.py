"""A finding from its first failure until it is fixed."""
