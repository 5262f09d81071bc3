"""Turns an input into a call: bytes, text, or values from Hypothesis's strategies."""
