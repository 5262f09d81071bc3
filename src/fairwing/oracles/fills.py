"""Finds uninitialised memory: what fresh memory holds must not decide what a run does."""

import bisect
import collections
import functools
import itertools
import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi import source_table, variable_table
from fairwing.abi.variable_table import Variable
from fairwing.binary import elf
from fairwing.binary.graph import Graph
from fairwing.binary.symbolizer import Frame
from fairwing.model.batches import Failure
from fairwing.model.program import Location
from fairwing.model.ways import Injection, Way, Wrong
from fairwing.oracles.oracle import Context, Oracle, Share, Suspect
from fairwing.oracles.runner import Run
from fairwing.targets.target import Target
from fairwing.triage.group.attribution import Deed, attribute
from fairwing.triage.parse.report import FRAME
from fairwing.worker.checking.samples import Packed
from fairwing.worker.checking.screening import Made

WAY = Way("fills")
# As a number: zero, negative and positive. Two would leave `count > 0` or `count < 0` unnoticed.
_FILLS = (0x00, 0xFF, 0x55)
# Which of two fills each further run has. Chance follows this once in 16 million, and nothing
# that counts or ticks does. A run that hangs takes long, and gets only the first few.
_REPEATS, _REPEATS_OF_A_HANG = [int(at) for at in "011010011001011100010110"], 4
# Shares of the search's time, for kept inputs and for others, and the seconds to begin with.
_KEPT_SHARE, _FIRST_KEPT_SECONDS = 0.015, 0.5
_NOVEL_SHARE, _FIRST_NOVEL_SECONDS = 0.005, 0.05
_INPUTS_AT_ONCE, _NOMINAL_INPUT_SECONDS, _NOMINAL_SUSPECT_SECONDS = 32, 1e-4, 2e-3
_BLOCK = re.compile(r"==Fairwing: block\n((?: +#.*\n)*)")


def _filled(fill: int) -> Injection:
    return Injection(is_filled=True, fills=(fill, fill))


class _Look(NamedTuple):
    """What a run does, less what may follow unset memory harmlessly."""

    counts: dict[int, int]  # by edge
    result: int | None  # None: it failed, and then it has no counts


class Fills(Oracle):
    wants = "novel"

    def __init__(self, build: Target, context: Context) -> None:
        super().__init__(context)
        self._build = self._runner(build)
        self._waiting: collections.deque[bytes] = collections.deque()
        self._kept = Share(context, _KEPT_SHARE, _FIRST_KEPT_SECONDS)
        self._novel = Share(context, _NOVEL_SHARE, _FIRST_NOVEL_SECONDS)

    def _screen(self, made: Made) -> Iterator[Suspect]:
        self._waiting += made.kept
        self._kept.earn(made)
        self._novel.earn(made)
        while self._waiting and self._kept:
            count = min(len(self._waiting), _INPUTS_AT_ONCE)
            inputs = [self._waiting.popleft() for _ in range(count)]
            for _, packed in self._build.in_parts(inputs, count):
                yield from self._suspects_among(packed, self._kept)
        data, steps = made.others
        for start in range(0, len(steps), _INPUTS_AT_ONCE):
            if self._novel:
                some = Packed(data, steps[start : start + _INPUTS_AT_ONCE])
                yield from self._suspects_among(some, self._novel)

    def _suspects_among(self, inputs: Packed, share: Share) -> Iterator[Suspect]:
        with share.spending(_NOMINAL_INPUT_SECONDS * len(inputs.steps)):
            positions = self._unsteady(inputs)
        for data in (self._build.unpacked(inputs, at) for at in positions):
            with share.spending(_NOMINAL_SUSPECT_SECONDS):
                runs = self._two_runs(data, is_afresh=False)
            # Most inputs may meet one bug, and to examine each would take all the time.
            if runs and self._is_due(runs.parting(self._build.graph)):
                yield data, WAY

    def _unsteady(self, inputs: Packed) -> list[int]:
        """The positions of those that do not do the same under each fill."""
        count, steps = len(inputs.steps), np.tile(inputs.steps, (len(_FILLS), 1))
        steps[:, 3] = np.repeat(range(len(_FILLS)), count)
        rows, failures = self._build.run_all(Packed(inputs.data, steps), [*map(_filled, _FILLS)])
        rows = rows.reshape(len(_FILLS), count)
        varies: NDArray[np.bool_] = np.zeros(count, np.bool_)
        for field in ("path", "hash", "is_void"):
            varies |= (rows[field] != rows[field][0]).any(axis=0)
        varies[[at % count for at in failures]] = True
        return [int(at) for at in varies.nonzero()[0]]

    def _worth_examining(self, inputs: Sequence[bytes]) -> Iterable[int]:
        for start, packed in self._build.in_parts(inputs, _INPUTS_AT_ONCE):
            for at in self._unsteady(packed):
                if self._two_runs(inputs[start + at], is_afresh=False):
                    yield start + at

    def _run(self, data: bytes, injection: Injection, is_afresh: bool = True) -> tuple[Run, _Look]:
        run = self._build.run(data, injection, is_afresh)
        counts = {} if run.failure else self._build.edge_counts()
        counts = {edge: count for edge, count in counts.items() if edge not in self._choices}
        return run, _Look(counts, None if run.failure else int(run.result["hash"]))

    def _two_runs(self, data: bytes, is_afresh: bool) -> "_Pair | None":
        """That differ in their fill and in their looks, if each then looks the same again."""
        runs = {fill: self._run(data, _filled(fill), is_afresh) for fill in _FILLS}
        pairs = (
            _Pair((a, b), (runs[a][0], runs[b][0]), (runs[a][1], runs[b][1]))
            for a, b in itertools.combinations(_FILLS, 2)
            if runs[a][1] != runs[b][1]
        )
        if not (pair := min(pairs, key=lambda each: each.has_failed, default=None)):
            return None
        again = tuple(self._run(data, _filled(fill), is_afresh)[1] for fill in pair.fills)
        return pair if again == pair.looks else None

    def _examine(self, data: bytes, way: Way) -> Failure | None:
        if not (pair := self._two_runs(data, is_afresh=True)):
            return None
        hangs = any(each.failure and each.failure.limit for each in pair.runs)
        for side in _REPEATS[: _REPEATS_OF_A_HANG if hangs else None]:
            if self._run(data, _filled(pair.fills[side]))[1] != pair.looks[side]:
                return None

        def matters(**second: Any) -> bool:
            """Whether it is enough that this much has the second fill."""
            return self._run(data, Injection(True, pair.fills, **second))[1] != pair.looks[0]

        if matters(second_variables=variable_table.SLOTS):
            variable = self._variable_that(matters, pair)
            culprit, stack = _name_of(variable), ""
            places = [(variable.function, variable.file, variable.line, variable.function_line)]
            declared = Frame(str(self._build.target.path), 0, *places[0])
            names = [self._build.facts.of(declared).line, variable.name.rstrip(string.digits)]
        else:
            culprit, stack = self._block_that(matters, data, pair)
            frames = self._build.frames.of([(at[1], int(at[2], 16)) for at in FRAME.findall(stack)])
            makers = attribute(frames, Deed.OWNERSHIP, self._build.facts.of)
            names = [self._build.facts.of(each).line for each in makers]
            places = [(at.function, at.file, at.line, at.function_line) for at in makers[-1:]]
        summary = f"{culprit} is never set, and decides {pair.effect(self._build.graph)}"
        first, second = (f"{fill:#04x}" for fill in pair.fills)
        text = f"The run changes if fresh memory holds {second} in place of {first}.\n"
        text += f"The block is allocated by:\n{stack}" if stack else ""
        for failure in filter(None, (each.failure for each in pair.runs)):
            report = self._build.diagnoser.diagnose(failure).report
            text += f"\nWith one of the two it fails: {report.summary}\n{report.text}"
        wrong = Wrong("uninitialised", summary, text, places, names)
        return Failure(data, None, 0, "", way=WAY, wrong=wrong)

    def _recorded(self, key: str) -> Iterator[Any]:
        return (
            at for each in elf.hook_records(self._build.target.path) for at in each.get(key, ())
        )

    @functools.cached_property
    def _variables(self) -> list[Variable]:
        return sorted(set(itertools.starmap(Variable, self._recorded("variables"))))

    @functools.cached_property
    def _choices(self) -> frozenset[int]:
        """The edges that only choose a value. If that matters, it shows later."""
        return frozenset(
            function.first_edge + counter
            for name, edge_count, counters in self._recorded("choices")
            for function in self._build.graph.named(name)
            if len(function.nodes) == edge_count
            for counter in counters
        )

    def _variable_that(self, matters: Callable[..., bool], pair: "_Pair") -> Variable:
        variables = self._variables
        at = bisect.bisect(variables, False, key=lambda it: matters(second_variables=it.slot + 1))
        slot = variables[min(at, len(variables) - 1)].slot
        alike = [each for each in variables if each.slot == slot]
        run = {each.function for each in self._build.program.places_on([*pair.looks[0].counts])}
        return next((each for each in alike if each.function in run), alike[0])

    def _block_that(
        self, matters: Callable[..., bool], data: bytes, pair: "_Pair"
    ) -> tuple[str, str]:
        """What to call it, and the stack that allocates it."""
        matters = functools.partial(matters, second_variables=variable_table.SLOTS)
        blocks = range(int(pair.runs[0].result["blocks"]) - 1)
        block = bisect.bisect(blocks, False, key=lambda at: matters(second_blocks=at + 1))
        shown = Injection(True, pair.fills, variable_table.SLOTS, block, shows_block=True)
        size = int(self._build.run(data, shown).result["shown_bytes"])
        stack = "".join(_BLOCK.findall(self._build.printed())[-1:])
        byte = bisect.bisect(
            range(size - 1), False, key=lambda at: matters(second_blocks=block, second_bytes=at + 1)
        )
        return f"byte {byte:,} of a block of {size:,}", stack


class _Pair(NamedTuple):
    """Two runs of one input."""

    fills: tuple[int, int]
    runs: tuple[Run, Run]
    looks: tuple[_Look, _Look]

    @property
    def has_failed(self) -> bool:
        return any(each.failure for each in self.runs)

    @property
    def _has_one_path(self) -> bool:
        return self.looks[0].counts == self.looks[1].counts

    def parting(self, graph: Graph) -> Location | None:
        """A branch that both runs come to, and leave differently. Best if equally often."""
        if self._has_one_path or self.has_failed:
            return None
        ones, others = (graph.totals(each.counts) for each in self.looks)
        partings = [
            (one != other, node)
            for node, (one, other) in enumerate(zip(ones, others, strict=True))
            if one and other and len(nexts := graph.successors(node)) > 1
            if sum(ones[at] != others[at] for at in nexts) > (one != other)
        ]
        places = (at for _, node in sorted(partings) for at in graph.branching_places(node))
        return next((at for at in places if not source_table.is_system(at.file)), None)

    def effect(self, graph: Graph) -> str:
        if self.has_failed:
            return "whether the run fails"
        if place := self.parting(graph):
            return f"the branch at {Path(place.file).name}:{place.line}"
        return "the result" if self._has_one_path else "a branch"


def _name_of(variable: Variable) -> str:
    if variable.name in ("", "retval"):
        return f"{'the result' if variable.name else 'an array'} of {variable.function}"
    lines = source_table.read_source(variable.file).splitlines()[variable.line - 1 : variable.line]
    is_as_written = any(re.search(rb"\b%b\b" % variable.name.encode(), line) for line in lines)
    name = variable.name if is_as_written else variable.name.rstrip(string.digits)
    return f"the variable {name}, or a part of it,"
