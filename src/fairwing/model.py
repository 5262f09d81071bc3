"""Plain values that the layers pass to each other."""

import enum
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import C

Slots = NDArray[np.uint32]
Scores = NDArray[np.uint16]
Steps = NDArray[np.uint32]  # one row for each `struct fw_step`: edit, position, size, value
Mask = NDArray[np.uint8]  # `enum fw_permit` for each byte, and for the position after the last


class Guide(enum.IntFlag):
    EDGES = C.FW_GUIDE_EDGES
    COUNTS = C.FW_GUIDE_COUNTS
    STATIC = C.FW_GUIDE_STATIC
    IMMEDIATE = C.FW_GUIDE_SITES
    ALL = EDGES | COUNTS | STATIC | IMMEDIATE


class Rare(enum.StrEnum):
    MIXED = "mixed"
    ONLY = "only"
    OFF = "off"


class ModuleKind(enum.IntEnum):
    """`enum fw_module_kind` explains them."""

    PROBES = C.FW_MODULE_PROBES
    PYTHON = C.FW_MODULE_PYTHON
    BLOCKS = C.FW_MODULE_BLOCKS
    COMPARISONS = C.FW_MODULE_COMPARISONS
    COUNTERS = C.FW_MODULE_COUNTERS
    EXTRA = C.FW_MODULE_EXTRA


@dataclass(frozen=True)
class PythonCode:
    """What a Python worker imports and calls."""

    source: str  # the absolute path of a file, or the name of a module
    function: str | None  # None: a script that calls atheris.Fuzz
    search_path: tuple[str, ...] = ()  # ahead of the interpreter's own
    allowed: tuple[str, ...] = ()  # names of exceptions
    included: tuple[str, ...] = ()  # patterns of modules; none means all
    excluded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Target:
    """A harness, a whole program or Python code, and the conditions that it runs under."""

    path: Path  # for Python code, only what messages call it
    environment: Mapping[str, str] = field(default_factory=dict)  # on top of the inherited one
    timeout_seconds: float | None = None  # None: chosen from how fast the target is
    memory_bytes: int = 2 << 30
    arguments: tuple[str, ...] = ()
    is_program: bool = False  # the input goes to the @@ among the arguments, or to standard input
    input_suffix: str = ""  # of the file that @@ becomes
    python: PythonCode | None = None
    only_ascii: bool = False
    as_libfuzzer: bool = False  # it shares our output, and reports its own failures

    @property
    def reads_file(self) -> bool:
        return self.is_program and any("@@" in argument for argument in self.arguments)


@dataclass(frozen=True)
class Strategy:
    """What the user may choose about the search."""

    guide: Guide = Guide.ALL
    rare: Rare = Rare.MIXED
    sweep: bool = False
    shadow: bool = False
    trim: bool = True  # before a mask is made; off only to measure what trimming does
    max_length: int = 1 << 20
    random_seed: int = 0


class Module(NamedTuple):
    """An instrumented executable or library, and its slots: `struct fw_module_row`."""

    path: Path
    first_edge: int
    edge_count: int
    first_site: int
    site_count: int
    first_cell: int
    data_bytes: int
    data_address: int
    kind: ModuleKind = ModuleKind.PROBES


class Chart(NamedTuple):
    """What a report needs to know of a module. `site_format` explains the two tables."""

    module: Module
    build_id: str
    site_table: bytes
    data_table: bytes
    data: bytes
    variables: list[tuple[str, int]]  # symbols, and their offsets in the data


class Cell(NamedTuple):
    """A byte of static data."""

    plane: int
    offset: int
    table_offset: int  # where the variable that holds it starts
    data: bytes  # all the static data of its module
    tokens: Sequence[bytes] = ()  # that are worth having once this cell is touched


class Location(NamedTuple):
    file: str
    line: int
    function: str


class Blocker(NamedTuple):
    """A branch that was reached, and has a side that was never taken."""

    key: str  # names that side within one build
    location: Location
    leads_to: Location | None  # the first line of that side
    behind: int  # edges that it leads to, which nothing reached and no higher blocker leads to
    functions: tuple[str, ...]  # some of those that the edges are in
    wanted: int | str | None  # the constant that it compares with
    progress: str  # how near the closest input came; may be empty
    slot: int  # the feature that the closest input holds
    score: int

    @property
    def wanted_text(self) -> str:
        if isinstance(self.wanted, int):
            letter = f" ({chr(self.wanted)!r})" if 32 <= self.wanted < 127 else ""
            return f"{self.wanted:#x}{letter}" if self.wanted > 9 else str(self.wanted)
        return "" if self.wanted is None else ascii(self.wanted)


class Features(NamedTuple):
    """All that a corpus covers, in the order of slots. An edge's score here is 1."""

    slots: Slots
    scores: Scores
    holders: NDArray[np.int32]  # entry ids; 0 for an edge that does not guide the search


class Goal(NamedTuple):
    """Features that a mutant should keep. An edge's score here is a count."""

    slots: Slots
    scores: Scores
    any_one: bool = False  # False: all of them

    @classmethod
    def single(cls, slot: int, score: int = 1) -> "Goal":
        return cls(np.array([slot], np.uint32), np.array([score], np.uint16))


@dataclass(slots=True)
class RunBatch:
    """Trace each of these inputs once."""

    inputs: Sequence[bytes]
    report_all: bool = False  # False: only the inputs that hold news become traces
    timeout_seconds: float | None = None  # None: the worker's own
    observe_only: bool = False


@dataclass(slots=True)
class EditBatch:
    """Apply each step to the parent, and say whether the goal survived."""

    parent: bytes
    steps: Steps
    goal: Goal | None
    observe_only: bool = False  # True: the campaign stays as if these had never run
    rests_stale_sites: bool = False


@dataclass(slots=True)
class HavocBatch:
    """Mutate the parent at random. `struct fw_request` explains the fields."""

    parent: bytes
    executions: int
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
    max_seconds: float = 0.0  # in case its mutants turn out far slower than was expected
    observe_only: bool = False


Batch = RunBatch | EditBatch | HavocBatch


class Trace(NamedTuple):
    """An input and its trace. The arrays are views that the next batch overwrites."""

    data: bytes
    slots: Slots  # edges in order, then data in the order of first touch
    scores: Scores  # for an edge, its count
    edge_count: int
    edge_set: int
    step: int
    mutation: int
    position: int


class Failure(NamedTuple):
    """A worker that died, was stopped, or caught an exception while the target ran."""

    data: bytes
    limit: Literal["time", "memory"] | None  # None: it died by itself
    wait_status: int
    output: str  # the end of its standard error
    ending: int = C.FW_END_UNKNOWN
    times: int = 1  # that it happened; a cluster's node sends only some repeats
    looping_edges: Sequence[int] = ()  # that a hang was still hitting; slots of this run alone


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


class Signature(NamedTuple):
    """What the failures of one bug have in common."""

    core: tuple[str, ...]  # the kind, the error, and lines; the same in each of them
    # What each shows only some of, such as the functions of a recursion; the best name first.
    # Failures that have any must share one. An empty one adds nothing to the id.
    marks: tuple[str, ...] = ()

    def matches(self, other: "Signature") -> bool:
        return self.core == other.core and (
            not self.marks or not other.marks or not set(self.marks).isdisjoint(other.marks)
        )

    def joined(self, other: "Signature") -> "Signature":
        return Signature(self.core, tuple(dict.fromkeys(self.marks + other.marks)))

    @property
    def id(self) -> str:
        return id_of([*self.core, *filter(None, self.marks[:1])])

    @property
    def ids(self) -> set[str]:
        """All that another campaign may have called it, according to what it saw first."""
        return {id_of(self.core), *(id_of((*self.core, mark)) for mark in self.marks if mark)}


def id_of(parts: Sequence[str]) -> str:
    return hashlib.sha1("\n".join(parts).encode(errors="backslashreplace")).hexdigest()[:12]


@dataclass(frozen=True)
class Finding:
    """Failures that share a signature. The fields are those of the JSON."""

    id: str
    kind: str
    summary: str
    location: Location | None
    count: int
    reproduces: str
    input: Path
    original: Path
    report: Path
    sequence: Path | None = None  # a folder of inputs that fail when run in order
    fixed: bool = False  # it used to reproduce, and all its inputs passed when the last run began
    variants: tuple[Path, ...] = ()  # other inputs of it, each with another stack
    callers: tuple[Location, ...] = ()  # where `location` is in a helper, out to the line at fault
    targets: tuple[str, ...] = ()
    formerly: tuple[str, ...] = ()  # ids of findings whose inputs have come to fail as this one


@dataclass(frozen=True)
class Status:
    """Totals over all runs of a campaign. The fields are those of the JSON."""

    executions: int = 0
    seconds: float = 0.0
    edges: int = 0
    edges_total: int = 0
    data_features: int = 0
    corpus: int = 0
    refined: int = 0
    findings: int = 0
    unstable_edges: int = 0
    shadow: dict[str, dict[str, float]] | None = None
