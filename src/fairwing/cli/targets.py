"""The TARGET argument and the options that go with it, which several commands share."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from fairwing.cli import terminal, values
from fairwing.compiler import build
from fairwing.errors import SetupError
from fairwing.model import Target
from fairwing.protocol import MAX_INPUT_BYTES
from fairwing.store.inputs import Inputs
from fairwing.symbols.elf import check_harness

DEFAULT_MEMORY = "2G"
_SOURCE_SUFFIXES = build.C_SUFFIXES + build.CXX_SUFFIXES

Cflags = Annotated[str, typer.Option(metavar="FLAGS", help="More flags for building sources.")]
Sanitize = Annotated[
    str, typer.Option(metavar="LIST", help="Sanitizers to build sources with, or none.")
]
Env = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Set a variable for the target. Repeatable."),
]
Timeout = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Time limit for one input.", show_default="from the target"),
]
Memory = Annotated[str, typer.Option(metavar="SIZE", help="Memory limit for the target.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def is_source(path: Path) -> bool:
    return path.suffix in _SOURCE_SUFFIXES


def split_target(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """A target is one program, or all the sources that come first. The rest are inputs."""
    if len(paths) < 2:
        raise SetupError("give the target, and then the input")
    count = 1
    buildable = _SOURCE_SUFFIXES + build.LINKED_SUFFIXES
    while is_source(paths[0]) and count < len(paths) - 1 and paths[count].suffix in buildable:
        count += 1
    return paths[:count], paths[count:]


def read_one_input(paths: list[Path]) -> bytes:
    if len(paths) > 1 or paths[0].is_dir():
        raise SetupError("this command takes one input file after the target")
    (source,) = Inputs(paths, opens_archives=False).scan()
    if source.size > MAX_INPUT_BYTES:
        raise SetupError(f"{source.name} is over the limit of 64 MiB for an input")
    return source.read()


class TargetOptions:
    """Checked when made, so that a malformed option is reported before anything is built."""

    def __init__(
        self,
        paths: list[Path],
        cflags: str,
        sanitize: str,
        env: list[str] | None,
        timeout: str | None,
        memory: str,
    ) -> None:
        for path in paths:
            if not path.is_file():
                what = "is a folder" if path.is_dir() else "does not exist"
                raise SetupError(f"the target {path} {what}; give a harness or its source files")
        self.paths = paths
        self.from_sources = any(map(is_source, paths))
        if not self.from_sources and len(paths) > 1:
            raise SetupError(
                f"{paths[1]} follows a built harness, which takes no arguments; "
                "give seeds with --seeds"
            )
        if not self.from_sources and (cflags or sanitize != build.DEFAULT_SANITIZERS):
            raise SetupError(
                f"--cflags and --sanitize are for sources, and {paths[0]} is already built; "
                "pass those flags to fairwing-cc"
            )
        self.name = paths[0].stem if self.from_sources else paths[0].name
        self._flags, self._sanitizers = values.flags(cflags), sanitize
        self._environment = values.environment(env or [])
        self._timeout = None if timeout is None else values.duration("--timeout", timeout)
        self._memory = values.size("--memory", memory, 16 << 20, 1 << 50)

    @contextlib.contextmanager
    def built(self) -> Iterator[Target]:
        """A harness built from sources lasts until the block ends."""
        with contextlib.ExitStack() as cleanup:
            path = self.paths[0]
            if self.from_sources:
                scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fairwing-"))
                path = Path(scratch, self.name)
                terminal.remark(f"building {terminal.command_line(self.paths)}")
                sources = [str(source) for source in self.paths]
                build.build_harness(sources, str(path), self._flags, self._sanitizers)
            check_harness(path)
            yield Target(path.resolve(), self._environment, self._timeout, self._memory)
