"""Writes a harness for a C or C++ function from its signature."""
