"""The files that a node needs in order to run the target, since no disk is shared."""

import dataclasses
import os
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.model.program import Module, ModuleKind
from fairwing.model.target import Target
from fairwing.symbols.elf import Build, build_of, check_target, library_name

MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class Bundle:
    target: Target  # with the driver's paths
    files: dict[str, bytes]  # by their path on a node, under its own folder
    origins: dict[str, str]  # where the driver has those files, or their folders
    entry: str | None  # which of the files is the target; None for an installed Python module
    machine: str
    libraries: dict[str, str]  # where the driver's Python keeps its modules

    def unpack(self, home: Path) -> Target:
        if self.machine != os.uname().machine and not self.target.python:
            raise SetupError(
                f"the target was built for {self.machine}, and it has {os.uname().machine}"
            )
        for name, data in self.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(data)
            (home / name).chmod(0o700)
        target, path = self.target, home / (self.entry or "")
        if code := target.python:
            source = str(path) if self.entry else code.source
            code = dataclasses.replace(code, source=source, search_path=(str(home / "code"),))
            return dataclasses.replace(target, python=code)
        check_target(path, target.is_program)
        others = {**os.environ, **target.environment}.get("LD_LIBRARY_PATH")
        libraries = {"LD_LIBRARY_PATH": ":".join(filter(None, [str(home / "lib"), others]))}
        return dataclasses.replace(
            target, path=path, environment={**target.environment, **libraries}
        )

    def localised(self, report: str, home: Path) -> str:
        """With the driver's paths in place of a node's, so that the driver can read the stack."""
        for name in sorted(self.origins, key=len, reverse=True):
            report = report.replace(str(home / name), self.origins[name])
        for name, path in self.libraries.items() if self.target.python else ():
            report = report.replace(f'"{sysconfig.get_path(name)}/', f'"{path}/')
        return report


def pack(target: Target, modules: Sequence[Module]) -> Bundle:
    paths, origins, entry = (
        _python_files(target) if target.python else _native_files(target, modules)
    )
    if sum(path.stat().st_size for path in paths.values()) > MAX_BYTES:
        raise SetupError(
            f"the files of {target.path} are over the limit of 1 GiB for a cluster. Strip them, or "
            "for Python move the target to a smaller folder"
        )
    files = {name: path.read_bytes() for name, path in paths.items()}
    libraries = {name: sysconfig.get_path(name) for name in ("purelib", "stdlib")}
    return Bundle(target, files, origins, entry, os.uname().machine, libraries)


Files = tuple[dict[str, Path], dict[str, str], str | None]


def _native_files(target: Target, modules: Sequence[Module]) -> Files:
    built = {module.path for module in modules if module.kind is not ModuleKind.PYTHON}
    programs = [path for path in built if build_of(path) in (Build.HARNESS, Build.PROGRAM)]
    # A wrapper script stays behind: it is full of this machine's paths.
    is_wrapper = build_of(target.path) is Build.NOT_ELF
    program = programs[0] if is_wrapper and programs else target.path.resolve()
    paths = {(entry := f"bin/{target.path.name}"): program}
    for path in built - {program}:
        paths[f"lib/{Path(library_name(path) or path.name).name}"] = path
    return paths, {name: str(path) for name, path in paths.items()}, entry


def _python_files(target: Target) -> Files:
    assert target.python
    source = Path(target.python.source)
    root = source.parent if source.is_absolute() else Path.cwd()
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    paths = {f"code/{path.relative_to(root)}": path for path in _importable(root, False)}
    if not source.is_absolute():
        return paths, {"code": str(root)}, None
    entry = f"code/{source.relative_to(root)}"
    return paths | {entry: source}, {"code": str(root)}, entry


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
