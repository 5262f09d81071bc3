"""A Python package or module: all its public functions and classes."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Self

from fairwing import installation
from fairwing.options import TargetOptions
from fairwing.python.failures.allowing import listed
from fairwing.source.packages import is_product_module
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import must_be_alone

_IMPORT = re.compile(rb"^\s*(?:from|import) +(\w+)", re.MULTILINE)
_SOURCE_FOLDERS = (".", "src", "lib")


@dataclass(frozen=True, kw_only=True)
class PackageTarget(PythonTarget):
    home: Path  # its folder, or the file of a module

    what = "a Python package"
    PART = ":*"

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        search_path = (*options.search_path, str(Path.cwd()))
        if not paths or not (home := _home_of(paths[0], search_path)):
            return None
        installation.python_probes()
        must_be_alone(paths, cls.what)
        file = home / "__init__.py" if home.is_dir() else home
        is_by_name = not paths[0].exists() and not home.is_relative_to(Path.cwd() / "src")
        source = str(paths[0]) if is_by_name or not file.exists() else os.path.abspath(file)  # noqa: PTH100
        return cls(
            paths[0] if is_by_name else home,
            options,
            source=source,
            function=None,
            search_path=search_path,
            home=Path(os.path.abspath(home)),  # noqa: PTH100  # a link keeps its name
        )

    @property
    def name(self) -> str:
        return self.home.stem if self._is_file else self.source

    @property
    def part(self) -> str:
        return self.PART

    @property
    def files(self) -> Sequence[Path]:
        return [self.home]

    @property
    def sidecar_stem(self) -> Path:
        return self.home.with_suffix("")

    def _code(self) -> dict[str, object]:
        """Only a package's own code gets probes, or its libraries would take most of the time."""
        top = self.home if self.home.is_dir() else self.home.parent
        while (top.parent / "__init__.py").is_file() and top != top.parent:
            top = top.parent
        is_alone = self._is_file and not (top / "__init__.py").is_file()
        name = top.name if self._is_file else self.source.partition(".")[0]
        included = [*([] if is_alone else [name]), *listed(self.options.include)]
        return super()._code() | {"is_package": True, "included": included}

    def conditions(self) -> list[object]:
        return ["package"]

    def _replay_words(self) -> list[str]:
        return [*super()._replay_words()[:-1], str(self.home) if self._is_file else self.source]


def _home_of(word: Path, search_path: Sequence[str]) -> Path | None:
    if word.is_dir():
        return word if (word / "__init__.py").is_file() else None
    if word.suffix == ".py" and word.is_file():
        is_whole = word.name == "__init__.py"
        return word.absolute().parent if is_whole else None if _is_script(word) else word
    names = str(word).split(".")
    if word.exists() or not all(name.isidentifier() for name in names) or word.suffix == ".py":
        return None
    folders, home = [*search_path, *sys.path, str(Path("src").absolute())], None
    for name in names:  # finding a module in the usual way would import its package
        finders: list[Any] = [PathFinder] if home else [PathFinder, *sys.meta_path]
        specs = (at.find_spec(name, folders if at is PathFinder else None) for at in finders)
        if not (spec := next(filter(None, specs), None)):
            return None
        folders = list(spec.submodule_search_locations or ())
        home = Path(folders[0] if folders else spec.origin or "")
    return home if home and home.is_absolute() else None


def _is_script(path: Path) -> bool:
    """For Atheris. It may leave the call of that to a module beside it."""
    source = path.read_bytes()
    beside = (path.with_name(f"{name.decode()}.py") for name in _IMPORT.findall(source))
    return any(
        b"atheris" in at for at in (source, *(at.read_bytes() for at in beside if at.is_file()))
    )


def packages_in(folder: Path) -> list[str]:
    """Of a checkout, as the words that name them from there."""
    found = [at for name in _SOURCE_FOLDERS for at in _importable(folder / name)]
    is_project = any(
        (folder / name).is_file() for name in ("pyproject.toml", "setup.py", "setup.cfg")
    )
    # Beside a package, or in a project of another language, a lone module is mostly a tool.
    chosen = [at for at in found if at.is_dir()] or [
        at for at in found if is_project and not _is_script(at)
    ]
    return [str(path.relative_to(folder)) for path in chosen]


def _importable(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        is_module = path.suffix == ".py" or (path / "__init__.py").is_file()
        if is_module and is_product_module(path.name.removesuffix(".py")):
            yield path
