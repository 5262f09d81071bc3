"""Runs samples of a search's inputs through the sanitized builds."""
