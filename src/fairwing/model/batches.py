"""What a worker is asked to run, and what comes of it."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import C
from fairwing.model.features import Goal, Trace
from fairwing.model.ways import Injection, Way, Wrong

Steps = NDArray[np.uint32]  # one row for each `struct fw_step`: edit, position, size, value
Mask = NDArray[np.uint8]  # `enum fw_permit` for each byte, and for the position after the last


@dataclass(slots=True)
class RunBatch:
    """Trace each of these inputs once."""

    inputs: Sequence[bytes]
    report_all: bool = False  # False: only the inputs that hold news become traces
    timeout_seconds: float | None = None  # None: the limit of the search
    patience_seconds: float = 0.0  # more time for set-up than it is known to need
    mends: bool = False  # True: checksums are mended, as they are in every other kind of batch
    seeks_breadth: bool = False  # as in a HavocBatch
    logs_values: bool = False  # True: the last input leaves an `Observation`
    observe_only: bool = False


@dataclass(slots=True)
class DryRunBatch:
    """Say something of each of these inputs, and keep none. `enum fw_request_kind` says what."""

    inputs: Sequence[bytes]
    kind: int
    is_patient: bool = False  # True: it is expected to be slow, and is stopped only as a hang
    observe_only: bool = False


@dataclass(slots=True)
class EditBatch:
    """Apply each step to the parent, and say whether the goal survived."""

    parent: bytes
    steps: Steps
    goal: Goal | None
    observe_only: bool = False  # True: the campaign stays as if these had never run
    rests_stale_sites: bool = False
    lengths: bytes = b""  # of the parent, packed; they are looked up when the batch is sent


@dataclass(slots=True)
class HavocBatch:
    """Mutate the parent at random. `struct fw_request` explains the fields."""

    parent: bytes
    executions: int  # 0, with `observe_only`: a custom mutator makes one input, which is not run
    random_seed: int
    mutation_choices: bytes
    depth_choices: bytes
    growth_limit: int
    length_limit: int
    goal: Goal | None = None
    mask: Mask | None = None
    hot: Sequence[int] = ()
    hot_share: int = 0
    operand_tries: int = 0
    slope: int = 0
    rests_stale_sites: bool = False
    seeks_breadth: bool = False
    max_seconds: float = 0.0  # in case its mutants turn out far slower than was expected
    observe_only: bool = False
    lengths: bytes = b""


Batch = RunBatch | DryRunBatch | EditBatch | HavocBatch


@dataclass(slots=True)
class CheckBatch:
    """Run each of these inputs, only to see what comes of it. No job asks for this."""

    packed: memoryview | bytes
    steps: Steps  # where each input is in `packed`
    limits: tuple[float, float]  # as `TimeLimits.for_batch` gives them
    observe_only: bool = False
    # For an oracle, which wants results. The value of each step is the position of its injection.
    injections: Sequence[Injection] = ()
    watched: Goal | None = None  # edges, each with the number of its bit in a result's `changes`


Request = Batch | CheckBatch


class Failure(NamedTuple):
    """A worker that died, was stopped, or caught an exception; or what an oracle objects to."""

    data: bytes
    limit: Literal["time", "memory"] | None  # None: it died by itself
    wait_status: int
    output: str  # the end of its standard error
    ending: int = C.FW_END_UNKNOWN
    times: int = 1  # that it happened; a cluster's node sends only some repeats
    looping_edges: Sequence[int] = ()  # that a hang was still hitting; slots of this run alone
    build: Path | None = None  # that failed; None: the first that findings are replayed on
    way: Way | None = None  # None: a usual run showed it
    wrong: Wrong | None = None  # what an oracle says of a run that did not fail by itself


@dataclass(slots=True)
class Outcome:
    executions: int
    traces: list[Trace]
    failure: Failure | None
    seconds: float  # what the batch cost, with any restart before it
    run_seconds: float  # without
    mutants: int
    mutants_on_goal: int
    steps_begun: int  # a batch may end early; a step that failed counts as begun
    kept_goal: NDArray[np.bool_]  # for each edit begun
    parent: bytes  # after the cuts that kept the goal
    rejected: int = 0
    unfinished: bytes | None = None  # an input that was still running when the run had to end
    was_cut: bool = False  # True: its last input took too long to be waited for, and did not fail
    lengths: Sequence[tuple[bytes, bytes]] = ()  # inputs that were made, and their packed lengths
    making_seconds: float = 0.0  # that Python took to make the batch, unless the run must repeat
    set_up_seconds: float = 0.0  # of `run_seconds`, at most, that a new process took to set up
    # Where there are checking builds.
    voided: Sequence[Trace] = ()  # the worker has raised its marks for these, and must lower them
    other_failures: list[Failure] = field(default_factory=list)  # that did not end the batch
    # Of a DryRunBatch, whose `traces` are empty.
    dry_runs: Sequence[Trace] = ()
    comparison_log: Sequence[tuple[int, ...]] = ()  # `struct fw_logged_comparison`
    mismatches: Sequence[tuple[int, int, bool, bytes, bytes]] = ()  # `struct fw_mismatch`

    @property
    def has_ended_early(self) -> bool:
        """At an input that did not return."""
        return bool(self.failure) or self.was_cut

    def own_traces(self) -> None:
        """Copies their arrays out of the memory that the next batch overwrites."""
        self.traces = [trace.copied() for trace in self.traces]


Result = TypeVar("Result")
# A job is a generator: it yields a batch, is sent the outcome, and in the end returns a result.
Job = Generator[Batch, Outcome, Result]
