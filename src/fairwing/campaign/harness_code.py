"""Tells a harness and the system's libraries from the code under test."""

import ctypes
import functools

from fairwing.targets.package import PackageTarget
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import Target

_ENTRY_POINTS = {"LLVMFuzzerTestOneInput", "LLVMFuzzerInitialize", "main"}


def is_only_harness(target: Target, functions: set[str]) -> bool:
    if isinstance(target, PackageTarget):
        return False
    if not isinstance(target, PythonTarget):
        return functions <= _ENTRY_POINTS
    others = functions - {"<module>", "main", *(target.function or "").split(".")}
    return len(others) <= (not target.function)  # a script does not say which is its harness


def uninstrumented(target: Target, callees: set[str]) -> list[str]:
    """Of these functions without probes, those that the user could have given some."""
    is_native = not isinstance(target, PythonTarget)
    return sorted(name for name in callees if is_native and not _is_systems(name))


def _is_systems(name: str) -> bool:
    standard = "__", "_ZSt", "_ZNS", "_ZNKS", "_ZN9__gnu_cxx", "_ZT", "_Zn", "_Zd", "_Unwind_"
    return name.startswith(standard) or hasattr(_libc(), name)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL("libm.so.6")  # a look-up goes on to libc
