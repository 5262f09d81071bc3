"""What a target needs in order to start, and what to say when it does not."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from fairwing.compiler import toolchain
from fairwing.errors import EXPLAINED, NOTED, SKIPS, AllSkippedError, SetupError
from fairwing.targets.target import Target


def raise_if_explained(output: str) -> None:
    """A Python worker says why it cannot start, and trying again would change nothing."""
    for marker, error in ((EXPLAINED, SetupError), (SKIPS, AllSkippedError)):
        if marker in output:
            raise error(output.rpartition(marker)[2].strip())


def notes_in(output: str) -> list[str]:
    return [note.partition("\n")[0] for note in output.split(NOTED)[1:]]


def failure(target: Target, attempts: int, output: str) -> SetupError:
    advice = target.advice_on_start_up
    printed = (
        ""
        if target.reports_by_itself
        else f". It printed:\n{output[-2000:].strip() or '(nothing)'}"
    )
    return SetupError(
        f"{target.path} died before its first input, {attempts} times. {advice}{printed}"
    )


def preloading(environment: Mapping[str, str], extension: str) -> dict[str, str]:
    """The environment in which Python can load an extension module that was built with ASan."""
    contents = Path(extension).read_bytes()
    if needed := re.search(rb"lib(?:asan|clang_rt\.asan[\w-]*)\.so[.\d]*(?=\0)", contents):
        name = needed[0].decode()
    else:
        name = f"libclang_rt.asan-{os.uname().machine}.so"
    compiler = "gcc" if name.startswith("libasan") else toolchain.find_compiler()
    for candidate in (name, "libclang_rt.asan.so"):  # the second has its processor in its folder
        command = [compiler, f"-print-file-name={candidate}"]
        runtime = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        if runtime.startswith("/"):
            others = environment.get("LD_PRELOAD", "")
            # Objects in Python's own arenas would be hidden from the sanitizer.
            return {"LD_PRELOAD": f"{runtime} {others}".strip(), "PYTHONMALLOC": "malloc"}
    raise SetupError(
        f"{extension} was built with a sanitizer, and {compiler} has no {name} for it. Name the "
        f"compiler that built it in FAIRWING_CC, or install one: {toolchain.INSTALL_COMMAND}"
    )
