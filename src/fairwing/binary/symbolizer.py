"""Turns code addresses into functions and lines, through llvm-symbolizer."""

import collections
import functools
import itertools
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from fairwing.binary import elf

# Not its JSON, which cannot hold a path that is not UTF-8.
_ANSWER = re.compile(
    r"^(.*)\n  Filename: (.*)\n(?:.*\n  Function start line: (\d+)\n)?(?:  F.*\n)*  Line: (\d+)\n",
    re.MULTILINE,
)
# Of the user's own options, those that say where debug information is. Others change the answers.
_SEARCH_OPTION = re.compile(r"(?<!\S)--(?:debug-file-directory|fallback-debug-path|dwp)[= ]\S+")


class Frame(NamedTuple):
    module: str  # empty for Python code
    offset: int
    function: str = ""  # empty: unknown, as are the rest
    file: str = ""
    line: int = 0
    function_line: int = 0  # where the function starts
    is_instrumented: bool = True  # its module is


class Symbolizer:
    def __init__(self, program: str | None) -> None:
        """With no program, frames keep only their module and offset."""
        self._program = program
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._known: dict[tuple[str, int], list[Frame]] = {}
        self._moved = functools.cache(_moved_files)

    def frames(self, module: str, offset: int) -> list[Frame]:
        """Innermost first: inlining puts several frames at one address."""
        if (module, offset) not in self._known:
            self._known[module, offset] = self._ask(module, offset) or [Frame(module, offset)]
        return self._known[module, offset]

    def _ask(self, module: str, offset: int) -> list[Frame]:
        try:
            if not self._program or not Path(module).is_file():
                return []
            if module not in self._processes:
                self._processes[module] = subprocess.Popen(
                    [self._program, "--verbose", f"--obj={module}"],
                    env=_environment(),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            process = self._processes[module]
            assert process.stdin and process.stdout
            os.write(process.stdin.fileno(), b"%#x\n" % offset)
            answer = b"".join(itertools.takewhile(lambda line: line != b"\n", process.stdout))
        except OSError:
            return []
        return [
            Frame(
                module,
                offset,
                "" if function == "??" else function,
                "" if file == "??" else self._true_path(module, os.path.normpath(file)),
                int(line),
                int(function_line or 0),
            )
            for function, file, function_line, line in _ANSWER.findall(os.fsdecode(answer))
        ]

    def _true_path(self, module: str, file: str) -> str:
        return file if Path(file).exists() else self._moved(module).get(file, file)

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.communicate()
        self._processes.clear()


def _environment() -> dict[str, str]:
    options = " ".join(_SEARCH_OPTION.findall(os.environ.get("LLVM_SYMBOLIZER_OPTS", "")))
    return os.environ | {"LLVM_SYMBOLIZER_OPTS": options, "DEBUGINFOD_URLS": ""}  # no network


def _moved_files(module: str) -> dict[str, str]:
    """Without a name that stands for several files."""
    pairs = {
        (*at,) for record in elf.source_records(Path(module)) for at in record.get("moved", ())
    }
    counts = collections.Counter(named for named, _ in pairs)
    return {named: path for named, path in pairs if counts[named] == 1}
