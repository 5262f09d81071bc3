"""Which sanitizers an executable has, and what it tells them by itself."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from fairwing.binary import elf

_RUNTIME_SYMBOLS = {
    "address": rb"__asan_init",
    "leak": rb"__asan_init|__lsan_init|__lsan_do_leak_check",
    "memory": rb"__msan_init",
    "thread": rb"__tsan_init",
    "undefined": rb"__ubsan_handle_\w+",
}
_RUNTIME_LIBRARIES = {"leak": rb"liblsan\.so.*"}  # nothing calls it by name
_OPTIONS = ("quarantine_size_mb", "max_uar_stack_size_log", "max_allocation_size_mb")
_NOT_UNDEFINED = {"address", "leak", "memory", "thread", "pointer-compare", "pointer-subtract"}


class Sanitizers(NamedTuple):
    names: frozenset[str]
    has_suppressions: bool
    options: frozenset[str]  # of those that Fairwing has defaults for, the ones that it sets itself


def sanitizers_of(path: Path) -> Sanitizers | None:
    """None if it is no executable, as a wrapper script is not."""
    try:
        return _read(path, path.stat().st_mtime_ns)
    except OSError:
        return None


@functools.lru_cache(4)
def _read(path: Path, stamp: int) -> Sanitizers | None:
    if elf.build_of(path) is elf.Build.NOT_ELF:
        return None
    symbols = elf.symbol_names(path)
    names = {
        name
        for name, pattern in (*_RUNTIME_SYMBOLS.items(), *_RUNTIME_LIBRARIES.items())
        if re.search(rb"\0(%b)\0" % pattern, symbols)
    }
    # The other runtimes include UBSan's, so only the build can say whether any code calls it.
    if records := list(elf.source_records(path)):
        asked = {name for record in records for name in record.get("sanitizers", ())}
        names -= set() if asked - _NOT_UNDEFINED else {"undefined"}
    defined = b" ".join(elf.strong_functions(path, rb"__\w+san_default_(?:suppressions|options)"))
    text = path.read_bytes() if b"options" in defined else b""
    options = frozenset(name for name in _OPTIONS if f"{name}=".encode() in text)
    has_suppressions = b"suppressions" in defined or b"suppressions=" in text
    return Sanitizers(frozenset(names), has_suppressions, options)
