"""The calls that a replay has made, as runtime/calls/steps.c tells them, and calls as bytes."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fairwing.library.api.model import MAX_SLOTS, MOST_TURNS, Api, Call, Role, Slot, Trait
from fairwing.model.choices import Choice, Layout
from fairwing.model.messages import messages_of_last_input
from fairwing.model.sequences import (
    END_OF_CONTENTS,
    HEAD_BYTES,
    MARK,
    head_choice,
    head_of,
    spans_of_calls,
)

_LEAD, _ESCAPE = b"\xf5", b"\xf5\xc1"


class Value(NamedTuple):
    number: int  # of a buffer, its items; of an object, how many newer ones would have suited
    address: int  # 0: null
    start: int  # in the input
    end: int
    name: int = 0  # of an object


class Step(NamedTuple):
    number: int
    call: Call
    start: int  # in the input
    end: int  # 0: it tidies up, and is not in the input
    turns: int  # 0: it is within the loop of the step before
    values: Sequence[Value]
    has_succeeded: bool | None = None  # None: it never returned

    def name_of(self, place: int) -> int:
        """Of the object that it makes there. Its result is after its last slot."""
        return self.number * (MAX_SLOTS + 1) + place

    @property
    def objects(self) -> list[int]:
        """The names of those that it takes."""
        pairs = zip(self.call.slots, self.values, strict=True)
        return [at.name for slot, at in pairs if slot.role is Role.OBJECT and at.address]

    @property
    def destroyed(self) -> set[int]:
        pairs = zip(self.call.slots, self.values, strict=True)
        return {at.name for slot, at in pairs if Trait.IS_DESTROYED in slot.traits and at.address}

    @property
    def made(self) -> dict[int, str]:
        """The kind of each object, by its name. What a loop makes does not outlive it."""
        lasts = self.has_succeeded and self.turns == 1
        return {self.name_of(at): kind for at, kind in self.call.made_at.items() if lasts}


def read_steps(api: Api, output: str) -> list[Step]:
    steps: dict[int, Step] = {}
    messages = messages_of_last_input(output)
    is_whole = messages and messages[0][0] == "input"  # the library may print much
    for topic, content in messages if is_whole else ():
        if topic == "step" and (call := api.by_hash.get(content[1])):
            number, _, start, end, turns, *values = content
            steps[number] = Step(number, call, start, end, turns, [Value(*at) for at in values])
        elif topic == "return" and content[0] in steps:
            steps[content[0]] = steps[content[0]]._replace(has_succeeded=bool(content[1]))
    return [*steps.values()]


def are_of(steps: Sequence[Step], data: bytes) -> bool:
    """A process that fails between two inputs, or has changed its own, tells of other bytes."""
    calls = (each for each in steps if each.end)
    return bool(steps) and all(
        at.end <= len(data) and data.startswith(head_of(at.call.key), at.start) for at in calls
    )


def contents_at(data: bytes, value: Value) -> bytes:
    return data[value.start : value.end].replace(_ESCAPE, _LEAD)


def escaped(contents: bytes) -> bytes:
    for pair in (_ESCAPE, END_OF_CONTENTS, MARK):
        contents = contents.replace(pair, _ESCAPE + pair[1:])
    return contents


def encoded(call: Call, values: Mapping[int, int | float | bytes], repeats: int = 0) -> bytes:
    """A slot with no value gets zeros, or no contents."""
    parts, contents = [head_choice(call.key).value, bytes([repeats])], []
    for place, slot in enumerate(call.slots):
        value = values.get(place, b"")
        if isinstance(value, int | float):
            is_real = slot.role is Role.REAL
            value = (
                struct.pack("<d", value) if is_real else (int(value) % 2**64).to_bytes(8, "little")
            )
        if slot.has_contents:
            contents.append(escaped(value))
        else:
            parts.append(value[: slot.width].ljust(slot.width, b"\0"))
    return b"".join(parts) + END_OF_CONTENTS.join(contents)


def calls_in(data: bytes) -> Iterator[bytes]:
    """The bytes of each, whether or not it can be made."""
    return (data[start:end] for start, end in spans_of_calls(data))


def offset_of_contents(call: Call) -> int:
    return HEAD_BYTES + 1 + sum(each.width for each in call.slots)


def with_only(api: Api, steps: Sequence[Step], kept: Sequence[Step], data: bytes) -> bytes:
    """These calls of an input. Objects are counted from the newest, so each is counted again.

    A call whose object is no longer made gets the next newer one.
    """
    parts = []
    for step in kept:
        parts.append(own := bytearray(data[step.start : step.end]))
        for slot, value in zip(step.call.slots, step.values, strict=True):
            if slot.role is Role.OBJECT and value.address and value.end > value.start:
                then, now = (_objects_since(api, at, value, step, slot) for at in (steps, kept))
                own[value.start - step.start] = max(0, value.number - then + now)
    return b"".join(parts)


def _objects_since(api: Api, steps: Sequence[Step], first: Value, user: Step, slot: Slot) -> int:
    """How many that suit the slot are there for `user`, from the one that it took on."""
    earlier = [each for each in steps if each.number < user.number]
    gone = {name for each in earlier for name in each.destroyed}
    return sum(
        name >= first.name and name not in gone and slot.kind in api.lineage(kind)
        for each in earlier
        for name, kind in each.made.items()
    )


def layout_of(api: Api, steps: Sequence[Step], data: bytes) -> Layout:
    """Only the calls that were made, so that shrinking drops the rest."""
    calls = [each for each in steps if each.end]
    choices: list[Choice] = []
    spans = []
    for step in calls:
        first = len(choices)
        choices += _choices_of(step, data)
        spans.append((first, len(choices)))

    def without(span: tuple[int, int]) -> bytes:
        """The calls that destroy what it makes go with it."""
        dropped = calls[spans.index(span)]
        kept = [at for at in calls if at is not dropped and not at.destroyed & dropped.made.keys()]
        return with_only(api, calls, kept, data)

    return Layout(choices, spans, without=without)


def _choices_of(step: Step, data: bytes) -> Iterator[Choice]:
    yield head_choice(step.call.key)
    yield Choice(255 if step.turns == MOST_TURNS else step.turns - 1, 0, 255)
    pairs = [*zip(step.call.slots, step.values, strict=True)]
    for slot, value in (each for each in pairs if each[0].width):
        raw = data[value.start : value.end].ljust(slot.width, b"\0")
        if slot.role is Role.REAL:
            yield Choice(*struct.unpack("<d", raw))
        elif slot.role is Role.SCRATCH:
            yield Choice(raw, slot.width, slot.width)
        else:
            yield Choice(int.from_bytes(raw, "little"), 0, 256**slot.width - 1)
    yield from (Choice(contents_at(data, at)) for slot, at in pairs if slot.has_contents)


def contents_of_calls(data: bytes, call: Call, place: int) -> Iterator[bytes]:
    """Of one slot, in each call of this function, as they stand in the input."""
    start = offset_of_contents(call)
    earlier = sum(each.has_contents for each in call.slots[:place])
    for each in calls_in(data):
        if each.startswith(head_choice(call.key).value):
            yield from each[start:].split(END_OF_CONTENTS)[earlier : earlier + 1]
