"""Fuzzing C and C++ with no harness: a whole API from its headers, or one function."""
