"""What all the stages share, and what a stage is."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.feature_kinds import Kind
from fairwing.model.batches import Job
from fairwing.model.changes import Route
from fairwing.model.checksums import Checksum
from fairwing.model.features import Guide, SiteKinds, Slots, Trace
from fairwing.model.program import Cell
from fairwing.model.sequences import MARK, spans_of_buffers
from fairwing.options import FuzzOptions
from fairwing.search.corpus.corpus import Corpus
from fairwing.search.corpus.entry import Entry
from fairwing.search.corpus.rarity import Rarity
from fairwing.search.mutate.known_lengths import KnownLengths
from fairwing.search.mutate.mutations import Mutations, is_text
from fairwing.search.mutate.tokens import Tokens
from fairwing.search.recipe import recipe_for
from fairwing.search.schedule.pace import Pace

_LEAST_FILE_BYTES, _MOST_CALLS_WITH_FILE = 16, 12  # guesses


class TargetInfo(NamedTuple):
    """What the search is told of its target."""

    hits: NDArray[np.uint64]  # executions that have hit each edge; the workers keep it up to date
    cell_of: Callable[[int], Cell]  # by slot
    site_kinds: SiteKinds  # which the workers also fill in
    has_custom_mutator: bool = False
    route: Route = Route()  # to the code that the run aims at
    literals: Callable[[], Iterable[bytes]] = tuple  # the strings of its source
    is_timed: bool = False  # True: the times in its traces may be used
    switched_off: frozenset[str] = frozenset()  # see abi/abilities.py
    has_calls: bool = False  # True: an input is a sequence of C or C++ calls
    has_values: bool = False  # True: an input stands for typed values, or for Python calls
    buffer_offsets: Mapping[bytes, int] = {}  # of those C or C++ calls that take one


class DataNews(NamedTuple):
    """A data feature whose mark rose."""

    slot: int
    score: int
    mark_before: int
    cell: Cell | None  # None: a site in the code
    kind: Kind


class NewEntry(NamedTuple):
    """An entry that has just joined the corpus."""

    entry: Entry
    parent: Entry | None  # None: it is a seed
    replaced: list[Entry]  # which have left the corpus for it
    edges: Slots  # all that it hits; a view that the next batch overwrites
    data_slots: Slots  # the rest of its trace, which is such a view too
    new_edges: list[int]  # that no entry had reached
    data_news: list[DataNews]
    has_code_turns: bool  # it holds an edge or a count, so its rarest edges are known


@dataclass(slots=True)
class Turn:
    """One stage's visit to one entry, which may take several batches."""

    stage: str = "seeds"  # what its executions and entries are counted under
    parent: Entry | None = None  # of the inputs that it runs
    number: int = 0  # from 1
    draw: float = 0.0  # from 0 to 1, for stages that claim a fixed share of the turns
    more_seconds: float = 0.0  # that each of its inputs is reckoned to cost, beyond the parent
    wakes_sites: bool = False  # True: its batches probe stale sites too
    seconds: float = 0.0
    reward: float = 0.0


@dataclass(slots=True)
class StageFacts:
    """What stages have to tell the user. Each fills in its own."""

    unstable_edges: int = 0
    shadow: dict[str, dict[str, float]] | None = None
    aimed_edge: int | None = None  # the latest that a mask was used for
    focus_is_reached: bool = False
    unmendable_checksums: tuple[int, ...] = ()  # slots


class Stage:
    """One way to choose an entry and make inputs from it. `stages/__init__.py` lists them all."""

    name: ClassVar[str]  # in a campaign's totals
    shares_time: bool = False  # True: it gets turns by what it has lately found, and needs `job`

    def __init__(self, state: "State") -> None:
        self.state = state

    def see(self, trace: Trace) -> None:
        """Of each input that a worker has reported, whether it is kept or not."""

    def add(self, new_entry: NewEntry) -> float:
        """Queues a new entry if it is of use here. Returns how promising it is, from 0 to 1."""
        return 0

    def forget(self, entry: Entry) -> None:
        """It has left the corpus."""

    def follow(self, route: Route) -> None:
        """More code has been loaded, so the way to what the run aims at is another."""

    def describe(self, facts: StageFacts) -> None:
        """Adds what it knows."""

    def claim(self, turn: Turn) -> Job[None] | None:
        """A job that takes this turn ahead of the stages which share time."""
        return None

    def job(self, turn: Turn) -> Job[None]:
        """Sets `turn.parent` to the entry that it chooses, and yields batches, or none."""
        yield from ()


SomeStage = TypeVar("SomeStage", bound=Stage)


class State:
    def __init__(
        self, options: FuzzOptions, info: TargetInfo, stages: Sequence[type[Stage]]
    ) -> None:
        self.options, self.info = options, info
        self.recipe = recipe_for(options.rare, info.has_custom_mutator)
        self.chance = random.Random(options.seed)  # the only one, so that a run can be repeated
        self.corpus = Corpus(options.guide, info.site_kinds)
        self.rarity = Rarity(info.hits)
        self.tokens = Tokens()
        self.lengths = KnownLengths()
        self.checksums: list[Checksum] = []  # which the workers mend
        self.muted_tables: dict[int, int] = {}  # from the first slot of each to past its last
        self.mutations = Mutations(self.can("boundaries"))
        self.pace = Pace(options.max_len)
        self.failed_batches = 0
        self.aimed_slots: Slots = np.zeros(0, np.uint32)  # of the code at the end of the route
        self.stages = {kind: kind(self) for kind in stages}

    def can(self, ability: str) -> bool:
        return ability not in self.info.switched_off

    def file_in(self, data: bytes) -> tuple[int, int] | None:
        """The span that the target parses: all of it, or of calls their longest buffer."""
        info = self.info
        if not info.has_calls:
            return None if info.has_values or info.has_custom_mutator else (0, len(data))
        buffers = spans_of_buffers(data, info.buffer_offsets)
        start, end = max(buffers, key=lambda span: span[1] - span[0], default=(0, 0))
        is_file = end - start >= _LEAST_FILE_BYTES and data.count(MARK) <= _MOST_CALLS_WITH_FILE
        return (start, end) if is_file else None

    def is_binary_file(self, data: bytes) -> bool:
        span = self.file_in(data)
        return span is not None and not is_text(data[span[0] : span[1]])

    def seeks_breadth(self, data: bytes) -> bool:
        """Among the mutants of this input. See stages/breadth.py."""
        is_on = self.can("breadth") and Guide.EDGES in self.options.guide
        return is_on and self.recipe.seeks_breadth and self.is_binary_file(data)

    def seconds_of(self, trace: Trace) -> float:
        """0 in a run that has to repeat."""
        return trace.seconds if self.info.is_timed and self.can("timing") else 0

    def can_work_on(self, entry: Entry) -> bool:
        """With about a hundred runs. One that is too slow for that still gets havoc."""
        return not self.pace.is_too_slow(entry.execution_seconds)

    def aims_at(self, slots: Slots) -> bool:
        return bool(len(self.aimed_slots) and np.isin(slots, self.aimed_slots).any())

    def stage(self, kind: type[SomeStage]) -> SomeStage:
        """For a stage that hands an entry on to another."""
        stage = self.stages[kind]
        assert isinstance(stage, kind)
        return stage
