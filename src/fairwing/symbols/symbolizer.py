"""Turns code addresses into functions and lines, through llvm-symbolizer."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple


class Frame(NamedTuple):
    module: str
    offset: int
    function: str = ""  # empty: unknown, as are the rest
    file: str = ""
    line: int = 0
    function_line: int = 0  # where the function starts


class Symbolizer:
    def __init__(self, program: str | None) -> None:
        """With no program, frames keep only their module and offset."""
        self._program = program
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._known: dict[tuple[str, int], list[Frame]] = {}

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
                    [self._program, "--output-style=JSON", f"--obj={module}"],
                    env=os.environ | {"DEBUGINFOD_URLS": ""},  # never the network
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            process = self._processes[module]
            assert process.stdin and process.stdout
            os.write(process.stdin.fileno(), b"%#x\n" % offset)
            answer = json.loads(process.stdout.readline().decode(errors="replace"))
        except (OSError, ValueError):
            return []
        return [
            Frame(
                module,
                offset,
                symbol["FunctionName"],
                os.path.normpath(symbol["FileName"]) if symbol["FileName"] else "",
                symbol["Line"],
                symbol["StartLine"],
            )
            for symbol in answer.get("Symbol", [])
        ]

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.communicate()
        self._processes.clear()
