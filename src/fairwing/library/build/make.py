"""Builds a project that has a Makefile or a configure script, and notes the compiler's commands."""

import contextlib
import filecmp
import os
import shlex
from pathlib import Path

from fairwing.compiler import toolchain
from fairwing.errors import SetupError
from fairwing.library.build import layout
from fairwing.library.build.project import Project, kept_flags
from fairwing.library.build.workshop import Workshop
from fairwing.library.reading.headers import HEADER_SUFFIXES

FILES = ("configure", "Makefile", "GNUmakefile", "makefile")
# One file for each command, since they run side by side. No one will use the objects.
_RECORDER = """\
#!/bin/sh
printf '%s\\0' "$PWD" "$@" >"$(mktemp {folder}/XXXXXXXX)" 2>/dev/null
exec {compiler} "$@" -O0 -g0 -w
"""


def configure(shop: Workshop) -> Project:
    commands, installed = shop.build / "commands", shop.build / "installed"
    with shop.opened() as is_new:
        if is_new:
            _build(shop, commands, installed)
        units, link_flags = [], dict[str, int]()
        for path in sorted(commands.iterdir()):
            folder, *words = os.fsdecode(path.read_bytes()).split("\0")[:-1]
            sources = (Path(folder, each) for each in words if layout.is_source(Path(each)))
            flags = kept_flags(words, Path(folder))
            units += [
                shop.unit(each, flags) for each in sources if each.is_file() and "-c" in words
            ]
            is_library = "-shared" in words
            link_flags |= {each: 0 for each in words if each.startswith("-l") and is_library}
        project = layout.sorted_out(sorted(units), shop.root, shop.files, shop.copy)
        headers = [*filter(None, (_source_of(each, shop) for each in sorted(installed.rglob("*"))))]
        own = {f"-l{each.name[3:].partition('.')[0]}" for each in shop.copy.rglob("lib*.[as]*")}
        return project._replace(
            headers=headers or project.headers,
            link_flags=(*(at for at in link_flags if at not in own),),
        )


def _build(shop: Workshop, commands: Path, installed: Path) -> None:
    compilers = {}
    for variable, name in (("CC", "cc"), ("CXX", "c++")):
        real = shlex.quote(toolchain.find_compiler(cxx=variable == "CXX"))
        (path := shop.build / name).write_text(
            _RECORDER.format(folder=shlex.quote(str(commands)), compiler=real)
        )
        path.chmod(0o755)
        compilers[variable] = str(path)
    words = [f"{variable}={path}" for variable, path in compilers.items()]
    if (shop.top / "configure").exists():
        shop.run("sh", "./configure", folder=shop.top, **compilers)
        words = []
    commands.mkdir()  # only now, so that the script's own trials are not noted
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    try:
        shop.run("make", "-k", jobs, *words, folder=shop.top)
    except SetupError:
        if not any(commands.iterdir()):
            raise
    with contextlib.suppress(SetupError):
        shop.run("make", "-k", "install", f"DESTDIR={installed}", *words, folder=shop.top)


def _source_of(installed: Path, shop: Workshop) -> Path | None:
    if not installed.name.endswith(HEADER_SUFFIXES) or not installed.is_file():
        return None
    namesakes = (each for each in shop.copy.rglob("*") if each.name == installed.name)
    same = (each for each in namesakes if filecmp.cmp(each, installed, shallow=False))
    return next(map(shop.original, same), None)
