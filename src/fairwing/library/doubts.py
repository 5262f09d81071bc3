"""Reasons to think that a sequence of calls has failed by the caller's fault.

They are read from the steps of a failing run and from its report. Nothing here runs anything.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fairwing.library.api.callbacks import RETURNS_NONE
from fairwing.library.api.model import MEMORY, SCRATCH_BYTES, Role, Slot, Trait, type_of
from fairwing.library.dispatcher import THUNK
from fairwing.library.reading.examples import Examples
from fairwing.library.steps import Step, Value
from fairwing.source.words import LENGTH, POSITION, parts_of, words_of

ONLY_AFTER_OTHERS = "it does not fail by itself, so earlier inputs may have misused the library"
NO_WITNESS = "no other bytes were found with which the same calls pass, so they may be a misuse"
_ADDRESS = re.compile(r"(?:address|malloc\(\)-ed:|region \[) ?0x([0-9a-f]+)")
_BLOCK_BEFORE = re.compile(r"(?:after|right of) \d+-byte region \[0x([0-9a-f]+)")
_OWN_ASSERTION = re.compile(r"Assertion `(.*)' failed")  # the C++ library quotes otherwise
_THUNK = re.compile(rf"{THUNK}(\d+)")
_ABOUT_LIFE = re.compile(r"use-after|double-free|bad-free|-mismatch|not point to an object")
_FREED_BADLY = re.compile(r"^(free\(\): |double free or)", re.MULTILINE)  # as glibc says it
_ABOUT_OWN_MEMORY = re.compile(r"buffer-(over|under)flow|out of bounds|use-after-free")
_BRACKETS = {"close": ("open",), "end": ("begin", "start"), "leave": ("enter",), "exit": ("enter",)}
_LARGEST_MODEST, _LARGEST_HEAD_BYTES = 16, 256
_REAL_ONE = 0x3FF0 << 48


class Symptom(NamedTuple):
    """What a report says."""

    kind: str
    error: str
    text: str  # with the names of functions
    function: str  # in which it fails
    is_null: bool = False
    is_stop: bool = False


class Case:
    """Each method that is a doubt yields its reasons."""

    def __init__(self, steps: Sequence[Step], symptom: Symptom) -> None:
        self.steps, self.symptom = steps, symptom
        self.calls = [each for each in steps if each.end]  # that the input has
        self._objects = {name for each in steps for name in each.objects}
        self._addresses = [int(each, 16) for each in _ADDRESS.findall(symptom.text)[:2]]
        self._thunks = [*map(int, _THUNK.findall(symptom.text))]  # of each stack
        if symptom.kind == "leak":  # the call that allocated
            blamed = [each for each in steps if [each.call.hash] == self._thunks[:1]]
        else:
            blamed = [each for each in steps if each.has_succeeded is None]
        self.failing = (blamed or steps)[-1]

    def arguments(self) -> Iterator[tuple[Step, Slot, Value]]:
        for step in self.steps:
            yield from ((step, *each) for each in zip(step.call.slots, step.values, strict=True))

    def plain_doubt(self, public: Collection[str]) -> str | None:
        """One that fewer calls would not remove. `public` are the API's functions."""
        function = self.symptom.function.partition("(")[0].partition("[")[0]
        is_at_entry = function in public and self.failing.turns <= 1
        reasons = *self._of_memory(), *self._of_arguments(is_at_entry), *self._of_brackets(public)
        return next(
            iter((*reasons, *(self._of_requirement(function) if is_at_entry else ()))), None
        )

    def doubt_of_fewest(self, examples: Examples) -> str | None:
        """Once every call that is left is needed, and every number is as plain as it can be."""
        reasons = *self._of_ownership(), *self._of_values(), *self._of_order(examples)
        return next(iter((*reasons, *self._of_failures(), *self._of_kinds())), None)

    def needs_no_witness(self) -> bool:
        """No caller is to blame if the plain methods of one object misuse the library's memory."""
        is_plain = all(each.call.is_public for each in self.calls)
        is_plain &= not any(slot.is_guess for _, slot, _ in self.arguments())
        has_gone_well = all(each.has_succeeded is not False for each in self.steps)
        is_misuse = bool(_ABOUT_OWN_MEMORY.search(self.symptom.error))
        is_misuse &= not any(
            slot.role is not Role.OBJECT and value.address in self._addresses
            for _, slot, value in self.arguments()
        )
        return is_plain and has_gone_well and is_misuse and len(self._objects) == 1

    def overrun_texts(self) -> Iterator[tuple[Step, Slot, Value]]:
        start = [int(each, 16) for each in _BLOCK_BEFORE.findall(self.symptom.text)[:1]]
        for step, slot, value in self.arguments():
            if Trait.ENDS_IN_NUL in slot.traits and [value.address] == start:
                yield step, slot, value

    def _of_memory(self) -> Iterator[str]:
        """That the caller has provided."""
        for step, slot, value in self.arguments():
            is_scratch = slot.role in (Role.SCRATCH, Role.PADDED, Role.MADE)
            is_near = value.address and any(
                abs(at - value.address) < 2 * SCRATCH_BYTES for at in self._addresses
            )
            is_it = value.address in self._addresses and slot.role is not Role.OBJECT
            if (is_scratch and is_near) or (is_it and step.call.key.startswith("fill ")):
                yield f"nothing says what memory {step.call.name} needs for `{slot.name}`"
            elif is_it and _ABOUT_LIFE.search(self.symptom.error):
                yield f"{step.call.name} may take `{slot.name}` for its own"
            elif is_it and step.call.makes and self._has_object_just_before(value.address):
                yield f"{step.call.name} may need a `{slot.name}` that the library has made"

    def _has_object_just_before(self, start: int) -> bool:
        """As when a function finds a struct from a pointer to its last member."""
        objects = (each.address for each in self.failing.values if each.address)
        return any(start - _LARGEST_HEAD_BYTES < at <= self._addresses[0] < start for at in objects)

    def _of_arguments(self, is_at_entry: bool) -> Iterator[str]:
        step, symptom = self.failing, self.symptom
        name, is_in_ours = step.call.name, any(at.address in self._addresses for at in step.values)
        may_index = is_in_ours or (is_at_entry and not step.call.takes_contents)
        for slot, value in zip(step.call.slots, step.values, strict=True):
            is_null = Trait.MAY_BE_NULL in slot.traits and not value.address
            is_position = slot.is_free and words_of(slot.name) & (POSITION | LENGTH)
            if is_null and (symptom.is_null or symptom.is_stop):
                yield f"{name} may not allow NULL for `{slot.name}` here"
            elif is_position and may_index and symptom.kind != "leak":
                yield f"the caller of {name} may have to keep `{slot.name}` in range"
            elif slot.role is Role.BYTES and slot.size > 1 and not value.number:
                yield f"{name} may not allow `{slot.name}` to be empty"

    def _of_requirement(self, function: str) -> Iterator[str]:
        """An assertion on what the call has read is a bug. Any other is a precondition."""
        call, assertion = self.failing.call, _OWN_ASSERTION.search(self.symptom.text)
        reads = any(
            each.has_contents and (each.role is not Role.BYTES or "const" in each.spelling)
            for each in call.slots
        )
        if assertion:
            names = re.findall(r"\w+", assertion[1])
            is_required = not reads or any(each in names for each in call.parameter_names)
        else:
            has_bytes = any(each.call.takes_contents for each in self.calls)
            is_required = (
                self.symptom.is_null and not reads and (call.takes_contents or not has_bytes)
            )
        if is_required:
            yield f"{function} may require what the caller has not seen to"

    def _of_brackets(self, public: Collection[str]) -> Iterator[str]:
        """Such as `end_list` with no `begin_list`, after which the object may be in any state."""
        names = {parts_of(each): each for each in public}
        unclosed = Counter[tuple[str, ...]]()
        for step in self.calls:
            unclosed[parts := parts_of(step.call.name)] += step.turns
            openers = [
                (*parts[:at], opening, *parts[at + 1 :])
                for at, part in enumerate(parts[:-1])  # a last one ends the object itself
                for opening in _BRACKETS.get(part, ())
            ]
            for opener in filter(names.__contains__, openers):
                unclosed[opener] -= step.turns
                if unclosed[opener] < 0:
                    yield f"{step.call.name} is called more often than {names[opener]}"

    def _of_ownership(self) -> Iterator[str]:
        step, symptom, thunks = self.failing, self.symptom, self._thunks
        # A stack that was cut short is a deep one, and so most likely of the same call.
        is_within_one_call = thunks[0] == thunks[1] if thunks[1:] else "freed by" in symptom.text
        is_within_one_call &= sum(at.turns or 1 for at in self.steps if at.call is step.call) == 1
        is_about_life = _ABOUT_LIFE.search(symptom.error) or _FREED_BADLY.search(symptom.text)
        if is_about_life and len(self._objects) > 1 and not is_within_one_call:
            yield "an object may have been used after one that it needs was changed or freed"
        is_endless = symptom.kind == "timeout" or symptom.error == "stack-overflow"
        if is_endless and not step.call.takes_contents and any(at.objects[1:] for at in self.calls):
            yield "the objects may have been joined in a way that the library does not allow"
        is_simple = len(self._objects) == 1 and len(self.calls) <= 2
        hands_out = any(at.role is Role.SCRATCH and "*" in at.item for at in step.call.slots)
        result = step.call.result  # a `void *` that is given to `free` may be more than a block
        hands_out |= result.kind == MEMORY and "void" in result.type.spelling
        if symptom.kind == "leak" and (hands_out or (step.has_succeeded and not is_simple)):
            yield f"the caller may have to free something that {step.call.name} has made"

    def _of_values(self) -> Iterator[str]:
        symptom = self.symptom
        is_wild = symptom.is_null or symptom.is_stop or re.search("SEGV|misaligned", symptom.error)
        for step in self.calls if symptom.is_null else ():
            if any(RETURNS_NONE in each for each in step.call.helpers):
                yield f"the callback that {step.call.name} is given may not return NULL"
        for step, slot, value in self.arguments():
            name, is_own = step.call.name, step is self.failing
            is_modest = slot.role is Role.NUMBER and value.number <= _LARGEST_MODEST
            if is_unusual(slot, value) and (is_own or not is_modest):
                yield f"it needs a value of `{slot.name}` that {name} may not allow"
            elif is_own and slot.item and slot.has_contents and value.number > _LARGEST_MODEST:
                yield f"{name} may not allow so many of `{slot.name}`"
            elif slot.is_guess and is_wild and (is_own or slot.role is not Role.SCRATCH):
                yield f"nothing says what `{slot.name}` of {name} has to hold"

    def _of_failures(self) -> Iterator[str]:
        """A call that fails may leave an object unfit for use, though not unfit to be freed."""
        last, error = self.failing, self.symptom.error
        is_freeing = any(Trait.IS_DESTROYED in each.traits for each in last.call.slots)
        is_corrupt = _ABOUT_OWN_MEMORY.search(error) or _ABOUT_LIFE.search(error)
        if is_freeing or is_corrupt or self.symptom.kind == "leak":
            return
        for step in self.calls:
            if step.has_succeeded is False and set(step.objects) & set(last.objects):
                yield f"{last.call.name} is given an object on which {step.call.name} has failed"

    def _of_kinds(self) -> Iterator[str]:
        """Parts of a library may each have their own use for one struct, or for a bare pointer."""
        makers = {each.name_of(len(each.values)): each.call for each in self.steps}
        for step, slot, value in self.arguments():
            maker = makers.get(value.name) if slot.role is Role.OBJECT and value.address else None
            if not maker or type_of((result := maker.result).kind) != type_of(slot.kind):
                continue
            is_bare = result.type.item and result.type.item.kind == "void"
            is_renamed = _family(result.type.spelling) != _family(slot.spelling)
            if is_renamed or (is_bare and result.kind != slot.kind):
                yield f"{step.call.name} may not take what {maker.name} makes"

    def _of_order(self, examples: Examples) -> Iterator[str]:
        """Where the project's own code shows what follows a call, another sequel is a guess."""
        call, earlier = (
            self.failing.call,
            (at for at in self.calls if at.number < self.failing.number),
        )
        readers = [at.call for at in earlier if at.call.takes_contents and at.call.is_public]
        is_changing = any(Trait.IS_CHANGED in each.traits for each in call.slots)
        is_sequel = self.failing.end and readers and not call.takes_contents
        if is_sequel and (is_changing or self.symptom.is_null):
            first, then = (each.name.rpartition("::")[2] for each in (readers[-1], call))
            if examples.shows_no_sequel(first, then):
                yield f"none of the project's own code calls {call.name} after {readers[-1].name}"


def _family(spelling: str) -> tuple[str, ...]:
    return parts_of(re.sub(r"\b(const|struct|class|volatile)\b", "", spelling))[:1]


def is_unusual(slot: Slot, value: Value) -> bool:
    """A value that nothing vouches for."""
    is_named = any((constant - value.number) & slot.mask == 0 for _, constant in slot.constants)
    is_one = value.number == {Role.NUMBER: 1, Role.REAL: _REAL_ONE}.get(slot.role)
    return slot.is_free and bool(value.number) and not is_one and not is_named
