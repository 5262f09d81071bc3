"""Stages that learn a format's lengths and checksums."""
