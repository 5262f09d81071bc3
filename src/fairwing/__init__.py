"""Fairwing, a coverage-guided fuzzer. Its interface is its commands; every module is private."""
