"""The object that each executable and library has a private copy of.

The user's own compiler must build it. It is cached, or that would be done again at every link.
"""

import contextlib
import glob
import os
import re
import shutil
from importlib.util import source_hash
from typing import NamedTuple

from fairwing import installation
from fairwing.compiler import toolchain
from fairwing.compiler.driver import jobs


class Compiler(NamedTuple):
    command: list[str]  # with the flags that choose a processor
    listing: str  # what it prints for -###, which begins with its version


def support_object(
    compiler: Compiler,
    scratch: str,
    *,
    probes: bool,
    executable: bool,
    wraps: bool,
    wraps_signals: bool = False,
) -> str | None:
    """None if it does not compile."""
    # With unwind tables, or a hang or an overflow that stops inside a probe would have no stack.
    flags = ["-O2", "-fPIC", "-ffreestanding", "-fasynchronous-unwind-tables", "-w"]
    flags += ["-include", installation.runtime_file("linked/probe_calls.c")] if probes else []
    flags += ["-DFW_WRAPS"] if wraps else []
    flags += ["-DFW_WRAPS_SIGNALS"] if wraps_signals else []
    if executable:
        flags += [f"-DFW_COMMAND={_literal(installation.command())}"]
        flags += [f"-DFW_SYMBOLIZER={_literal(toolchain.find_symbolizer() or '')}"]
    source = installation.runtime_file("linked/compiler_hooks.c")
    command = [*compiler.command, *flags, "-c", "-x", "c", source]
    output, cached = os.path.join(scratch, "fairwing-module.o"), _cached(command, compiler.listing)
    with contextlib.suppress(OSError):
        return shutil.copyfile(cached, output)
    if jobs.run([*command, "-o", output], scratch):
        return None
    with contextlib.suppress(OSError):  # without a cache it is only slower
        os.makedirs(os.path.dirname(cached), 0o700, exist_ok=True)
        os.replace(shutil.copyfile(output, f"{cached}.{os.getpid()}"), cached)
    return output


def _cached(command: list[str], listing: str) -> str:
    versions = re.findall(r"^(?:Target: .*|.*(?:clang|gcc) version .*)", listing, re.MULTILINE)
    recipe = ascii([command, versions]).encode()
    for path in sorted(glob.glob(f"{glob.escape(installation.runtime_file(''))}*/*.[ch]")):
        with open(path, "rb") as file:
            recipe += file.read()
    return os.path.join(installation.cache_folder(), "objects", f"{source_hash(recipe).hex()}.o")


def _literal(path: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
