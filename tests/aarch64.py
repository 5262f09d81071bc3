"""Builds harnesses for AArch64, and runs them under qemu-user.

With FAIRWING_TEST_AARCH64=1, every harness of the `build` fixture is such a one.
"""

import subprocess
import sys

from support import DEFAULT_COMPILER, ROOT

from fairwing import installation
from fairwing.binary import elf
from fairwing.targets.native import NativeTarget

_SYSROOT = "/usr/aarch64-linux-gnu"
_TARGET = "--target=aarch64-linux-gnu"
_FOLDERS = ("", "coverage", "faults", "mutate", "worker", "libfuzzer")
_WITH_RUNTIME = """
import os, sys
from fairwing import installation
from fairwing.compiler.driver.main import main_c
runtime, usual = sys.argv.pop(1), installation.runtime_file
installation.runtime_file = lambda name: f"{runtime}/{name}" if name.endswith(".a") else usual(name)
main_c()
"""


def build_runtime(folder):
    """As CMakeLists.txt does, and with warnings as errors."""
    core = sorted(path for name in _FOLDERS for path in (ROOT / "runtime" / name).glob("*.c"))
    (folder / "core.c").write_text("".join(f'#include "{path}"\n' for path in core))
    flags = (
        "-O2 -fPIC -fvisibility=hidden -fno-omit-frame-pointer -mno-outline-atomics -D_GNU_SOURCE"
    )
    sources = ["core.c", *(ROOT / "runtime/entries").glob("*.c")]
    command = [DEFAULT_COMPILER, _TARGET, *flags.split(), "-Wall", "-Wextra", "-Werror", "-c"]
    command.append(f"-DFW_LAYOUT={installation.layout()}u")
    subprocess.run([*command, *sources], cwd=folder, check=True)
    objects = {path.name for path in folder.glob("*.o")} - {"overrides.o"}
    for archive, members in (("libfairwing.a", objects), ("libfairwing-first.a", ["overrides.o"])):
        subprocess.run(["ar", "rcs", archive, *members], cwd=folder, check=True)
    return folder


def compiler(runtime):
    """The words that stand for fairwing-cc."""
    return [sys.executable, "-c", _WITH_RUNTIME, runtime, _TARGET, "-fuse-ld=lld"]


def emulate(patch=setattr):
    """From now on this process runs native targets so."""
    usual = NativeTarget.command
    patch(elf, "_MACHINES", dict.fromkeys(elf._MACHINES, "EM_AARCH64"))
    patch(NativeTarget, "command", lambda *given: ["qemu-aarch64", "-L", _SYSROOT, *usual(*given)])
