"""A run with libFuzzer's habits: its corpus folder, and a stop at the first crash."""

import contextlib
import dataclasses
import math
import os
import random
import signal
from collections.abc import Sequence
from pathlib import Path

from fairwing import terminal
from fairwing.abi.protocol import C
from fairwing.engine.budget import Budget
from fairwing.engine.engine import Engine, started
from fairwing.engine.plan import Plan
from fairwing.libfuzzer import artifacts
from fairwing.libfuzzer.artifacts import say
from fairwing.libfuzzer.flags import Flags
from fairwing.libfuzzer.log import Log
from fairwing.model.batches import Failure, Job, RunBatch
from fairwing.options.values import MOST_JOBS, MOST_LENGTH
from fairwing.store.corpus_files import CorpusFiles
from fairwing.store.dictionary import read_dictionary
from fairwing.store.folder import write_whole
from fairwing.store.inputs import Inputs, Source
from fairwing.targets.target import Target
from fairwing.triage.triage import GROWTH_NOTE
from fairwing.worker.pool import available_cores
from fairwing.worker.worker import Abandoned, Worker

_INTERRUPTED_STATUS = 72
_LEAST_MAX_LENGTH, _MOST_MAX_LENGTH = 4096, 1 << 20  # where -max_len does not say
_LEAK_CHECKS = 1000  # then they stop, as a late one would blame the wrong input
_SAVE_SECONDS = 0.5
_IGNORING_FLAGS = {"timeout": "ignore_timeouts", "oom": "ignore_ooms"}


def _seed_files(listed: str) -> list[Path]:
    if listed.startswith("@"):
        listed = os.fsdecode(Path(listed[1:]).read_bytes())
    return [Path(name.strip()) for name in listed.split(",") if name.strip()]


def _job_count(flags: Flags) -> int:
    jobs = flags["workers"] or min(flags["jobs"], available_cores() // 2)
    return min(max(1, flags["fork"], jobs if flags["jobs"] else 0), MOST_JOBS)


def cut(source: Source, length: int) -> Source:
    if source.size <= length or source.size > MOST_LENGTH:
        return source
    return Source(source.name, length, lambda: source.read()[:length])


class Fuzzing:
    _engine: Engine
    _log: Log

    def __init__(self, target: Target, flags: Flags) -> None:
        self._flags = flags
        self._own = Inputs(flags.paths[:1])
        self._stored = self._own.scan()
        listed = _seed_files(flags.texts["seed_inputs"])
        self._seeds = Inputs([*flags.paths[1:], *listed], False, terminal.note).scan()
        self._files = CorpusFiles(flags.paths[0], self._write) if flags.paths else None
        self._status: int | None = None  # once it is decided
        self._noted: set[str] = set()
        self._next_save = self._next_reload = self._slowest = 0.0
        self._plan = self._make_plan(target)

    def _make_plan(self, target: Target) -> Plan:
        options, tokens = self._flags.options, []
        for path in options.dict:
            tokens = read_dictionary(path, self.note)
            say(f"Dictionary: {len(tokens)} entries")
        jobs = _job_count(self._flags)
        repeatable = options.seed is not None and options.runs is not None and jobs == 1
        options = dataclasses.replace(options, seed=options.seed or random.getrandbits(32))
        say(f"INFO: Seed: {options.seed}")
        if "max_len" not in options.given:
            largest = max((each.size for each in self._stored + self._seeds), default=0)
            length = min(max(largest, _LEAST_MAX_LENGTH), _MOST_MAX_LENGTH)
            options = dataclasses.replace(options, max_len=length)
        return Plan(
            target,
            options,
            # A hang at the end still meets -timeout.
            Budget(options.time or math.inf, grace_seconds=math.inf),
            tokens=tokens,
            repeatable=repeatable,
            jobs=jobs,
            leak_checks=_LEAK_CHECKS if self._flags["detect_leaks"] else 0,
            renews_leak_checks=False,
            wants_memory_stack=False,  # until one input is known to be the cause
            retires_workers=lambda: not (self._status or self._plan.budget.interrupted),
        )

    def run(self) -> int:
        budget = self._plan.budget
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, lambda *_: self._end(0))
        with (
            budget.catching_signals(),
            contextlib.suppress(Abandoned),
            started(self._plan, self) as engine,
        ):
            self._engine, self._log = engine, Log(engine, self._flags)
            engine.on_entry(self._log.count_unit)
            budget.begin()
            try:
                engine.run(self._load())
                if not self.is_over():
                    engine.fuzz()
            finally:
                self._save()
            self._finish()
        if self._status is None and budget.interrupted:
            say(f"=={os.getpid()}== libFuzzer: run interrupted; exiting")
            return _INTERRUPTED_STATUS
        return self._status or 0

    def _load(self) -> Job[None]:
        engine, flags, length = self._engine, self._flags, self._plan.options.max_len
        if self._files:  # these two are run, but are no finds
            self._files.note_present(b"")
            self._files.note_present(b"\n")
        yield from engine.first_call()
        edges, count = engine.program.edge_count, len(engine.program.modules)
        say(f"INFO: Loaded {count} modules   ({edges} inline 8-bit counters): {edges} [Fairwing]")
        say(f"INFO: Loaded {count} PC tables ({edges} PCs): {edges} [Fairwing]")
        if flags["max_len"] <= 0:
            say(
                "INFO: -max_len is not provided; libFuzzer will not generate inputs larger than "
                f"{length} bytes"
            )
        if flags["fork"]:
            say(f"INFO: -fork={flags['fork']}: fuzzing in separate process(s)")
        sources = [cut(each, length) for each in self._stored + self._seeds if each.size]
        if sizes := [each.size for each in sources]:
            say(
                f"INFO: seed corpus: files: {len(sizes)} min: {min(sizes)}b max: {max(sizes)}b "
                f"total: {sum(sizes)}b rss: {self._log.peak_mb()}Mb"
            )
            yield from self._measure(sources)
        else:
            say("INFO: A corpus is not provided, starting from an empty corpus")
            yield RunBatch([b"\n"])
        if self._status is None:
            self._log.loaded()
        if flags["runs"] >= 0:  # every seed is run, however few runs were asked for
            engine.budget.executions = max(flags["runs"], engine.budget.executions_used)

    def _measure(self, sources: Sequence[Source]) -> Job[None]:
        """Seeds are not copied into the corpus folder."""
        return self._engine.measure(
            sources, self._files.note_present if self._files else lambda data: None
        )

    def _write(self, path: str, data: bytes) -> None:
        write_whole(path, data, f"{self._flags.paths[0]}/.partial-{os.getpid()}")

    def _end(self, status: int) -> None:
        self._status = status if self._status is None else self._status
        self._plan.budget.grace_seconds = 1

    def is_over(self) -> bool:
        return self._status is not None or self._plan.budget.is_spent()

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            say(f"INFO: {text}")

    def failed(self, failure: Failure) -> None:
        if failure.wait_status == signal.SIGPIPE and terminal.has_lost_reader():
            self._end(128 + signal.SIGPIPE)  # the target shares our output
            return
        if failure.ending == C.FW_END_MEMORY:
            if not (alone := self._alone(failure)):
                self.note(GROWTH_NOTE)
                return
            failure = alone
        kind, status = artifacts.kind_of(failure), artifacts.report(self._flags, failure)
        self._log.failures[kind] += 1
        if not (self._flags["fork"] and self._flags[_IGNORING_FLAGS.get(kind, "ignore_crashes")]):
            self._end(status)

    def _alone(self, failure: Failure) -> Failure | None:
        """Whether this input passes the memory limit in a process of its own."""
        with Worker(self._plan.target, forks=False) as worker:
            again = worker.run(RunBatch([failure.data])).failure
            return again or (failure if worker.peaked_over_memory() else None)

    def attend(self) -> None:
        engine, flags = self._engine, self._flags
        if engine.budget.elapsed < self._next_save:
            return
        self._next_save = engine.budget.elapsed + _SAVE_SECONDS
        self._save()
        with contextlib.suppress(OSError):
            if flags.texts["stop_file"] and Path(flags.texts["stop_file"]).stat().st_size:
                self._end(0)
        self._note_oddities()
        if self._log.is_loaded and flags["reload"] and self._files and self._own.have_changed():
            self._reload(self._files)

    def _note_oddities(self) -> None:
        run = self._engine.results.snapshot()
        self._note_confinement()
        if run.has_grown:
            self.note(GROWTH_NOTE)
        self._note_slow(*run.slowest)

    def _note_confinement(self) -> None:
        for note in self._engine.results.take_notes().values():
            self.note(note)

    def _note_slow(self, seconds: float, data: bytes) -> None:
        if seconds > 1.1 * self._slowest:
            self._slowest = seconds
            if 0 < self._flags["report_slow_units"] <= seconds:
                say(f"Slowest unit: {seconds:.0f} s:")
                artifacts.save(self._flags, "slow-unit", data)

    def _reload(self, files: CorpusFiles) -> None:
        elapsed = self._engine.budget.elapsed
        if elapsed < self._next_reload or self._plan.repeatable:
            return
        length = self._plan.options.max_len
        found = [each for each in self._own.scan() if not files.has(Path(each.name).name)]
        self._next_reload = elapsed + 50 * (self._engine.budget.elapsed - elapsed)
        if found:
            job = self._measure([cut(each, length) for each in found])
            self._engine.submit("seeds", job)

    def _save(self) -> None:
        changes = self._engine.results.take_changes()
        if self._files:
            self._files.apply(changes, others_write=True)
        self._log.news()

    def _finish(self) -> None:
        self._log.peak_mb()  # while the worker is still there to be asked
        if not self._status and not self._plan.budget.interrupted:
            self._note_oddities()
            self._log.done()
            self._status = self._engine.retire()
        self._note_confinement()
        if self._flags["print_final_stats"]:
            self._log.final_stats(self._slowest)
