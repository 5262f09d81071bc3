"""A Python function, or a script that was written for Atheris."""

import dataclasses
import json
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairwing import installation
from fairwing.errors import SetupError
from fairwing.model.moves import Moves
from fairwing.options import TargetOptions
from fairwing.python.failures.allowing import listed
from fairwing.targets.target import Target, must_be_alone, must_be_file

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
PATTERN = re.compile(rf"(.+\.py)(?::({_NAME}))?|({_NAME}):({_NAME})", re.DOTALL)
HASH_SEED = "PYTHONHASHSEED"


def added_search_path() -> tuple[str, ...]:
    """What this process imports from, and a fresh interpreter would not."""
    paths = dict.fromkeys(str(Path(each).absolute()) for each in sys.path)
    own = tuple(f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix))
    return tuple(path for path in paths if not path.startswith(own) and path != str(Path.cwd()))


@dataclass(frozen=True, kw_only=True)
class PythonTarget(Target):
    source: str  # the absolute path of a file, or the name of a module
    function: str | None  # None: a script that calls atheris.Fuzz
    search_path: tuple[str, ...] = ()  # ahead of the interpreter's own
    # For the other side of a comparison: where its code is, or another source and function to call.
    moves: Moves = ()
    instead: tuple[str, ...] = ()

    what = "Python code"
    slowness = 20  # a small function takes 5 microseconds, and a small harness in C 0.25
    advice_on_start_up = "Check what it does when it is imported"
    why_not_instrumented = "--include and --exclude leave none of its code. Widen them"

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        if not (paths and (match := PATTERN.fullmatch(str(paths[0])))):
            return None
        installation.python_probes()
        path = Path(match[1] or match[3])
        if match[1]:
            must_be_file(path)
        must_be_alone(paths, cls.what)
        return cls(
            path,
            options,
            source=str(path.absolute() if match[1] else path),
            function=match[2] or match[4],
            search_path=(*options.search_path, str(Path.cwd())),
        )

    def refuse_misplaced_options(self) -> None:
        super().refuse_misplaced_options()
        if self.options.lossy and not self.options.inverse:
            raise SetupError("--lossy loosens the check that --inverse makes; give that too")
        if self.options.inverse and not self._takes_inverse:
            raise SetupError("--inverse undoes one function. Name that as FILE.py:FUNCTION")

    @property
    def _takes_inverse(self) -> bool:
        return bool(self.function)

    @property
    def _is_file(self) -> bool:
        return Path(self.source).is_absolute()

    @property
    def name(self) -> str:
        module = self.path.stem if self._is_file else self.source
        return f"{module}.{self.function}" if self.function else module

    @property
    def part(self) -> str:
        return f":{self.function}" if self.function else ""

    @property
    def sidecar_stem(self) -> Path:
        return self.path.with_suffix("")

    @property
    def own_options(self) -> Collection[str]:
        return "allow", "include", "exclude", "deliberate", "inverse", "lossy"

    def moved(self, root: Path, tree: Path) -> Self:
        return dataclasses.replace(self, moves=((str(root), str(tree)),))

    def command(self, input_path: str | Path | None = None) -> list[str]:
        return self.running("serve")

    def running(self, module: str) -> list[str]:
        """The command for one of our main modules, which is told of this target."""
        # Frozen modules have no source to instrument.
        interpreter = [sys.executable, "-P", "-X", "frozen_modules=off"]
        modules = (f"fairwing.python.worker.{name}" for name in ("main", module))
        return [*interpreter, "-B", "-m", *modules, json.dumps(self._code())]

    def _code(self) -> dict[str, object]:
        return {
            "source": self.source,
            "function": self.function,
            "test": None,
            "is_package": False,
            "has_network": self.options.network or self.options.unconfined,
            "deliberate": self.options.deliberate,
            "inverse": self.options.inverse,
            "lossy": self.options.lossy,
            "search_path": self.search_path,
            "allowed": listed(self.options.allow),
            "skips": [],
            "moves": self.moves,
            "instead": self.instead,
            "included": listed(self.options.include),
            "excluded": listed(self.options.exclude),
        }

    def environment(self) -> dict[str, str]:
        # The order of a set may steer the target. Hypothesis takes seconds to make its tables.
        tables = {
            "HYPOTHESIS_STORAGE_DIRECTORY": f"{installation.python_cache_folder()}/hypothesis"
        }
        asserts = {"PYTHONOPTIMIZE": self.variables.get("PYTHONOPTIMIZE", "")}  # not inherited
        return {HASH_SEED: "0"} | super().environment() | tables | asserts

    def conditions(self) -> list[object]:
        return [self.function]

    def _replay_words(self) -> list[str]:
        added = ":".join(self.options.search_path)
        words = [f"--env=PYTHONPATH={added}"] if added else []
        if HASH_SEED not in self.variables:  # or the line would take that of its shell
            words.append(f"--env={HASH_SEED}={self.environment()[HASH_SEED]}")
        return [*words, self.source + self.part]
