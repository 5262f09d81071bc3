"""Measures the oracles on real libraries that are changed by rules. Run: python -m bench.oracles"""
