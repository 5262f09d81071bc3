"""Finds inputs for which another revision, build or function gives another result."""

import functools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairwing.abi.protocol import C
from fairwing.model.batches import Failure
from fairwing.model.ways import Way, Wrong
from fairwing.oracles import pieces
from fairwing.oracles.comparison import Comparison
from fairwing.oracles.hunks import Hunk, Hunks
from fairwing.oracles.oracle import Context, Oracle, Share, Suspect
from fairwing.oracles.runner import Rows, Run, Runner
from fairwing.targets.python import HASH_SEED, PythonTarget
from fairwing.targets.target import Target
from fairwing.worker.checking.samples import Packed
from fairwing.worker.checking.screening import Made

WAY = Way("against")
# Runs of each process, in the search and for a verdict. A result that a coin decides passes the
# second for steady once in 30,000.
_QUICK_ROUNDS, _SURE_ROUNDS = 1, 4
# The rest are guesses.
_NEIGHBOURS, _MOST_NEIGHBOUR_BYTES = 128, 1 << 22
_NOISY_NEIGHBOURS = 0.25  # of those that differ; with as many, the input was steady by chance
_MOST_REDUCTIONS, _INPUTS_AT_ONCE = 32, 256
_SHARE, _FIRST_SECONDS, _NOMINAL_SECONDS = 0.25, 0.5, 0.002  # for inputs of a kind that is known
_NOISE_NOTE = (
    "some results vary from run to run, as those with a time, an address or the order of a set do; "
    "what varies is not compared"
)


class _Difference(NamedTuple):
    ours: Run
    theirs: Run
    position: int  # of the piece
    is_steady: bool  # False: some other part of a result varies


def _twin_of(side: Target) -> Target:
    """Any new process has other addresses. This one also has another order in its sets."""
    if not isinstance(side, PythonTarget):
        return side
    return side.with_variables({HASH_SEED: "2" if side.environment()[HASH_SEED] == "1" else "1"})


class Differences(Oracle):
    wants = "all"

    def __init__(self, comparison: Comparison, context: Context) -> None:
        super().__init__(context)
        self._comparison, sides = comparison, (comparison.ours, comparison.theirs)
        self._ours, self._theirs = map(self._runner, sides)
        self._our_twin, self._their_twin = (self._runner(_twin_of(each)) for each in sides)
        self._known_hunks: Hunks | None = None
        self._share = Share(context, _SHARE, _FIRST_SECONDS)
        self._noisy: set[tuple[int, ...]] = set()  # kinds of input, as the screen tells them
        self._causes: set[int] = set()  # the bits of the suspects so far

    def start(self) -> None:
        self._ours.start()
        self._theirs.start()

    def _hunks(self) -> Hunks:
        """Python code may be loaded at any time."""
        self._ours.start()
        if not self._known_hunks or self._known_hunks.graph is not self._ours.graph:
            self._known_hunks = Hunks(self._ours.graph, self._comparison.changes)
            self._ours.watched = self._known_hunks.watched
        return self._known_hunks

    def _compared(self, inputs: Packed, most_failures: int = 4) -> tuple[Rows, Rows, Rows]:
        """The results of each side, and which differ. Where a side fails, nothing does."""
        self._hunks()
        ours, theirs = (
            each.run_all(inputs, most_failures=most_failures).rows
            for each in (self._ours, self._theirs)
        )
        are_valid = ~(ours["is_void"] | theirs["is_void"])
        if (are_valid & ((ours["records"] | theirs["records"]) > 0)).any():
            self._comparison.has_compared = True
        differ = are_valid & (ours["hash"] != theirs["hash"])
        for at in differ.nonzero()[0] if self._comparison.unlike_calls else ():
            differ[at] = self._comparison.can_compare(inputs.input_at(at))
        return ours, theirs, differ

    # In the search.

    def _screen(self, made: Made) -> Iterator[Suspect]:
        self._share.earn(made)
        for _, kept in self._ours.in_parts(made.kept, _INPUTS_AT_ONCE):
            yield from self._suspects_among(kept, are_kept=True)
        if len(made.others.steps):
            yield from self._suspects_among(made.others, are_kept=False)

    def _suspects_among(self, inputs: Packed, are_kept: bool) -> Iterator[Suspect]:
        ours, theirs, differ = self._compared(inputs, len(inputs.steps) if are_kept else 4)
        steps = differ.nonzero()[0]
        steps = steps[inputs.steps[steps, 2].argsort(kind="stable")]  # the shortest first
        columns = (ours["changes"], ours["outcome"], theirs["outcome"])
        kinds = zip(*(each[steps].tolist() for each in columns), strict=True)
        met = set()
        for step, kind in zip(steps.tolist(), kinds, strict=True):
            # An intended change may alter most results, and must not hide one that alters few.
            is_due = kind not in met and self._is_due(kind)
            is_new = is_due and not any(bits & kind[0] == bits for bits in self._causes)
            met.add(kind)
            if kind in self._noisy:
                is_new, is_due = is_new or are_kept, True
            if is_new or (is_due and self._share):
                with self._share.spending(_NOMINAL_SECONDS):
                    data = self._suspected(self._ours.unpacked(inputs, step), kind)
                if data is not None:
                    yield data, WAY

    def _suspected(self, data: bytes, kind: tuple[int, ...]) -> bytes | None:
        """It, or a part of it that runs less of the change."""
        if not (difference := self._difference(data, _QUICK_ROUNDS, is_afresh=False)):
            self._noisy.add(kind)
            return None
        bits = kind[0]
        if difference.is_steady:
            data, bits = self._reduced(data, bits)
        self._causes.add(bits)
        return data if self._is_due(("cause", bits, *kind[1:])) else None

    def _reduced(self, data: bytes, bits: int) -> tuple[bytes, int]:
        for _ in range(_MOST_REDUCTIONS if bits.bit_count() > 1 else 0):
            ours, _, differ = self._compared(self._ours.packed(parts := _shorter(data)))
            found = [(int(ours["changes"][at]), parts[at]) for at in differ.nonzero()[0]]
            found = [each for each in found if not each[0] & ~bits]
            if not found:
                break
            bits, data = min(found, key=lambda each: (each[0].bit_count(), len(each[1])))
        return data, bits

    # For a verdict.

    def _worth_examining(self, inputs: Sequence[bytes]) -> Iterable[int]:
        for start, packed in self._ours.in_parts(inputs, _INPUTS_AT_ONCE):
            for at in (self._compared(packed, len(inputs))[2].nonzero()[0] + start).tolist():
                if self._difference(inputs[at], _QUICK_ROUNDS, is_afresh=False):
                    yield at

    def _examine(self, data: bytes, way: Way) -> Failure | None:
        if not (difference := self._difference(data, _SURE_ROUNDS, is_afresh=True)):
            return None
        comparison, at = self._comparison, difference.position
        ours, theirs = difference.ours.pieces, difference.theirs.pieces
        nothing = (
            "returns None" if isinstance(comparison.ours, PythonTarget) else "gives nothing more"
        )
        summary = pieces.summary(ours, theirs, at, nothing, comparison.name)
        one, other = pieces.listings(ours, theirs, at, nothing)
        text = f"The result:\n{one}That of {comparison.name}:\n{other}"
        likeliest, others = self._causes_of(data)
        if hunks := likeliest + others:
            listing = "".join(f"  {each.change.name}:{each.line}\n" for each in hunks)
            text += f"The changes that it runs, the likeliest first:\n{listing}"
        # With no change to blame, differences are told apart by how each side ends.
        endings = [each[at] if at < len(each) else None for each in (ours, theirs)]
        names = sorted(each.name for each in likeliest) or [
            "" if not each else each.text if each.form == "!" else each.label for each in endings
        ]
        places = [(each.function, each.change.path, each.line, 0) for each in likeliest[:1]]
        way = WAY._replace(against=comparison.word)
        is_whole = sum(len(at.label) + len(at.text) + 8 for at in theirs) < C.FW_MAX_RESULT_BYTES
        way = way._replace(expected=theirs) if difference.is_steady and is_whole else way
        wrong = Wrong("difference", summary, text, places, names)
        return Failure(data, None, 0, "", way=way, wrong=wrong)

    def _causes_of(self, data: bytes) -> tuple[list[Hunk], list[Hunk]]:
        """The changes that it runs. One is less likely if a part of the input runs it in vain."""
        ours, _, differ = self._compared(self._ours.packed(_shorter(data)))
        hunks = self._hunks()
        bits = int(self._ours.run(data, is_afresh=False, is_patient=True).result["changes"])
        harmless = ours["changes"][~differ & ~ours["is_void"]].tolist()
        likeliest = bits & ~functools.reduce(operator.or_, harmless, 0) or bits
        ranked = sorted(
            (1 << at for at in reversed(range(bits.bit_length())) if bits >> at & 1),
            key=lambda bit: sum(bool(each & bit) for each in harmless),
        )
        first, second = (
            [hunk for bit in ranked for hunk in hunks.among(bit & some)]
            for some in (likeliest, ~likeliest)
        )
        return first, second

    def _difference(self, data: bytes, rounds: int, is_afresh: bool) -> _Difference | None:
        if not self._comparison.can_compare(data):
            return None
        self._hunks()
        # In this order, a clock cannot tick between the sides and not within one.
        order = self._ours, self._theirs, self._their_twin, self._our_twin
        ours: list[Run] = []
        theirs: list[Run] = []
        for number, runner in enumerate(order * rounds):
            run = runner.run(
                data, is_afresh=is_afresh and number < len(order), is_patient=is_afresh
            )
            if run.result["is_void"]:
                return None
            (ours if runner in order[::3] else theirs).append(run)
            self._comparison.has_compared |= bool(run.pieces)
            if theirs and run.result["hash"] == (theirs, ours)[run is theirs[-1]][0].result["hash"]:
                return None
        is_steady = all(len({at.result["hash"] for at in side}) == 1 for side in (ours, theirs))
        position = pieces.first_difference(*([at.pieces for at in side] for side in (ours, theirs)))
        if is_steady and position is None:  # it is past what is kept to be shown
            position = len(ours[0].pieces) - 1
        if not is_steady or (has_noise := self._has_noisy_neighbours(data)):
            self._context.note(_NOISE_NOTE)
        if position is None or (is_steady and has_noise):
            return None
        return _Difference(ours[0], theirs[0], position, is_steady)

    def _has_noisy_neighbours(self, data: bytes) -> bool:
        """A set of two comes out in the same order in half of all processes."""
        inputs = self._ours.packed(_altered(data))
        ours, theirs, differ = self._compared(inputs)
        inputs = Packed(inputs.data, inputs.steps[differ])
        is_noisy = _varies(self._our_twin, inputs, ours[differ])
        is_noisy |= _varies(self._their_twin, inputs, theirs[differ])
        return bool(is_noisy.any() and is_noisy.mean() >= _NOISY_NEIGHBOURS)


def _varies(twin: Runner, inputs: Packed, first: Rows) -> Rows:
    again = twin.run_all(inputs).rows
    return np.logical_and(again["hash"] != first["hash"], ~again["is_void"])  # type: ignore[no-any-return]


def _neighbour_count(data: bytes) -> int:
    return min(_NEIGHBOURS, _MOST_NEIGHBOUR_BYTES // (len(data) + 1))


def _shorter(data: bytes) -> list[bytes]:
    """Each without one stretch, the longest stretches first."""
    sizes = (len(data) >> step for step in range(len(data).bit_length()))
    parts = (data[:at] + data[at + size :] for size in sizes for at in range(0, len(data), size))
    return [part for part, _ in zip(parts, range(_neighbour_count(data)), strict=False)]


def _altered(data: bytes) -> list[bytes]:
    """Each with one byte a little higher."""
    steps = (divmod(number, len(data)) for number in range(_neighbour_count(data) * bool(data)))
    return [data[:at] + bytes([(data[at] + 1 + by) % 256]) + data[at + 1 :] for by, at in steps]
