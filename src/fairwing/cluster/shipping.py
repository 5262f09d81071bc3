"""Which files of each kind of target travel to a node, and what the target is once it is there."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing.binary.elf import Build, build_of, library_name
from fairwing.model.program import Module, ModuleKind
from fairwing.targets.native import NativeTarget
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import Target


class Shipment(NamedTuple):
    """What another machine needs. Names are paths under a folder of its own."""

    files: dict[str, Path]
    origins: dict[str, str]  # where this machine has those files, or their folders
    entry: str | None  # which of the files is the target; None if it is installed there


def shipment_of(target: Target, modules: Sequence[Module]) -> Shipment:
    if isinstance(target, PythonTarget):
        return _of_python(Path(target.source))
    built = {module.path for module in modules if module.kind is not ModuleKind.PYTHON}
    programs = [path for path in built if build_of(path) in (Build.HARNESS, Build.PROGRAM)]
    # A wrapper script stays behind: it is full of this machine's paths.
    is_wrapper = build_of(target.path) is Build.NOT_ELF
    program = programs[0] if is_wrapper and programs else target.path.resolve()
    files = {(entry := f"bin/{target.path.name}"): program}
    for path in built - {program}:
        files[f"lib/{Path(library_name(path) or path.name).name}"] = path
    return Shipment(files, {name: str(path) for name, path in files.items()}, entry)


def received(target: Target, home: Path, entry: str | None) -> Target:
    """Its shipment has been unpacked in `home`."""
    if isinstance(target, PythonTarget):
        source = str(home / entry) if entry else target.source
        return dataclasses.replace(target, source=source, search_path=(str(home / "code"),))
    assert isinstance(target, NativeTarget)
    (there := dataclasses.replace(target, path=home / (entry or ""))).check()
    folders = [str(home / "lib"), target.users_environment.get("LD_LIBRARY_PATH")]
    return there.with_variables({"LD_LIBRARY_PATH": ":".join(filter(None, folders))})


def _of_python(source: Path) -> Shipment:
    """`source` is a file's absolute path, or the name of a module."""
    root = source.parent if source.is_absolute() else Path.cwd()
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    files = {f"code/{path.relative_to(root)}": path for path in _importable(root, False)}
    if not source.is_absolute():
        return Shipment(files, {"code": str(root)}, None)
    entry = f"code/{source.relative_to(root)}"
    return Shipment(files | {entry: source}, {"code": str(root)}, entry)


def _importable(folder: Path, is_in_package: bool) -> Iterator[Path]:
    """Modules, and whatever else is inside a package, as that may be its data."""
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir() and not path.is_symlink():
            is_package = (path / "__init__.py").is_file()
            if is_package or is_in_package:
                yield from _importable(path, True)
        elif path.is_file() and (is_in_package or path.suffix in (".py", ".so")):
            yield path
