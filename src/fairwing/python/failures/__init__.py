"""Decides which exceptions are findings, and reports them."""
