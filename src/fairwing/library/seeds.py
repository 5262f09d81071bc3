"""The first inputs of an API: each function by itself, the project's own tests, and its samples."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from fairwing.library.api.kinds import CREATING
from fairwing.library.api.model import Api, Call, Role, Slot, Trait
from fairwing.library.reading.examples import Examples, Use
from fairwing.library.steps import encoded
from fairwing.source.words import CONTENTS, listed, parts_of, verb_in, words_of

Values = Mapping[int, int | float | bytes]

_READING = listed("parse read load decode open inflate decompress uncompress input feed push")
_READING += listed("process next pull scan unpack eval")
_UNTIL_IT_ENDS = 255
# All are guesses. Each seed is run with a full trace, and some crash.
_MOST_CALLS, _MOST_SEQUENCES, _MOST_OF_A_FILE = 16, 600, 60
_MOST_READERS, _MOST_STEPS, _SAMPLES_FOR_ALL, _FRAMES_FOR_ALL = 24, 4, 3, 6


class Seeds:
    def __init__(self, api: Api, examples: Examples) -> None:
        self._api, self._examples = api, examples
        self._by_name: dict[str, list[Call]] = {}
        for call in api.calls:
            self._by_name.setdefault(call.name.rpartition("::")[2], []).append(call)
        self._recipes: dict[str, list[Call]] = {}  # the calls that make each kind
        while self._find_recipes():
            pass
        self._tests = [*itertools.islice(self._from_tests(), _MOST_SEQUENCES)]

    def rounds(
        self, samples: Sequence[bytes], has_failed: Callable[[bytes], bool]
    ) -> Iterator[list[bytes]]:
        """A failure costs as much as a thousand runs, so calls that fail get no more samples."""
        yield [
            *(self._written([(call, {})]) for call in self._api.calls),
            *map(self._written, self._tests),
        ]
        readers = dict(self._readers()[:_MOST_READERS])
        frames = [*self._frames(readers)]
        frames += (
            functools.partial(self._test_with, calls, readers)
            for calls in self._tests
            if any(at in readers and readers[at] not in values for at, values in calls)
            and not has_failed(self._written(calls))
        )
        first, *others = samples or [b"a"]
        yield [frame(first) for frame in frames]
        frames = [frame for frame in frames if not has_failed(frame(first))]
        yield [frame(each) for each in others[:_SAMPLES_FOR_ALL] for frame in frames]
        rest = others[_SAMPLES_FOR_ALL:]
        yield [frame(each) for each in rest for frame in frames[:_FRAMES_FOR_ALL]]

    def _test_with(
        self, calls: Sequence[tuple[Call, Values]], readers: Mapping[Call, int], sample: bytes
    ) -> bytes:
        return self._written(
            (at, {readers[at]: sample, **values} if at in readers else values)
            for at, values in calls
        )

    def tokens(self) -> list[bytes]:
        texts = (text for call in self._api.calls for slot in call.slots for text in slot.texts)
        return [*dict.fromkeys(each for each in texts if 1 < len(each) <= 32)]

    def _find_recipes(self) -> bool:
        """Round by round, so that each kind gets one of its shortest."""
        found = {}
        for kind, makers in self._api.makers.items():
            ready = [each for each in makers if self._recipes.keys() >= set(each.needs)]
            if kind not in self._recipes and ready:
                best = min(ready, key=self._risk)
                found[kind] = [*(at for each in best.needs for at in self._recipes[each]), best]
        self._recipes |= found
        return bool(found)

    def _risk(self, maker: Call) -> tuple[object, ...]:
        """Of failing on plain arguments."""
        unsure = sum(at.is_free or at.is_guess or at.has_contents for at in maker.slots)
        return unsure, not verb_in(maker.name, CREATING), -self._popularity(maker), maker.key

    def _popularity(self, call: Call) -> int:
        return len(self._examples.uses.get(call.name.rpartition("::")[2], ()))

    def _written(self, calls: Iterable[tuple[Call, Values]], loops: bool = False) -> bytes:
        """After whatever makes the objects that they lack."""
        made, parts = set[str](), []

        def add(call: Call, values: Values) -> None:
            plain = {at: _plain(each) for at, each in enumerate(call.slots)}
            parts.append(
                encoded(call, plain | dict(values), _UNTIL_IT_ENDS * (loops and call.repeats))
            )
            made.update(at for kind in call.makes for at in self._api.lineage(kind))
            for kind in (each.kind for each in call.slots if each.role is Role.STRUCT):
                for each in self._api.users[kind]:  # its buffers are set by hand
                    if not each.is_public and any(
                        at.has_contents or at.role is Role.ROOM for at in each.slots
                    ):
                        add(each, {})

        for call, values in calls:
            for place, kind in enumerate(call.needs):
                if kind not in made or kind in call.needs[:place]:
                    for each in self._recipes[kind]:
                        if each is self._recipes[kind][-1] or not made.issuperset(each.makes):
                            add(each, {})
            add(call, values)
        return b"".join(parts)

    def _from_tests(self) -> Iterator[list[tuple[Call, Values]]]:
        counts: dict[object, int] = {}
        for sequence in filter(None, self._examples.sequences):
            calls = [*filter(None, map(self._resolved, sequence))]
            for start in range(0, len(calls), _MOST_CALLS):
                counts[sequence[0].file] = counts.get(sequence[0].file, 0) + 1
                if counts[sequence[0].file] <= _MOST_OF_A_FILE:
                    yield calls[start : start + _MOST_CALLS]

    def _resolved(self, use: Use) -> tuple[Call, Values] | None:
        fitting = (
            at
            for at in self._by_name.get(use.name, ())
            if len(at.parameter_slots) >= len(use.arguments)
        )
        call = min(fitting, key=lambda each: len(each.parameter_slots), default=None)
        if not call or any(Trait.IS_DESTROYED in each.traits for each in call.slots):
            return None
        values: dict[int, int | float | bytes] = {}
        for place, code, text in zip(call.parameter_slots, use.arguments, use.texts, strict=False):
            if place is None or (slot := call.slots[place]).role is Role.PATH:
                continue
            if slot.has_contents and text is not None:
                values[place] = text
            elif slot.role in (Role.NUMBER, Role.CHOICE, Role.REAL):
                values.update((place, each) for each in self._number_in(code, slot))
        return call, values

    def _number_in(self, code: str, slot: Slot) -> Iterator[int | float]:
        names = {name.rpartition("::")[2]: value for name, value in slot.constants}
        if named := [names[each] for each in re.findall(r"[A-Za-z_]\w*", code) if each in names]:
            yield sum(set(named))
        elif match := re.fullmatch(r"(-?(?:0x[\da-f]+|\d+))[ul]*", code, re.I):
            yield int(match[1], 16 if "x" in code.lower() else 10)
        elif match := re.fullmatch(r"(-?\d+\.\d*(e-?\d+)?)f?", code):
            yield float(match[1])
        elif code in ("true", "TRUE"):
            yield 1

    def _readers(self) -> list[tuple[Call, int]]:
        """Each with its slot, the likeliest first."""

        def merit(reader: tuple[Call, int]) -> tuple[object, ...]:
            call, slot = reader[0], reader[0].slots[reader[1]]
            is_named = bool(verb_in(call.name, _READING)) or not call.is_public
            is_whole = Trait.ENDS_IN_NUL not in slot.traits or bool(words_of(slot.name) & CONTENTS)
            return (
                is_named,
                is_whole,
                slot.role in (Role.BYTES, Role.SUPPLY),
                self._popularity(call),
            )

        readers = [
            (call, next(at for at, each in enumerate(call.slots) if each.has_contents))
            for call in self._api.calls
            if call.takes_contents
        ]
        return sorted(readers, key=merit, reverse=True)

    def _steps_after(self, reader: Call) -> list[Call]:
        """That may go on to read what it was given."""
        kinds = [*reader.makes, *reader.needs][:1]
        families = [at for at in self._api.kinds if kinds and kinds[0] in self._api.lineage(at)]
        users = {each.key: each for kind in families for each in self._api.users[kind]}
        steps = [
            each
            for each in users.values()
            if (each.repeats and verb_in(each.name, _READING))
            or (each.makes and not reader.is_public)
        ]
        return sorted(
            steps, key=lambda at: (-self._times_after(reader, at), len(parts_of(at.name)))
        )

    def _times_after(self, first: Call, then: Call) -> int:
        """In how many tests and examples the one follows the other. Setting a field has no name."""
        earlier, later = (each.name.rpartition("::")[2] for each in (first, then))
        lists = ([use.name for use in each] for each in self._examples.sequences)
        starts = (
            (at, at.index(earlier) if earlier in at else len(at) * first.is_public) for at in lists
        )
        return sum(later in names[start:] for names, start in starts)

    def _frames(self, readers: Mapping[Call, int]) -> Iterator[Callable[[bytes], bytes]]:
        """Each makes an input of a sample: a reader alone, or with a call that reads on."""
        for reader, place in readers.items():
            steps = self._steps_after(reader)[:_MOST_STEPS]
            for step in (*steps[:1], None, *steps[1:]):
                yield functools.partial(self._fed, reader, place, step)

    def _fed(self, reader: Call, place: int, step: Call | None, sample: bytes) -> bytes:
        if not step:
            return self._written([(reader, {place: sample})])
        # The step's object first, which may be of a narrower kind than the reader's.
        calls = [*self._recipes[step.needs[0]]] if step.needs and not reader.makes else []
        before: list[tuple[Call, Values]] = [(each, {}) for each in calls]
        return self._written([*before, (reader, {place: sample}), (step, {})], loops=True)


def _plain(slot: Slot) -> int | float | bytes:
    """A value that is likely to be accepted."""
    if slot.has_contents:
        return b"" if Trait.MAY_BE_NULL in slot.traits else next(iter(slot.texts), b"a")
    if slot.role is Role.ROOM:
        return 1024
    if slot.role is Role.NUMBER and slot.is_free:
        return next(
            (value for _, value in slot.constants),
            0 if words_of(slot.name) & {"index", "i", "idx", "offset", "pos"} else 1,
        )
    return 1.0 if slot.role is Role.REAL else 0
