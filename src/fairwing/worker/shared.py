"""The memory shared with a worker: requests go in, and outcomes come out."""

import mmap
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.abilities import switched_off
from fairwing.abi.protocol import FIRST_SITE_SLOT, MAX_INPUT_BYTES, C, ffi
from fairwing.credentials import Secrets
from fairwing.descriptors import memory_file, move_high
from fairwing.errors import SetupError
from fairwing.model.batches import (
    CheckBatch,
    DryRunBatch,
    EditBatch,
    HavocBatch,
    Outcome,
    Request,
    RunBatch,
)
from fairwing.model.checksums import Checksum
from fairwing.model.features import Goal, Guide, SiteKinds, Trace
from fairwing.model.observations import SITE_ROW, Observation
from fairwing.model.program import Module, ModuleKind
from fairwing.worker.tuning import FORKS_BEFORE_REWINDING, TUNING

_MAX_STEPS: int = C.FW_MAX_STEPS
_BLANK_REQUEST = bytes(ffi.sizeof("struct fw_request"))
_BLANK_PROGRESS = bytes(ffi.sizeof("struct fw_progress"))
_LOGGED = Struct("4I2Q")
_MISMATCH = Struct(f"2B?{C.FW_MAX_SIDE_BYTES}s{C.FW_MAX_SIDE_BYTES}s")
# The top of the bucket that each count is in, as in runtime/coverage/edges.c.
_TOPS = np.array([1, 2, 3, 7, 15, 31, 127, 255], np.uint8)
_LIMITS = _TOPS[np.searchsorted(_TOPS, np.arange(256))]


def view(array: Any, dtype: type) -> NDArray[Any]:
    buffer: Any = ffi.buffer(array)
    return np.frombuffer(buffer, dtype)


def hit_in(counters: NDArray[Any]) -> NDArray[np.intp]:
    """From a copy, since NumPy raises if a running target changes them meanwhile."""
    return np.flatnonzero(counters != 0)


class Semaphore:
    def __init__(self, memory: Any) -> None:
        self._memory = memory
        self._deadline = ffi.new("struct timespec *")
        self.reset()

    def reset(self) -> None:
        """Only while no process waits on it."""
        C.sem_init(self._memory, 1, 0)

    def post(self) -> None:
        C.sem_post(self._memory)

    def wait(self, seconds: float) -> bool:
        """False if the time ran out or a signal came."""
        deadline: Any = self._deadline
        deadline.seconds, deadline.nanoseconds = divmod(time.time_ns() + int(seconds * 1e9), 10**9)
        return bool(C.sem_timedwait(self._memory, deadline) == 0)


class Pieces:
    """A list of byte strings that mutations copy from."""

    def __init__(self, struct: Any, secrets: Secrets) -> None:
        self._struct, self._reveal = struct, secrets.reveal
        self._bytes_used = 0

    def __len__(self) -> int:
        return int(self._struct.count)

    def extend(self, pieces: Iterable[bytes]) -> None:
        """Pieces past the capacity are left out."""
        struct = self._struct
        for piece in map(self._reveal, pieces):
            count, end = struct.count, self._bytes_used + len(piece)
            if piece and count < C.FW_MAX_PIECES and end <= C.FW_MAX_PIECE_BYTES:
                ffi.memmove(struct.bytes + self._bytes_used, piece, len(piece))
                struct.offsets[count], struct.sizes[count] = self._bytes_used, len(piece)
                struct.count, self._bytes_used = count + 1, end

    def clear(self) -> None:
        self._struct.count = self._bytes_used = 0


class SharedMemory:
    """Inputs have the values of secrets in here, and their stand-ins outside."""

    def __init__(self, guide: Guide, secrets: Secrets) -> None:
        self.secrets, self._hide, self._reveal = secrets, secrets.hide, secrets.reveal
        # A memfd has no name, so nothing is left behind however the campaign ends.
        self.descriptor = move_high(memory_file(b"fairwing"))
        size = ffi.sizeof("struct fw_shared")
        try:
            os.ftruncate(self.descriptor, size)
            self._buffer = ffi.from_buffer(mmap.mmap(self.descriptor, size))
        except OSError as error:
            os.close(self.descriptor)
            raise SetupError(
                f"cannot reserve {size >> 30} GB of address space for a worker: {error.strerror}. "
                "Little of it is ever used; lift ulimit -v and ulimit -f"
            ) from None
        struct: Any = ffi.cast("struct fw_shared *", self._buffer)
        self.struct = struct
        struct.guide, struct.tuning = guide, TUNING
        if "rewinding" not in switched_off():
            struct.forks_before_rewinding = FORKS_BEFORE_REWINDING
        self.progress: Any = struct.progress
        self._request: Any = struct.request
        self._request_bytes = ffi.buffer(ffi.addressof(self._request))
        self._progress_bytes = ffi.buffer(ffi.addressof(self.progress))
        self.start_signal = Semaphore(struct.start_signal)
        self.request_signal = Semaphore(struct.request_signal)
        self.done_signal = Semaphore(struct.done_signal)
        self.donors, self.tokens = Pieces(struct.donors, secrets), Pieces(struct.tokens, secrets)
        self.hits: NDArray[np.uint64] = view(struct.hits, np.uint64)
        self._steps = view(struct.steps, np.uint32).reshape(-1, 4)
        self._kept_goal = view(struct.step_kept_goal, np.bool_)
        self._watched_slots = view(struct.watched_slots, np.uint32)
        self._watched_scores = view(struct.watched_scores, np.uint16)
        self._trace_slots = view(struct.trace_slots, np.uint32)
        self._trace_scores = view(struct.trace_scores, np.uint16)
        self._trace_bytes = ffi.buffer(struct.trace_bytes)
        self.counters: NDArray[np.uint8] = view(struct.counters, np.uint8)
        self.site_kinds: SiteKinds = view(struct.site_kinds, np.uint8)
        self._edge_limits = view(struct.edge_limits, np.uint8)
        self._live, self._best = view(struct.live, np.uint16), view(struct.best, np.uint16)

    def close(self) -> None:
        os.close(self.descriptor)

    def modules(self) -> list[Module]:
        return [
            Module(
                Path(os.fsdecode(ffi.string(row.path))),
                *(getattr(row, name) for name in Module._fields[1:-1]),
                ModuleKind(self.struct.module_kinds[number]),  # type: ignore[call-arg]
            )
            for number, row in enumerate(self.struct.modules[0 : self.struct.module_count])
        ]

    def python_table(self, start: int) -> bytes:
        """What workers have recorded of Python code, from this byte on."""
        return self._hide(
            ffi.buffer(self.struct.python_table, self.struct.python_table_bytes)[start:]
        )

    def busy_library(self) -> str:
        return os.fsdecode(ffi.string(self.struct.busy_library))

    def revision(self) -> int:
        """Rises whenever the modules change."""
        return int(self.struct.module_count + self.struct.python_table_bytes)

    def raise_marks(self, goal: Goal) -> None:
        """To what another worker has found, so that this one does not report it again."""
        is_edge = goal.slots < FIRST_SITE_SLOT
        limits = _LIMITS[goal.scores[is_edge]] if self.struct.guide & Guide.COUNTS else 255
        np.maximum.at(self._edge_limits, goal.slots[is_edge], limits)
        slots = goal.slots[~is_edge]
        self._live[slots] = self._best[slots] = np.maximum(self._best[slots], goal.scores[~is_edge])

    def lower_marks(self, goal: Goal) -> None:
        """To what the corpus has, after an input that raised them has been thrown out."""
        is_edge = goal.slots < FIRST_SITE_SLOT
        edges, slots = goal.slots[is_edge], goal.slots[~is_edge]
        self._edge_limits[edges] = np.minimum(self._edge_limits[edges], goal.scores[is_edge])
        best = self._best[slots]
        lowered = np.where(best == C.FW_RETIRED, best, np.minimum(best, goal.scores[~is_edge]))
        self._live[slots] = self._best[slots] = lowered

    def set_checksums(self, checksums: Sequence[Checksum]) -> None:
        """The list only ever grows."""
        if (count := len(checksums)) != self.struct.checksum_count:
            self.struct.checksums[0:count], self.struct.checksum_count = checksums, count

    def mute(self, tables: Mapping[int, int]) -> None:
        """From each one's first slot to past its last."""
        if count := len(tables):
            self.struct.muted[0:count], self.struct.muted_count = list(tables.items()), count

    def write(self, batch: Request, max_executions: int, leak_checks: int) -> None:
        struct = self.struct
        request = self._request
        self._request_bytes[:], self._progress_bytes[:] = _BLANK_REQUEST, _BLANK_PROGRESS
        request.max_executions, request.leak_checks = max_executions, leak_checks
        request.observe_only = batch.observe_only
        request.seeks_breadth = isinstance(batch, RunBatch | HavocBatch) and batch.seeks_breadth
        struct.parent_lengths.count = 0
        if isinstance(batch, RunBatch | DryRunBatch):
            self._write_inputs(request, batch)
            return
        if isinstance(batch, CheckBatch):
            self._write_checks(request, batch)
            return
        request.parent_size, request.rests_stale_sites = len(batch.parent), batch.rests_stale_sites
        ffi.memmove(struct.parent, self._reveal(batch.parent), len(batch.parent))
        if batch.lengths:
            ffi.memmove(struct.parent_lengths.items, batch.lengths, len(batch.lengths))
            struct.parent_lengths.count = len(batch.lengths) // ffi.sizeof("struct fw_length")
        if goal := batch.goal:
            self._watch(request, goal)
            request.watch_any = goal.any_one
            request.slope = C.FW_SLOPE_UNCHANGED * goal.is_unchanged
        if isinstance(batch, EditBatch):
            request.kind = C.FW_REQUEST_EDITS
            count = request.step_count = min(len(batch.steps), _MAX_STEPS)
            self._steps[:count] = batch.steps[:count]
            self._kept_goal[:count] = False
        else:
            self._write_havoc(request, batch)

    def _watch(self, request: Any, goal: Goal) -> None:
        count = request.watched_count = len(goal.slots)
        self._watched_slots[:count], self._watched_scores[:count] = goal.slots, goal.scores

    def _write_checks(self, request: Any, batch: CheckBatch) -> None:
        request.kind = C.FW_REQUEST_RESULTS if batch.injections else C.FW_REQUEST_CHECK
        request.step_count = len(batch.steps)
        ffi.memmove(self.struct.parent, batch.packed, len(batch.packed))
        self._steps[: len(batch.steps)] = batch.steps
        self.struct.oracles.injections[0 : len(batch.injections)] = batch.injections
        if batch.watched:
            self._watch(request, batch.watched)

    def _write_inputs(self, request: Any, batch: RunBatch | DryRunBatch) -> None:
        if isinstance(batch, DryRunBatch):
            request.kind = batch.kind
        else:
            request.kind = C.FW_REQUEST_RUN
            request.report_all, request.mends = batch.report_all, batch.mends
            request.logs_values = batch.logs_values
        offset = 0
        for index, data in enumerate(batch.inputs[:_MAX_STEPS]):
            if offset + len(data) > MAX_INPUT_BYTES:
                break
            ffi.memmove(self.struct.parent + offset, self._reveal(data), len(data))
            step = self.struct.steps[index]
            step.position, step.size = offset, len(data)
            offset += len(data)
            request.step_count = index + 1

    def _write_havoc(self, request: Any, batch: HavocBatch) -> None:
        request.kind = C.FW_REQUEST_HAVOC
        request.random_seed = batch.random_seed
        request.growth_limit, request.length_limit = batch.growth_limit, batch.length_limit
        request.operand_tries, request.slope = batch.operand_tries, batch.slope
        ffi.memmove(request.mutation_choices, batch.mutation_choices, C.FW_CHOICES)
        ffi.memmove(request.depth_choices, batch.depth_choices, C.FW_CHOICES)
        request.hot_share, request.hot_count = batch.hot_share, len(batch.hot)
        request.hot[0 : len(batch.hot)] = batch.hot
        if batch.mask is not None:
            request.masked = 1
            ffi.memmove(self.struct.mask, batch.mask.data, len(batch.mask))

    def limit_executions(self, count: int) -> None:
        """Of the batch under way."""
        self._request.max_executions = min(count, self._request.max_executions)

    def traces(self) -> list[Trace]:
        traces = []
        for number, trace in enumerate(self.struct.traces[0 : self.progress.trace_count]):
            features = slice(trace.first_feature, trace.first_feature + trace.feature_count)
            traces.append(
                Trace(
                    self._hide(self._trace_bytes[trace.first_byte : trace.first_byte + trace.size]),
                    self._trace_slots[features],
                    self._trace_scores[features],
                    trace.edge_count,
                    trace.edge_set,
                    trace.step,
                    trace.mutation,
                    trace.position,
                    self.struct.trace_seconds[number],
                )
            )
        return traces

    def add_dry_runs(self, outcome: Outcome) -> None:
        """For a DryRunBatch."""
        outcome.dry_runs, outcome.traces = [trace.copied() for trace in outcome.traces], []
        log = self.struct.comparison_log
        if count := min(log.count, C.FW_MAX_LOGGED_COMPARISONS):
            outcome.comparison_log = list(_LOGGED.iter_unpack(ffi.buffer(log.rows[0:count])))
        if count and self._request.kind == C.FW_REQUEST_EQUALITIES:
            outcome.mismatches = list(_MISMATCH.iter_unpack(ffi.buffer(log.mismatches[0:count])))

    def observation(self, outcome: Outcome, modules: Sequence[Module]) -> Observation:
        """Of a batch of one input. A process that died has left its counters."""
        if outcome.traces:
            edges = outcome.traces[0].slots[: outcome.traces[0].edge_count].copy()
        else:
            end = max((each.first_edge + each.edge_count for each in modules), default=0)
            edges = hit_in(self.counters[:end]).astype(np.uint32)
        log = self.struct.observations
        rows = ffi.buffer(log.rows[0 : min(log.count, C.FW_MAX_OBSERVED_SITES)])[:]
        return Observation(self.current_input(), edges, np.frombuffer(rows, SITE_ROW))

    def add_lengths(self, outcome: Outcome) -> None:
        """For a batch whose parent had some."""
        struct = self.struct
        pairs = [(each.data, struct.trace_lengths[at]) for at, each in enumerate(outcome.traces)]
        pairs += [(outcome.parent, struct.parent_lengths)] if outcome.parent else []
        pairs += [(outcome.failure.data, struct.input_lengths)] if outcome.failure else []
        outcome.lengths = [
            (data, ffi.buffer(lengths.items[0 : min(lengths.count, C.FW_MAX_LENGTHS)])[:])
            for data, lengths in pairs
        ]

    def kept_goal(self) -> NDArray[np.bool_]:
        return self._kept_goal[: self.progress.steps_begun].copy()

    def parent(self) -> bytes:
        return self._hide(ffi.buffer(self.struct.parent, self.struct.request.parent_size)[:])

    def current_input(self) -> bytes:
        size = min(self.progress.input_size, MAX_INPUT_BYTES)
        return self._hide(ffi.buffer(self.struct.input, size)[:])
