"""Builds a harness from its sources, for the commands that are given sources."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence

from fairwing.compiler import toolchain
from fairwing.errors import SetupError

C_SUFFIXES = (".c",)
CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C")
LINKED_SUFFIXES = (".o", ".a", ".so")


_FLAGS = ["-O2", "-g", "-fno-omit-frame-pointer", "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"]


def build_harness(
    sources: Sequence[str],
    output: str,
    user_flags: Sequence[str],
    sanitizers: str,
    busy: Callable[[str], None] = lambda activity: None,
) -> None:
    """Objects are written beside `output`."""
    flags = [*_FLAGS]
    if sanitizers != "none":
        flags += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
    flags += ["-Qunused-arguments"]
    linked = []
    for number, source in enumerate(sources):
        path = os.path.abspath(source)  # a name that starts with - or @ stays a name
        if source.endswith(C_SUFFIXES + CXX_SUFFIXES):
            is_cxx, unit = source.endswith(CXX_SUFFIXES), f"{output}.{number}.o"
            busy(f"building {source}")
            # One --cflags serves both languages, and each refuses the other's -std.
            own = [f for f in user_flags if not f.startswith("-std=") or ("++" in f) == is_cxx]
            _run(is_cxx, [*flags, *own, "-c", path, "-o", unit], f"{source} does not compile")
            path = unit
        linked.append(path)
    has_cxx = any(source.endswith(CXX_SUFFIXES) for source in sources)
    _run(has_cxx, [*flags, *linked, *user_flags, "-lm", "-o", output], "the harness does not link")


def _run(cxx: bool, arguments: list[str], problem: str) -> None:
    toolchain.find_compiler(cxx)
    entry = "main_cxx" if cxx else "main_c"
    program = f"from fairwing.compiler.driver import {entry}; {entry}()"
    result = subprocess.run(
        [sys.executable, "-P", "-c", program, *arguments],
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
    raise SetupError(f"{problem}:\n{text}")
