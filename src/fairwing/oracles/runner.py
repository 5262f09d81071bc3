"""Runs inputs on one build for an oracle, and says what came of each."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import C, ffi
from fairwing.binary.graph import Graph
from fairwing.binary.program import Program
from fairwing.binary.source_facts import SourceFacts
from fairwing.binary.symbolizer import Symbolizer
from fairwing.compiler.toolchain import find_symbolizer
from fairwing.model.batches import CheckBatch, Failure
from fairwing.model.features import Goal
from fairwing.model.ways import Injection, Piece
from fairwing.oracles.pieces import pieces_in
from fairwing.targets.target import Target
from fairwing.triage.group.diagnosis import Diagnoser
from fairwing.triage.parse.frames import Frames
from fairwing.worker.checking.samples import Packed
from fairwing.worker.limits.time_limits import TimeLimits
from fairwing.worker.shared import hit_in
from fairwing.worker.worker import Abandoned, Worker

_RESULT = np.dtype(  # `struct fw_result`
    [
        *((name, np.uint64) for name in ("hash", "path", "changes")),
        *((name, np.uint32) for name in ("outcome", "records", "blocks", "shown_bytes")),
        ("is_void", np.bool_),
    ],
    align=True,
)
_CALL = np.dtype(  # `struct fw_fallible_call`
    [("context", np.uint64), ("callers", np.uint64, C.FW_CONTEXT_FRAMES), ("name", "S16")]
)
_ZEROED = Injection(is_filled=True)  # in a build with hooks, so that its runs repeat

Rows = NDArray[Any]


class Results(NamedTuple):
    rows: Rows  # one for each step; void if it failed, or was not run
    failures: dict[int, Failure]  # by step


class Run(NamedTuple):
    """Of one input."""

    result: Any  # its row
    failure: Failure | None
    pieces: list[Piece]


class Runner(contextlib.ExitStack):
    def __init__(
        self, target: Target, limits: TimeLimits, must_abandon: Callable[[], bool], forks: bool
    ) -> None:
        super().__init__()
        self.target, self._limits, self._forks = target, limits, forks
        self._must_abandon = must_abandon
        self.watched: Goal | None = None  # edges, each with the number of a bit in `changes`
        self.checks_leaks = False
        self._program, self._graph, self._revision = Program(), Graph([]), 0
        self.callback(self._program.close)
        self.facts = SourceFacts()

    @functools.cached_property
    def _worker(self) -> Worker:
        worker = self.enter_context(Worker(self.target, forks=self._forks, limits=self._limits))
        worker.shared.struct.oracles.wants_results = 1
        worker.must_abandon = self._must_abandon
        return worker

    def start(self) -> None:
        self._worker.start()

    def restart(self) -> None:
        if "_worker" in vars(self):
            self._worker.restart()

    def packed(self, inputs: Sequence[bytes]) -> Packed:
        return Packed.of(list(map(self._worker.shared.secrets.reveal, inputs)))

    def in_parts(self, inputs: Sequence[bytes], most: int) -> Iterator[tuple[int, Packed]]:
        """Each with the position of its first input, and small enough for a batch."""
        start = 0
        while start < len(inputs):
            sizes = np.cumsum([len(data) for data in inputs[start : start + most]])
            count = max(1, int(np.searchsorted(sizes, C.FW_MAX_INPUT_BYTES)))
            yield start, self.packed(inputs[start : start + count])
            start += count

    def unpacked(self, inputs: Packed, step: int) -> bytes:
        return self._worker.shared.secrets.hide(inputs.input_at(step))

    def run_all(
        self,
        inputs: Packed,
        injections: Sequence[Injection] = (_ZEROED,),
        most_failures: int = 4,
        is_patient: bool = False,
    ) -> Results:
        """The value of each step is the position of its injection."""
        worker, limits, done = self._worker, self._limits, 0
        results = Results(np.zeros(len(inputs.steps), _RESULT), {})
        seconds = limits.confirming if is_patient else limits.search, limits.set_up
        while done < len(inputs.steps) and len(results.failures) < most_failures:
            steps = inputs.steps[done : done + C.FW_MAX_STEPS]
            worker.leak_checks = len(steps) * self.checks_leaks
            batch = CheckBatch(inputs.data, steps, seconds, False, injections, self.watched)
            outcome = worker.run(batch)
            if not (outcome.failure or worker.is_ready) and self._must_abandon():
                raise Abandoned
            count = outcome.steps_begun
            rows = np.frombuffer(self._shared("results"), _RESULT, count)
            results.rows[done : done + count] = rows
            done += count
            if outcome.failure and count:
                results.failures[done - 1] = outcome.failure
        results.rows["is_void"][[*results.failures]] = results.rows["is_void"][done:] = True
        return results

    def run(
        self,
        data: bytes,
        injection: Injection = _ZEROED,
        is_afresh: bool = True,
        is_patient: bool = False,
    ) -> Run:
        if is_afresh:
            self.restart()
        rows, failures = self.run_all(self.packed([data]), [injection], is_patient=is_patient)
        shared = self._worker.shared
        size = min(shared.struct.oracles.record_bytes, C.FW_MAX_RESULT_BYTES)
        pieces = pieces_in(self._shared("records")[:size], shared.secrets.hide_in_output)
        return Run(rows[0], failures.get(0), pieces)

    def _shared(self, field: str) -> Any:
        return ffi.buffer(getattr(self._worker.shared.struct.oracles, field))

    # Of the last run.

    def calls(self) -> Rows:
        """That could have been made to fail, if it was asked to list them."""
        count = min(self._worker.shared.struct.oracles.call_count, C.FW_MAX_FALLIBLE_CALLS)
        return np.frombuffer(self._shared("calls"), _CALL, count).copy()

    def edge_counts(self) -> dict[int, int]:
        counters = self._worker.shared.counters
        runs = (each.edge_slots for each in self.program.modules)
        slots = [slot for at in runs for slot in (hit_in(counters[at]) + at.start).tolist()]
        return dict(zip(slots, counters[slots].tolist(), strict=True))

    def printed(self) -> str:
        """On its standard error."""
        return self._worker.take_printed()[1]

    # Of the code that it has loaded so far.

    @property
    def program(self) -> Program:
        if (revision := self._worker.registry.revision()) != self._revision:
            self._revision = revision
            self._program.update(self._worker.registry)
        return self._program

    @property
    def graph(self) -> Graph:
        if (table_sets := self.program.table_sets) != self._graph.table_sets:
            self._graph = Graph(table_sets)
        return self._graph

    @functools.cached_property
    def _symbolizer(self) -> Symbolizer:
        return self.enter_context(contextlib.closing(Symbolizer(find_symbolizer())))

    @functools.cached_property
    def frames(self) -> Frames:
        return Frames(self.program, self._symbolizer)

    @functools.cached_property
    def diagnoser(self) -> Diagnoser:
        return Diagnoser(self.program, self._symbolizer, self.target.account)
