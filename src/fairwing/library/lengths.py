"""Pairs each buffer among a function's parameters with its length, or with its end."""

import itertools
import re
from collections.abc import Callable, Sequence

from fairwing.library.function.bodies import Usage
from fairwing.library.reading.declarations import Parameter
from fairwing.source.words import CONTENTS, END, LENGTH, OUTPUT, POSITION, SIZE, words_of

Uses = Callable[..., set[Usage]]  # of a parameter, or of a pair
UNKNOWN = {Usage.PASSED, Usage.STORED}
_ANY_BUFFER = CONTENTS | {"in", "input", "src", "source", "str", "string", "p", "ptr", "u", "i"}


def pairs_among(parameters: Sequence[Parameter], uses: Uses) -> dict[int, int]:
    """The position of each buffer's length or end."""
    buffers = [at for at, each in enumerate(parameters) if _is_array(each)]
    pairs: dict[int, int] = {}

    def join(at: int, other: int, is_next: bool) -> None:
        taken = {*pairs, *pairs.values()}
        is_free = 0 <= other < len(parameters) and taken.isdisjoint([at, other])
        if is_free and _measures(parameters[other], parameters[at], is_next, uses):
            pairs[at] = other

    for at, (other, each) in itertools.product(buffers, enumerate(parameters)):
        is_namesake = _own_words(each) and _own_words(each) == _own_words(parameters[at])
        if is_namesake and words_of(each.name) & LENGTH and other != at:
            join(at, other, is_next=True)
    for at in buffers:
        if at + 1 in buffers and _is_for_both(*parameters[at : at + 3], uses=uses):
            join(at, at + 2, is_next=True)
    for step in (1, -1):
        for at in buffers:
            join(at, at + step, step > 0)
    return pairs


def _is_array(parameter: Parameter) -> bool:
    item = parameter.type.inner if parameter.type.kind == "pointer" else None
    return bool(item and (item.is_byte or item.is_number))


def _is_read_only(buffer: Parameter) -> bool:
    return bool(buffer.type.inner and buffer.type.inner.is_const)


def _is_for_both(
    source: Parameter, to: Parameter, length: Parameter | None = None, *, uses: Uses
) -> bool:
    """As in `f(src, dst, len)`, where the length is at least that of the input."""
    is_plain = bool(length and words_of(length.name) <= LENGTH - {"max", "cap", "capacity"})
    return is_plain and _is_read_only(source) > _is_read_only(to) and _is_unsized(source, uses)


def _is_unsized(buffer: Parameter, uses: Uses) -> bool:
    """Nothing in it says where it ends."""
    return not uses(buffer) & {Usage.STRING, Usage.SCANNED}


def _own_words(parameter: Parameter) -> set[str]:
    """`src`, for both `src` and `srcSize`."""
    words = {re.sub(r"(?<=.)(len|size|length)$", "", at) for at in words_of(parameter.name)}
    return words - LENGTH - {"p", "ptr", "next", "buf", "buffer"}


def is_like(one: Parameter, other: Parameter) -> bool:
    """Both point at the same kind of item."""
    kinds = [each.type.inner if each.type.kind == "pointer" else None for each in (one, other)]
    return all(kinds) and len({(at.kind, at.bits) for at in kinds if at}) == 1


def _measures(length: Parameter, buffer: Parameter, is_next: bool, uses: Uses) -> bool:
    words, kind, item = words_of(length.name), length.type, buffer.type.inner
    assert item
    if is_like(length, buffer):
        return is_next and item.kind != "void" and _ends(length, buffer, uses)
    if kind.kind == "pointer" and kind.inner:
        # It says how much room there is, and is told how much was used.
        is_read_first = uses(length) & {Usage.READ, Usage.SET} == {Usage.READ}
        is_room = not item.is_const and item.is_byte and is_read_first
        return is_room and is_next and kind.inner.kind == "integer" and bool(words & LENGTH)
    is_lone = not item.is_const and not item.is_byte and not is_next
    if kind.kind != "integer" or is_lone:
        return False
    if is_named_for(length, buffer, SIZE):
        return True
    if Usage.SUBSCRIPT in uses(length) and Usage.BOUND not in uses(length):
        return False
    is_tied = bool(uses(length) & {Usage.BOUND, Usage.OFFSET})
    if is_named_for(length, buffer, LENGTH) and words != {"max"}:
        return is_tied or _is_unsized(buffer, uses)
    is_size = bool(words & LENGTH) or (is_next and ("size_t" in kind.aliases or not words))
    return is_size and is_tied and not words & (POSITION | {"flags", "seed", "depth"})


def is_named_for(length: Parameter, buffer: Parameter, measures: set[str]) -> bool:
    """As `size` and `srclen` are for `src`, and `tab_size` is not."""
    own = words_of(buffer.name) | _ANY_BUFFER | LENGTH | {buffer.name[:1]}
    own |= set() if _is_read_only(buffer) else OUTPUT
    words = {re.sub(r"(?<=.)(len|size|length)$", "", at) for at in words_of(length.name)}
    return bool(words_of(length.name) & measures) and words <= own


def _ends(end: Parameter, begin: Parameter, uses: Uses) -> bool:
    """By how the two are compared. A name alone says little: `last` may be a surname."""
    words, both = words_of(end.name), uses(begin, end)
    if not both & {Usage.BELOW, Usage.EQUAL} or words & {"begin", "start", "base", "first"}:
        return False
    if Usage.STRING in uses(end) or ("last" in words and Usage.UP_TO in both):
        return False
    return bool(words & END) or not uses(end) & {Usage.READ, Usage.COPIED, *UNKNOWN}


def may_need_nul(text: Parameter, length: Parameter, uses: Uses) -> bool:
    """A NUL after the end hides an overflow of one byte, but its lack would make one up."""
    if Usage.STRING in uses(text):
        return True
    if length.type.kind == "pointer" or is_named_for(length, text, SIZE):
        return False
    is_tied = bool(uses(length) & {Usage.BOUND, Usage.OFFSET})
    return not is_tied or bool(uses(text) & {Usage.SCANNED, Usage.PASSED})


def assumed_uses(*parameters: Parameter) -> set[Usage]:
    """Where there is no body to read. To take a number for a length does less harm than not to."""
    if parameters[1:]:
        begin, end = (words_of(each.name) for each in parameters)
        is_named = end & (END - {"last"}) and end <= END | begin | _ANY_BUFFER | {"doc"}
        return {Usage.BELOW} if is_named else set()
    if parameters[0].type.kind == "integer":
        return {Usage.BOUND}
    return {Usage.READ, Usage.PASSED}
