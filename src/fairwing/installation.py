"""Where the built runtime is, and whether this machine can use it."""

import os
import sys

import fairwing

SUPPORTED_MACHINES = ("x86_64", "aarch64")


def runtime_file(name: str) -> str:
    # An editable install keeps built files in another folder than the sources.
    for folder in fairwing.__path__:
        path = os.path.join(folder, "_runtime", name)
        if os.path.exists(path):
            return path
    raise FileNotFoundError(f"this installation of Fairwing lacks {name}; install it again")


def platform_problem() -> str | None:
    if sys.platform == "linux" and os.uname().machine in SUPPORTED_MACHINES:
        return None
    return "Fairwing runs on Linux, on x86-64 and AArch64. Use a Linux container on this machine."
