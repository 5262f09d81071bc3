"""The archivers that CMake looks for. Fairwing's objects are native, so the system's will do."""

import os
import sys


def _become(program: str) -> None:
    try:
        os.execvp(program, [program, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"cannot run {program}: {error.strerror}. Install binutils")


def ar() -> None:
    _become("ar")


def ranlib() -> None:
    _become("ranlib")
