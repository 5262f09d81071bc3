"""fairwing replay"""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.binary import elf
from fairwing.cli import summary
from fairwing.cli.debugging import run_gdb, run_pdb
from fairwing.cli.options import paths_argument, takes_options
from fairwing.cli.replaying import Replaying, replaying
from fairwing.cli.watching import watching
from fairwing.errors import SetupError
from fairwing.model.ways import Way
from fairwing.options import TargetOptions
from fairwing.source.ownership import is_library
from fairwing.store.campaigns import campaign_in, holds_campaigns
from fairwing.store.finding_files import FindingFiles, way_of
from fairwing.store.folder import Folder
from fairwing.store.inputs import Source, input_files
from fairwing.targets.recognise import split_target
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.replayer import Replayer

_MAX_INPUTS_PER_PROCESS = 4096
_MAX_BYTES_PER_PROCESS = 256 << 20

_note_once = functools.cache(terminal.note)


@takes_options
def replay(
    options: TargetOptions,
    paths: Annotated[
        list[Path],
        paths_argument("TARGET PATH...", "The target, then files, folders or campaigns."),
    ],
    gdb: Annotated[bool, typer.Option("--gdb", help="Run the inputs in the debugger.")] = False,
    pdb: Annotated[bool, typer.Option("--pdb", help="Python: open the first failure.")] = False,
) -> None:
    """Run inputs in order, and show how any of them fail."""
    named, input_paths = split_target(paths, options)
    groups = _groups_in(input_paths, named.name)
    if not (sources := [source for group in groups for source in group]):
        listing = ", ".join(map(str, input_paths))
        raise SetupError(
            f"nothing was tested, as there are no files in {listing}; give some inputs"
        )
    with contextlib.ExitStack() as cleanup:
        with watching() as view:
            building = named.builds(view.busy, lambda _: None, only_one=True)
            target, *others = cleanup.enter_context(building)
            ways = {source.name: way_of(Path(source.name)) for source in sources}
            if not (gdb or pdb):
                opening = replaying(named, target, ways.values(), view.busy, _note_once, others)
                runners = cleanup.enter_context(opening)
        if gdb and any(way and way.fault for way in ways.values()):
            terminal.note("no fault is injected in the debugger; make that call fail by hand")
        files = [str(Path(source.name).resolve()) for source in sources if gdb or pdb]
        if gdb:
            run_gdb(target, files)
            return
        if pdb:
            raise typer.Exit(run_pdb(target, files))
        failures = _replay(runners, groups, ways)
        if not named.is_built_in_scratch and (source := _newer_source(target.path)):
            terminal.note(
                f"{summary.nearby(target.path)} is older than {summary.nearby(source)}, so this "
                "may not be what the code does now. Build it again, or give replay its sources"
            )
    terminal.result(f"{len(sources) - failures:,} ran cleanly, {failures:,} failed")
    raise typer.Exit(1 if failures else 0)


def _newer_source(build: Path) -> Path | None:
    """Of the user's files that it was made of."""
    files = {Path(at["file"]) for at in elf.source_records(build) if "file" in at}
    own = (at for at in sorted(files) if not is_library(str(at)) and at.is_file())
    return next((at for at in own if at.stat().st_mtime > build.stat().st_mtime), None)


def _groups_in(paths: list[Path], name: str) -> list[list[Source]]:
    """Each group starts in a new process, as a finding's inputs did when they failed."""
    groups = []
    for is_ours, some in itertools.groupby(paths, holds_campaigns):
        if not is_ours:
            groups.append(input_files(list(some), terminal.note))
        for path in some if is_ours else ():
            with Folder(campaign_in(path, name), writable=False) as folder:
                files = FindingFiles(folder)
                runs = (run for each in files.records.values() for run in files.input_paths(each))
                groups += map(input_files, [*runs, [folder.corpus] * folder.corpus.is_dir()])
    return groups


def _show_printed(output: str, errors: str) -> None:
    if output:
        terminal.result(output.removesuffix("\n"))
    if errors:
        terminal.remark(errors.removesuffix("\n"))


def _replay(runners: Replaying, groups: list[list[Source]], ways: dict[str, Way | None]) -> int:
    failures, shown, replayer = 0, set[str](), runners.replayer
    replayer.show_output(_show_printed)
    for source, diagnosis in (at for each in groups for at in _all_in(each, runners, ways)):
        report = diagnosis.report
        headline = f"{source.name}: {report.kind} {diagnosis.id}: {report.summary}"
        terminal.line(headline, "red")
        if diagnosis.location:
            terminal.result(f"  at {summary.place(diagnosis.location)}")
        for caller in diagnosis.callers:
            terminal.result(f"  from {summary.place(caller)}")
        for line in report.account.source.splitlines():
            terminal.result(f"  {line}")
        if diagnosis.id not in shown:
            shown.add(diagnosis.id)
            terminal.result(replayer.diagnoser.readable(report).rstrip() + "\n")
        failures += 1
    for note in dict.fromkeys(replayer.notes):
        terminal.note(note)
    return failures


def _all_in(
    sources: list[Source], runners: Replaying, ways: dict[str, Way | None]
) -> Iterator[tuple[Source, Diagnosis]]:
    """Each input counts once, for the first build or oracle that objects to it."""
    failed: set[str] = set()
    for replayer in (runners.replayer, *runners.others):
        for source, diagnosis in _failures_in(
            [at for at in sources if at.name not in failed], replayer
        ):
            failed.add(source.name)
            yield source, diagnosis
    for way, alike in itertools.groupby(sources, lambda source: ways[source.name]):
        for replayer, some in itertools.product(runners.with_oracles(way), _in_parts(list(alike))):
            passed = [source for source in some if source.name not in failed]
            for result in replayer.wrong_among([source.read() for source in passed]):
                failed.add(passed[result.position].name)
                yield passed[result.position], result.diagnosis


def _in_parts(sources: list[Source]) -> Iterator[list[Source]]:
    """Each is as much as one process gets."""
    while sources:
        sizes = itertools.accumulate(at.size for at in sources[:_MAX_INPUTS_PER_PROCESS])
        count = max(1, sum(size <= _MAX_BYTES_PER_PROCESS for size in sizes))
        yield sources[:count]
        sources = sources[count:]


def _failures_in(sources: list[Source], replayer: Replayer) -> Iterator[tuple[Source, Diagnosis]]:
    for some in _in_parts(sources):
        inputs, done = [source.read() for source in some], 0
        while done < len(inputs) and (result := replayer.replay(inputs[done:])):
            yield some[done + result.position], result.diagnosis
            done += result.position + 1
