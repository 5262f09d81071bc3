"""Holds a worker to its limits of time and memory."""
