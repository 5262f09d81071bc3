"""What is fuzzed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class PythonCode:
    """What a Python worker imports and calls."""

    source: str  # the absolute path of a file, or the name of a module
    function: str | None  # None: a script that calls atheris.Fuzz
    search_path: tuple[str, ...] = ()  # ahead of the interpreter's own
    allowed: tuple[str, ...] = ()  # names of exceptions
    included: tuple[str, ...] = ()  # patterns of modules; none means all
    excluded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Target:
    """A harness, a whole program or Python code, and the conditions that it runs under."""

    path: Path  # for Python code, only what messages call it
    environment: Mapping[str, str] = field(default_factory=dict)  # on top of the inherited one
    timeout_seconds: float | None = None  # None: chosen from how fast the target is
    memory_bytes: int = 2 << 30
    arguments: tuple[str, ...] = ()
    is_program: bool = False  # the input goes to the @@ among the arguments, or to standard input
    input_suffix: str = ""  # of the file that @@ becomes
    python: PythonCode | None = None
    only_ascii: bool = False
    as_libfuzzer: bool = False  # it shares our output, and reports its own failures

    @property
    def reads_file(self) -> bool:
        return self.is_program and any("@@" in argument for argument in self.arguments)
