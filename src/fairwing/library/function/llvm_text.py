"""Compiles a source to LLVM's text, in which it is easy to follow what becomes of a value."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from fairwing.compiler import toolchain
from fairwing.compiler.build import compiling_flags
from fairwing.compiler.driver.arguments import MACROS, with_engine_replaced
from fairwing.errors import SetupError


def llvm_text(source: Path, cxx: bool, flags: Sequence[str], unused_too: bool = False) -> str:
    """`unused_too` adds the static and inline functions that nothing calls; in C++ it is slow."""
    compiler = toolchain.find_compiler(cxx)
    ours = ["-O0", "-g0", "-fno-discard-value-names", "-w", "-S", "-emit-llvm"]
    ours += ["-fno-sanitize=all", "-Qunused-arguments", "-Xclang", "-disable-llvm-passes"]
    ours += ["-femit-all-decls"] * unused_too
    words = [*MACROS, *with_engine_replaced(compiling_flags(flags, cxx)), *ours, "-o", "-"]
    command = [compiler, *words, "-x", "c++" if cxx else "c", str(source.absolute())]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="backslashreplace").strip()
        if "-Xclang" in said:
            raise SetupError(f"writing a harness needs clang: {toolchain.INSTALL_COMMAND}")
        raise SetupError(f"{source} does not compile; give its flags with --cflags:\n{said}")
    return done.stdout.decode("latin-1")
