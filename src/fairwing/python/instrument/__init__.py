"""Puts probes into Python modules as they are imported."""
