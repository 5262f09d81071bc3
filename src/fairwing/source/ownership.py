"""Tells the user's own code from what came with the system or was installed into it."""

import functools
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from fairwing.errors import SetupError

GENERATED = ".fairwing-harness"  # in the name of a file that Fairwing has written
INSTALLED = re.compile(r"/(?:site|dist)-packages(/.+)")
_STANDARD_LIBRARY = f"{Path(os.__file__).parent}/"
_LIBRARY = re.compile(
    r"^/usr/(local/)?include/|/include/c\+\+/|/lib/clang/|/lib(64)?/python3[^/]*/"
    rf"|/(site|dist)-packages/|{GENERATED}\.cc?$"
)


def is_library(path: str) -> bool:
    """A system header, or a module that came with Python or was installed into it."""
    return bool(_LIBRARY.search(path))


def is_python_library(path: str) -> bool:
    """Of a frame. Findings are named by this, so it goes by the interpreter that is running."""
    return path.startswith((_STANDARD_LIBRARY, "<")) or bool(INSTALLED.search(path))


def project_folder() -> Path:
    """The git repository that this process is in, or else its own folder."""
    here = Path.cwd()
    return next((each for each in (here, *here.parents) if (each / ".git").exists()), here)


def own_roots(given: Sequence[Path], named: Sequence[Path] = ()) -> list[str]:
    """From --own. Without it, the project and the files that the user has `named`."""
    for path in given:
        if not path.exists():
            raise SetupError(f"--own {path} does not exist; give a folder or a file of source code")
    roots = given or [project_folder(), *filter(Path.exists, named)]
    return [str(path.resolve()) for path in roots]


class Ownership:
    def __init__(self, roots: Collection[str]) -> None:
        self._roots = [(root.rstrip("/") + "/", is_library(f"{root}/")) for root in roots]
        self.distance = functools.cache(self._distance)

    def _distance(self, path: str) -> int:
        """0 for the user's own, 2 for a library, and 1 for what is neither."""
        real = os.path.realpath(path) if "\0" not in path else path
        is_installed = is_library(path) or is_library(real)
        for root, is_installed_too in self._roots:
            if f"{real}/".startswith(root) and (is_installed_too or not is_installed):
                return 0
        return 2 if is_installed else 1

    def nearest(self, paths: Iterable[str]) -> int:
        """So that something is left to show when none of them is the user's own."""
        return min(map(self.distance, paths), default=0)
