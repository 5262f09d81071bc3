"""Finds clang and the tools that come with it."""

import os
import re
import shutil
import subprocess

from fairwing.errors import SetupError

OLDEST_CLANG = 14
INSTALL_COMMAND = "sudo apt-get install clang-19 libclang-rt-19-dev llvm-19"


def find_compiler(cxx: bool = False) -> str:
    variable = "FAIRWING_CXX" if cxx else "FAIRWING_CC"
    if chosen := os.environ.get(variable):
        if path := shutil.which(chosen):
            return path
        raise SetupError(f"{variable} is {chosen}, which is not a program here; name a clang")
    if cxx:  # the sibling of the C compiler, so that both link the same sanitizer runtime
        folder, name = os.path.split(find_compiler())
        if "clang" in name and (
            path := shutil.which(name.replace("clang", "clang++"), path=folder)
        ):
            return path
    if path := shutil.which(name := "clang++" if cxx else "clang") or _newest(name):
        return path
    raise SetupError(
        f"no {name} was found. Install one ({INSTALL_COMMAND}), or name it in {variable}"
    )


def _newest(program: str) -> str | None:
    """Of the programs on the path with a version after their name, as Debian installs them."""
    versions = [
        (int(match[1]), os.path.join(folder, name))
        for folder in os.get_exec_path()
        if os.access(folder, os.R_OK) and os.path.isdir(folder)
        for name in os.listdir(folder)
        if (match := re.fullmatch(re.escape(program) + r"-(\d+)", name))
    ]
    return max(versions, key=lambda version: version[0])[1] if versions else None


def find_symbolizer() -> str | None:
    # The newest reads the most kinds of debug information.
    beside_compiler = None
    if compiler := shutil.which(os.environ.get("FAIRWING_CC") or "clang"):
        folder = os.path.dirname(os.path.realpath(compiler))
        beside_compiler = shutil.which("llvm-symbolizer", path=folder)
    return beside_compiler or _newest("llvm-symbolizer") or shutil.which("llvm-symbolizer")


def find_libllvm(clang_binary: str) -> str:
    """The shared LLVM that this very clang loads, as the dynamic linker would choose it."""
    environment = os.environ | {"LD_TRACE_LOADED_OBJECTS": "1"}
    listing = subprocess.run(
        [clang_binary], env=environment, stdin=subprocess.DEVNULL, capture_output=True
    ).stdout
    match = re.search(rb"libLLVM\D*(\d+)\S* => (.+) \(0x", listing)
    if not match:
        raise SetupError(
            f"{clang_binary} does not use a shared libLLVM, which the instrumentation needs. "
            f"Use your distribution's clang ({INSTALL_COMMAND}) or conda-forge's"
        )
    if int(match[1]) < OLDEST_CLANG:
        raise SetupError(f"{clang_binary} is older than clang {OLDEST_CLANG}; install a newer one")
    return os.fsdecode(match[2])
