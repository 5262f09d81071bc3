"""What a library's objects define, and what they take from elsewhere."""

import subprocess
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing.errors import SetupError

_OF_THE_NETWORK = {"socket", "connect", "getaddrinfo", "gethostbyname", "curl_easy_init"}


class Symbols(NamedTuple):
    defined: Container[str]
    may_use_network: bool = True
    programs: Container[str] = ()  # the objects that have a `main`


def read_symbols(objects: Sequence[str]) -> Symbols:
    """Of objects, archives and shared libraries."""
    shared = [each for each in objects if ".so" in Path(each).suffixes]
    static = [each for each in objects if each not in shared]
    defined, used, programs = set[str](), set[str](), set[str]()
    for flag, paths in (("-g", static), ("-D", shared)):
        for line in run_tool("nm", "-A", "-P", flag, *paths).splitlines() if paths else ():
            file, _, rest = line.rpartition(": ")
            symbol, kind, *_ = rest.split()
            (used if kind in "Uwv" else defined).add(symbol.partition("@")[0])
            if (symbol, kind) == ("main", "T"):
                programs.add(file)
    # Without objects all its code is in headers, where no symbol shows it.
    return Symbols(defined, not objects or bool(used & _OF_THE_NETWORK), programs)


def run_tool(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise SetupError(
            f"{command[0]} is missing; install it (sudo apt-get install binutils)"
        ) from None
    if done.returncode:
        raise SetupError(f"{command[0]} fails: {done.stderr.strip()}")
    return done.stdout
