"""The example that is made from a format is one that libc's own sscanf reads to its end."""

import ctypes

from hypothesis import given
from hypothesis import strategies as st

from fairwing.compiler.probes.scan_formats import example_of

CONVERSIONS = ["%*d", "%*3x", "%*lf", "%*llu", "%*s ", "%*2c", "%*[a-z]", "%*[^,a]", "%*[]x]", "%%"]


@given(st.lists(st.tuples(st.sampled_from(["KEY=", "-", "(v"]), st.sampled_from(CONVERSIONS))))
def test_sscanf_accepts_the_example(parts):
    scan_format = "".join(f"{word}{conversion}," for word, conversion in parts).encode()
    example, used = example_of(scan_format), ctypes.c_int(-1)
    ctypes.CDLL(None).sscanf(example + b"$", scan_format + b"$%n", ctypes.byref(used))
    assert used.value == len(example) + 1
