"""Compiling targets in each flavour, and reusing the builds that are still current."""

import functools
import os
import shutil
import sys
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.flavours import COMMON_FLAGS, Flavour, flavour_named
from bench.planted.bug import Bug, plant
from bench.planted.changes import BUGS
from bench.programs import ARCHIVER, require, run
from bench.removed.choice import removed_checks, without_checks
from bench.sources import SOURCE_PROGRAMS, prepare_source
from bench.targets import Target, target_named
from bench.workspace import (
    BENCH,
    DEFAULT_WORKSPACE,
    Workspace,
    is_current,
    record_key,
    write_record,
)

HARNESS = "harness"
EXTRACTED_TOKENS = "extracted.dict"


def harness_path(target: str, flavour: str, work: Workspace = DEFAULT_WORKSPACE) -> Path:
    """The target's executable in one flavour, built first if need be."""
    build(work, [target], [flavour])
    return work.build(target, flavour) / HARNESS


def build(
    work: Workspace,
    targets: list[str],
    flavours: list[str],
    *,
    rebuild: bool = False,
    relink: bool = False,
) -> None:
    """Build what is missing or stale.

    A changed compiler goes unnoticed: `rebuild` compiles everything again, and `relink` only
    the harness, which is enough when just an engine's runtime has changed.
    """
    jobs = [
        _Job(work, target_named(target), flavour_named(flavour))
        for flavour in dict.fromkeys(flavours)
        for target in targets
    ]
    needed = [name for job in jobs for name in (job.flavour.compiler, *job.target.programs)]
    require([*SOURCE_PROGRAMS, ARCHIVER, *needed])
    cores = len(os.sched_getaffinity(0))
    # Builds overlap so that a library of one big file does not leave the other cores idle.
    with ThreadPoolExecutor(cores) as compilers, ThreadPoolExecutor(cores) as builds:
        list(builds.map(lambda job: job.update(compilers, rebuild, relink), jobs))


@dataclass(frozen=True)
class _Job:
    work: Workspace
    target: Target
    flavour: Flavour

    @property
    def folder(self) -> Path:
        return self.work.build(self.target.name, self.flavour.name)

    @property
    def bugs(self) -> list[Bug]:
        planted = BUGS if self.flavour.bugs == "changes" else ()
        return [bug for bug in planted if bug.target == self.target.name]

    @functools.cached_property
    def removed(self) -> set[str]:
        return removed_checks(self.work, self.target) if self.flavour.bugs == "removed" else set()

    def update(self, compilers: Executor, rebuild: bool, relink: bool) -> None:
        prepare_source(self.work, self.target)
        library_record, link_record = self.folder / "library.json", self.folder / "link.json"
        library_key = record_key(
            self.target.configure,
            self.target.sources,
            self.target.library_flags(),
            COMMON_FLAGS,
            self.flavour.library_flags,
            self.flavour.env,
            *((bug.file, bug.function, bug.after, bug.statement()) for bug in self.bugs),
            *sorted(self.removed),
        )
        link_key = record_key(
            self.target.harness.read_text(),
            (BENCH / "replay.c").read_text() if self.flavour.name == "coverage" else "",
            self.target.libraries,
            self.flavour,
        )
        with self.work.lock(f"build-{self.target.name}-{self.flavour.name}"):
            if rebuild or not is_current(library_record, library_key):
                link_record.unlink(missing_ok=True)
                library_record.unlink(missing_ok=True)
                seconds = self._compile_library(compilers)
                write_record(library_record, {"key": library_key, "seconds": round(seconds, 1)})
                label = f"{self.target.name} for {self.flavour.name}"
                print(f"compiled {label} in {seconds:.1f} s", file=sys.stderr)
            if relink or not is_current(link_record, link_key):
                self._link()
                write_record(link_record, {"key": link_key})

    def _compile_library(self, compilers: Executor) -> float:
        """Return the seconds summed over files, which the number of cores does not affect."""
        objects = self.folder / "objects"
        shutil.rmtree(objects, ignore_errors=True)
        objects.mkdir(parents=True)
        flags = [*self.flavour.library_flags, *self.target.library_flags()]
        files = self.target.source_files(self.work.source(self.target.name))
        files = [self._with_bugs(file) for file in files]
        if self.target.arguments and self.flavour.name == "coverage":
            flags.append("-Dmain=program_main")
        seconds = sum(compilers.map(lambda file: self._compile(file, flags, objects), files))
        archive = self.folder / "library.a"
        archive.unlink(missing_ok=True)
        run([ARCHIVER, "rcs", archive, *sorted(objects.glob("*.o"))])
        if self.flavour.extracts_tokens:
            lists = [path.read_bytes().splitlines(True) for path in objects.glob("*.dict")]
            tokens = sorted({token for tokens in lists for token in tokens})
            (self.folder / EXTRACTED_TOKENS).write_bytes(b"".join(tokens))
        return seconds

    def _with_bugs(self, file: Path) -> Path:
        copy = self.folder / file.name
        if self.removed:
            copy.write_bytes(without_checks(self.work, self.target, file, self.removed))
            return copy
        bugs = [bug for bug in self.bugs if bug.file == file.name]
        if not bugs:
            return file
        copy.write_text(functools.reduce(plant, bugs, file.read_text("latin-1")), "latin-1")
        return copy

    def _compile(self, file: Path, flags: list[str], folder: Path) -> float:
        output = folder / f"{file.stem}.o"
        env = dict(self.flavour.env)
        if self.flavour.extracts_tokens:
            env["AFL_LLVM_DICT2FILE"] = str(output.with_suffix(".dict"))
        began = time.monotonic()
        run(
            [self.flavour.compiler, *COMMON_FLAGS, *flags, "-c", file, "-o", output],
            cwd=self.work.source(self.target.name),
            env=env,
        )
        return time.monotonic() - began

    def _link(self) -> None:
        source = self.work.source(self.target.name)
        inputs = ["library.a", *self.target.libraries.format(source=source).split()]
        link_flags: tuple[str, ...] = ()
        if not self.target.arguments or self.flavour.name == "coverage":
            flags = [*self.flavour.harness_flags, *self.target.flags.split()]
            words = "".join(f'"{word}",' for word in self.target.arguments.split())
            self._compile(self.target.harness, [*flags, f"-DARGUMENTS={words}"], self.folder)
            inputs, link_flags = [f"{self.target.harness.stem}.o", *inputs], self.flavour.link_flags
        run(
            [self.flavour.compiler, *link_flags, *inputs, "-o", "linking"],
            cwd=self.folder,
            env=self.flavour.env,
        )
        # A trial that is running keeps the old file.
        (self.folder / "linking").replace(self.folder / HARNESS)
