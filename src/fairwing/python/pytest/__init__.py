"""Fuzzes a test from inside the pytest that has set it up."""
