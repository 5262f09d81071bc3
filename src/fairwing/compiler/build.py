"""Builds a harness from its sources, for the commands that are given sources."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence

from fairwing.abi import variable_table
from fairwing.compiler import toolchain
from fairwing.compiler.cache import BuildCache, name_for
from fairwing.errors import SetupError

C_SUFFIXES = (".c",)
CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C")
LINKED_SUFFIXES = (".o", ".a", ".so")

_FLAGS = ["-O2", "-g", "-fno-omit-frame-pointer", "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"]
# An object is moved into the cache, and would leave its .dwo file behind.
_WHOLE_DEBUG = ["-gno-split-dwarf"]
_MOST_LINES = 40  # of a linker's errors, which it repeats for each use
HOOK_FLAGS = [f"-D{variable_table.MACRO}"]
# No sanitizer sees an index that is past a vector's size and inside its capacity.
LIBRARY_CHECKS = {
    "_GLIBCXX_ASSERTIONS": "1",
    "_LIBCPP_HARDENING_MODE": "_LIBCPP_HARDENING_MODE_EXTENSIVE",
}


def is_cxx(source: str) -> bool:
    return source.endswith(CXX_SUFFIXES)


def compiling_flags(user_flags: Sequence[str], cxx: bool) -> list[str]:
    """One --cflags serves both languages, and each refuses the other's -std."""
    own = [flag for flag in user_flags if not flag.startswith("-std=") or ("++" in flag) == cxx]
    unset = (name for name in LIBRARY_CHECKS if cxx and not any(name in flag for flag in own))
    return [*_FLAGS, *(f"-D{name}={LIBRARY_CHECKS[name]}" for name in unset), *own, *_WHOLE_DEBUG]


def sanitizing_flags(sanitizers: str) -> list[str]:
    return [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"] if sanitizers != "none" else []


def build_harness(
    sources: Sequence[str],
    name: str,
    user_flags: Sequence[str],
    sanitizers: str,
    cache: BuildCache,
    busy: Callable[[str], None] = lambda activity: None,
    links_as_cxx: bool = False,
) -> str:
    """Returns the path of the executable, which has this name."""
    checks = sanitizing_flags(sanitizers)
    linked = [
        object_of(source, [*checks, *user_flags], cache, busy)
        if source.endswith(C_SUFFIXES + CXX_SUFFIXES)
        else os.path.abspath(source)
        for source in sources
    ]
    cxx = links_as_cxx or any(map(is_cxx, sources))
    words = [*_FLAGS, *checks, *linked, *user_flags, "-lm"]
    # A linker finds files in more ways than can be followed, and is quick, so every run links.
    return cache.made(
        f"{name_for(words)}/{name}",
        lambda path: _run(cxx, [*words, "-o", path], "the harness does not link"),
        is_reusable=False,
    )


def object_of(
    source: str, user_flags: Sequence[str], cache: BuildCache, busy: Callable[[str], None]
) -> str:
    path, cxx = os.path.abspath(source), is_cxx(source)  # a name that starts with - stays a name
    # Under -Werror the linker's flags would fail the preprocessing that gives the cache its key.
    flags = [*compiling_flags(user_flags, cxx), "-Wno-unused-command-line-argument"]

    def compile_to(unit: str) -> None:
        busy(f"building {source}")
        _run(cxx, [*flags, "-c", path, "-o", unit], f"{source} does not compile")

    key = cache.key_of_object(toolchain.find_compiler(cxx), flags, path)
    home = cache.objects if key.is_complete else cache
    return home.made(f"{key.name}.o", compile_to, key.is_complete)


def _run(cxx: bool, arguments: list[str], problem: str) -> None:
    toolchain.find_compiler(cxx)
    entry = "main_cxx" if cxx else "main_c"
    program = f"from fairwing.compiler.driver.main import {entry}; {entry}()"
    result = subprocess.run(
        [sys.executable, "-P", "-c", program, "-Qunused-arguments", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if not result.returncode:
        return
    text = result.stdout.decode(errors="backslashreplace").strip()
    if re.search(r"undefined.*LLVMFuzzerTestOneInput", text):
        raise SetupError(
            "there is no harness function. Define this in one of the sources (in C++, with "
            'extern "C"):\n  int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)'
        )
    if re.search(r"(cannot find|cannot open|No such file).*libclang_rt|libclang_rt.*No such", text):
        raise SetupError(
            f"clang's sanitizer runtime is missing. Install it ({toolchain.INSTALL_COMMAND}), "
            "or pass --sanitize none"
        )
    if "-c" in arguments:  # its error may follow any number of warnings
        raise SetupError(f"{problem}:\n{text}")
    lines = text.split("\n")
    more = [f"and {len(lines) - _MOST_LINES:,} more lines"] * (len(lines) > _MOST_LINES)
    raise SetupError("\n".join([f"{problem}:", *lines[:_MOST_LINES], *more]))
