"""Chooses the mode that the flags ask for, and has the short ones."""

import dataclasses
import math
import os
import shutil
import sys
from pathlib import Path

from fairwing import terminal
from fairwing.engine.inspection import Merger
from fairwing.errors import SetupError
from fairwing.libfuzzer import artifacts
from fairwing.libfuzzer.artifacts import say
from fairwing.libfuzzer.confining import FIRST_FOLDER, split_options
from fairwing.libfuzzer.flags import Flags, usage
from fairwing.libfuzzer.fuzzing import Fuzzing, cut
from fairwing.model.batches import Failure
from fairwing.options import FuzzOptions
from fairwing.store.corpus_files import name_of
from fairwing.store.folder import write_whole
from fairwing.store.inputs import Inputs, Source, read_one_input
from fairwing.targets.harness import Harness, LibFuzzerHarness
from fairwing.targets.target import Target
from fairwing.triage.replayer import Replayer
from fairwing.triage.shrink import shrink

_USAGE_STATUS = 1
_JOB_LOG = "fuzz-0.log"
_MINIMIZE_SECONDS = 600


def run(words: list[str]) -> int:
    """The harness, a count, that many words that started it, and then the words for the engine."""
    path, count = Path(words[0]), int(words[1])
    confinement, started_as = split_options(words[2 : 2 + count])
    flags = Flags(split_options(words[2 + count :])[1], say, FuzzOptions.parse(confinement))
    if flags["help"]:
        terminal.remark(usage(started_as[0]))
        return 0
    options = dataclasses.replace(flags.options, timeout=flags.options.timeout or math.inf)
    folder = Path(os.environ.pop(FIRST_FOLDER, "."))
    options = dataclasses.replace(options, writable=tuple(folder / at for at in options.writable))
    target = LibFuzzerHarness(path, options, arguments=tuple(started_as[1:]), folder=folder)
    try:
        target.check()
        return _run_mode(target, flags)
    except SetupError as error:
        terminal.remark(f"ERROR: {error}")
    except OSError as error:
        say(f"ERROR: {error.filename}: {error.strerror}")
    return _USAGE_STATUS


def _run_mode(target: LibFuzzerHarness, flags: Flags) -> int:
    reduces = flags["minimize_crash"] or flags["cleanse_crash"]
    homes = [
        Path(flags.texts[name] + "x").parent for name in ("artifact_prefix", "exact_artifact_path")
    ]
    for folder in homes + ([] if reduces else flags.paths):
        if flags["create_missing_dirs"] and not folder.exists():
            folder.mkdir(parents=True)
        if not folder.is_dir():
            raise SetupError(f'The required directory "{folder}" does not exist')
    if reduces:
        quiet = Harness(
            target.path, target.options, arguments=target.arguments, folder=target.folder
        )
        return _reduce(quiet, flags)
    if flags["merge"] or flags["set_cover_merge"]:
        return _merge(target, flags)
    return _as_job(target, flags) if flags["jobs"] > 0 else Fuzzing(target, flags).run()


def _as_job(target: Target, flags: Flags) -> int:
    """All the jobs are one, with several workers."""
    with Path(_JOB_LOG).open("w+b") as log:
        saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            for descriptor in saved:
                os.dup2(log.fileno(), descriptor)
            status = Fuzzing(target, flags).run()
        finally:
            for descriptor, copy in saved.items():
                os.dup2(copy, descriptor)
        say(f"================== Job 0 exited with exit code {status} ============")
        log.seek(0)
        shutil.copyfileobj(log, sys.stderr.buffer)
    return int(bool(status))


def _merge(target: Target, flags: Flags) -> int:
    if len(flags.paths) < 2:
        say("INFO: Merge requires two or more corpus dirs")
        return 0
    home = flags.paths[0]
    kept, sources = Inputs([home]).scan(), Inputs(flags.paths[1:], note=terminal.note).scan()
    if flags["max_len"] > 0:
        kept, sources = ([cut(one, flags["max_len"]) for one in each] for each in (kept, sources))
    say(f"MERGE-OUTER: {len(kept) + len(sources)} files, {len(kept)} in the initial corpus")

    def failed(source: Source, failure: Failure) -> None:
        artifacts.report(flags, failure)

    merger = Merger(target, lambda text: say(f"INFO: {text}"), failed)
    chosen = merger.choose(kept, sources)
    for data in chosen:
        write_whole(home / name_of(data), data, str(home / f".partial-{os.getpid()}"))
    say(
        f"MERGE-OUTER: {len(chosen)} new files with {merger.new_features} new features added; "
        f"{merger.new_edges} new coverage edges"
    )
    return 0


def _reduce(target: Target, flags: Flags) -> int:
    if len(flags.paths) != 1:
        raise SetupError("-minimize_crash and -cleanse_crash should be given one input file")
    data = read_one_input(flags.paths)
    seconds = flags["max_total_time"] or _MINIMIZE_SECONDS
    say(f"CRASH_MIN: minimizing crash input: '{flags.paths[0]}' ({len(data)} bytes)")
    with Replayer(target) as replayer:
        replayer.checks_leaks = bool(flags["detect_leaks"])
        if not (result := replayer.replay([data])):
            raise SetupError(f"the input {flags.paths[0]} did not crash")
        reducer = shrink.shrink if flags["minimize_crash"] else shrink.blank
        steps = reducer(replayer, data, result.diagnosis.signature)
        best = shrink.reduced(replayer, result, steps, seconds).data
    kind = "minimized-from" if flags["minimize_crash"] else "cleansed-from"
    path = artifacts.save(flags, kind, best, name_of(data))
    say(f"CRASH_MIN: failed to minimize beyond {path} ({len(best)} bytes), exiting")
    return 0
