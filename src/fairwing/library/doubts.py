"""Reasons to think that a sequence of calls has failed by the caller's fault.

Each takes the steps of a failing run. None of them runs anything.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairwing.library.api.model import SCRATCH_BYTES, Role, Slot, Trait
from fairwing.library.dispatcher import THUNK
from fairwing.library.reading.examples import Examples
from fairwing.library.steps import Step, Value
from fairwing.library.words import LENGTH, POSITION, words_of

ONLY_AFTER_OTHERS = "it does not fail by itself, so earlier inputs may have misused the library"
NO_WITNESS = "no other bytes were found with which the same calls pass, so they may be a misuse"
_ADDRESS = re.compile(r"(?:address|malloc\(\)-ed:|region \[) ?0x([0-9a-f]+)")
_THUNK = re.compile(rf"{THUNK}(\d+)")
_ABOUT_LIFE = re.compile(
    r"use-after|double-free|bad-free|dealloc-mismatch|type-mismatch|not point to an object"
)
_ABOUT_BOUNDS = re.compile(r"buffer-(over|under)flow|out of bounds")
_LARGEST_MODEST = 16


class Symptom(NamedTuple):
    """What a report says."""

    kind: str
    error: str
    text: str  # with the names of functions
    function: str  # in which it fails
    is_null: bool = False
    is_stop: bool = False


def failing_step(steps: Sequence[Step], symptom: Symptom) -> Step:
    """For a leak, the one that allocated."""
    named = _THUNK.search(symptom.text) if symptom.kind == "leak" else None
    blamed = (
        at
        for at in steps[::-1]
        if (at.call.hash == int(named[1]) if named else at.has_succeeded is None)
    )
    return next(blamed, steps[-1])


def _pairs(step: Step) -> Iterator[tuple[Slot, Value]]:
    return zip(step.call.slots, step.values, strict=True)


def plain_doubt(steps: Sequence[Step], symptom: Symptom, public: set[str]) -> str | None:
    """One that fewer calls would not remove."""
    step, addresses = (
        failing_step(steps, symptom),
        [int(at, 16) for at in _ADDRESS.findall(symptom.text)[:2]],
    )
    name = step.call.name
    for each in steps:
        for slot, value in _pairs(each):
            is_scratch = slot.role in (Role.SCRATCH, Role.PADDED, Role.MADE)
            is_near = any(abs(at - value.address) < 2 * SCRATCH_BYTES for at in addresses)
            is_in_fields = value.address in addresses and each.call.key.startswith("fill ")
            if (is_scratch and is_near) or is_in_fields:
                return f"nothing says what memory {each.call.name} needs for `{slot.name}`"
            if (
                value.address in addresses
                and slot.role is not Role.OBJECT
                and _ABOUT_LIFE.search(symptom.error)
            ):
                return f"{each.call.name} may take `{slot.name}` for its own"
    is_refusal = symptom.is_null or symptom.is_stop
    for slot, value in _pairs(step):
        if is_refusal and Trait.MAY_BE_NULL in slot.traits and not value.address:
            return f"{name} may not allow NULL for `{slot.name}` here"
        is_position = slot.is_free and words_of(slot.name) & (POSITION | LENGTH)
        is_in_ours = any(at.address in addresses for at in step.values)
        if is_position and symptom.kind != "leak" and (is_in_ours or not step.call.takes_contents):
            return f"the caller of {name} may have to keep `{slot.name}` in range"
        if (
            slot.has_contents
            and not value.number
            and Trait.ENDS_IN_NUL not in slot.traits
            and slot.role is Role.BYTES
            and slot.size > 1
        ):
            return f"{name} may not allow `{slot.name}` to be empty"
    is_at_entry = symptom.function.partition("(")[0] in public and step.turns <= 1
    assertion = re.search(r"Assertion [`'](.*)' failed", symptom.text)
    named = assertion and set(step.call.parameter_names) & set(re.findall(r"\w+", assertion[1]))
    reads_bytes = any(
        at.has_contents and (at.role is not Role.BYTES or "const" in at.spelling)
        for at in step.call.slots
    )
    if is_refusal and is_at_entry and (named or not reads_bytes):
        return f"{symptom.function.partition('(')[0]} may require what the caller has not seen to"
    return None


def doubt_of_fewest(steps: Sequence[Step], symptom: Symptom) -> str | None:
    """Once every call that is left is needed, and every number is as plain as it can be."""
    step, objects = failing_step(steps, symptom), objects_in(steps)
    calls = _THUNK.findall(symptom.text)
    is_within_one_call = calls[0] == calls[1] if calls[1:] else "freed by" in symptom.text
    is_tangled = any(
        Trait.IS_CHANGED in slot.traits
        for at in steps
        if at.end and len(at.objects) > 1
        for slot, _ in _pairs(at)
    )
    if _ABOUT_LIFE.search(symptom.error) and len(objects) > 1 and not is_within_one_call:
        return (
            "one object may have been used after another, which it depends on, was changed or freed"
        )
    if (
        is_tangled
        and not step.call.takes_contents
        and symptom.error.endswith(("stack-overflow", "timeout"))
    ):
        return "the objects may have been joined in a way that the library does not allow"
    if (
        symptom.kind == "leak"
        and step.has_succeeded
        and (len(objects) != 1 or len([at for at in steps if at.end]) > 2)
    ):
        return f"the caller may have to free something that {step.call.name} has made"
    if symptom.kind == "leak" and any(
        at.role is Role.SCRATCH and at.item.endswith("*") for at in step.call.slots
    ):
        return f"the caller may have to free something that {step.call.name} has handed out"
    for each in steps:
        for slot, value in _pairs(each):
            if is_unusual(slot, value) and (
                each is step or slot.role is not Role.NUMBER or value.number > _LARGEST_MODEST
            ):
                return f"it needs a value of `{slot.name}` that {each.call.name} may not allow"
            if each is step and slot.item and slot.has_contents and value.number > _LARGEST_MODEST:
                return f"{each.call.name} may not allow so many of `{slot.name}`"
            is_wild = (
                symptom.is_null or symptom.is_stop or re.search("SEGV|misaligned", symptom.error)
            )
            if slot.is_guess and is_wild and (each is step or slot.role is not Role.SCRATCH):
                return f"nothing says what `{slot.name}` of {each.call.name} has to hold"
    return None


def doubt_of_order(steps: Sequence[Step], symptom: Symptom, examples: Examples) -> str | None:
    """Where the project's own code shows what follows a call, another sequel is a guess."""
    step = failing_step(steps, symptom)
    is_changing = any(Trait.IS_CHANGED in each.traits for each in step.call.slots)
    readers = [
        each.call
        for each in steps
        if each.call.takes_contents and each.call.is_public and each.number < step.number
    ]
    if not (step.end and is_changing and readers) or step.call.takes_contents:
        return None
    later, first = (each.name.rpartition("::")[2] for each in (step.call, readers[-1]))
    files = {
        name: {use.file for each in examples.sequences for use in each if use.name == name}
        for name in (first, later)
    }
    is_shown = any({first, later} <= {use.name for use in each} for each in examples.sequences)
    if (
        files[first]
        and not is_shown
        and not (len(files[later]) > 1 and files[first] & files[later])
    ):
        return f"none of the project's own code calls {step.call.name} after {readers[-1].name}"
    return None


def overrun_texts(steps: Sequence[Step], symptom: Symptom) -> Iterator[tuple[Step, Slot, Value]]:
    block = re.search(r"(?:after|right of) \d+-byte region \[0x([0-9a-f]+)", symptom.text)
    for step in steps if block else ():
        for slot, value in _pairs(step):
            if block and Trait.ENDS_IN_NUL in slot.traits and value.address == int(block[1], 16):
                yield step, slot, value


def objects_in(steps: Sequence[Step]) -> set[int]:
    return {name for each in steps for name in each.objects}


def is_unusual(slot: Slot, value: Value) -> bool:
    """A number that nothing vouches for."""
    is_named = any((constant - value.number) & slot.mask == 0 for _, constant in slot.constants)
    is_one = value.number == (0x3FF0 << 48 if slot.role is Role.REAL else 1)
    is_one &= slot.role in (Role.NUMBER, Role.REAL)
    return slot.is_free and bool(value.number) and not is_one and not is_named


def needs_no_witness(steps: Sequence[Step], symptom: Symptom) -> bool:
    """No caller is to blame if the plain methods of one object misuse the library's own memory."""
    slots = [slot for step in steps for slot in step.call.slots]
    is_plain = all(each.call.is_public or not each.end for each in steps) and not any(
        at.is_guess for at in slots
    )
    is_misuse = _ABOUT_BOUNDS.search(symptom.error) or "use-after-free" in symptom.error
    has_gone_well = all(each.has_succeeded is not False for each in steps)
    return is_plain and has_gone_well and bool(is_misuse) and len(objects_in(steps)) == 1
