"""Finds clang and the tools that come with it."""

import os
import re
import shutil
import subprocess

from fairwing.errors import SetupError

OLDEST_CLANG = 14
INSTALL_COMMAND = "sudo apt-get install clang-19 libclang-rt-19-dev llvm-19"
_CXX_NAMES = {"clang": "clang++", "gcc": "g++", "cc": "c++"}


def find_compiler(cxx: bool = False) -> str:
    variable = "FAIRWING_CXX" if cxx else "FAIRWING_CC"
    if chosen := os.environ.get(variable):
        if path := shutil.which(chosen):
            return path
        raise SetupError(f"{variable} is {chosen}, which is not a program here; name a clang")
    if cxx:  # the sibling of the C compiler, so that both link the same sanitizer runtime
        folder, name = os.path.split(find_compiler())
        sibling = re.sub(r"clang|gcc|^cc$", lambda found: _CXX_NAMES[found[0]], name)
        if sibling != name and (path := shutil.which(sibling, path=folder)):
            return path
    if path := shutil.which(name := "clang++" if cxx else "clang") or _newest(name):
        return path
    raise SetupError(
        f"no {name} was found. Install one ({INSTALL_COMMAND}), or name a compiler in {variable}; "
        "gcc works too, with less feedback"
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


def find_libllvm(clang_binary: str) -> str | None:
    """The shared LLVM that this very clang loads, as the dynamic linker would choose it."""
    environment = os.environ | {"LD_TRACE_LOADED_OBJECTS": "1"}
    listing = subprocess.run(
        [clang_binary], env=environment, stdin=subprocess.DEVNULL, capture_output=True
    ).stdout
    if not listing and shutil.which("ldd"):  # musl's loader lacks that variable
        listing = subprocess.run(["ldd", clang_binary], capture_output=True).stdout
    match = re.search(rb"libLLVM\D*(\d+)\S* => (.+) \(0x", listing)
    return os.fsdecode(match[2]) if match else None
