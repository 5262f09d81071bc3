"""What two versions of a function have in common, for a comparison of their results."""

import functools
from collections.abc import Mapping
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.library.reading import libclang
from fairwing.library.reading.declarations import Composite, Prototype, Type
from fairwing.library.reading.units import UnitReader
from fairwing.source.ownership import is_library

Records = Mapping[str, Composite]


def must_be_alike(ours: Prototype, theirs: Prototype) -> None:
    one, other = (
        [_shape(each.result), *(_shape(at.type) for at in each.parameters)]
        for each in (ours, theirs)
    )
    if one != other:
        raise SetupError(f"{theirs} has another signature than {ours}; compare them in a harness")


def _shape(kind: Type) -> object:
    """A change that leaves this alone does not change what a caller passes."""
    if kind.kind in ("reference", "rvalue") and kind.inner:
        return _shape(kind.inner)
    if kind.item:
        return ["byte" if kind.item.is_byte else _shape(kind.item)]
    return "number" if kind.is_number or kind.kind in ("bool", "enum") else kind.kind


@functools.cache
def records_in(source: Path, cxx: bool, flags: tuple[str, ...]) -> Records:
    unit = libclang.parse(str(source), cxx, flags)
    return UnitReader(unit, cxx, lambda file: not is_library(file)).declarations.records


def shared_records(ours: Records, theirs: Records) -> Records:
    """With only the fields that both have."""

    def shared(one: Composite, other: Composite) -> Composite:
        known = {(each.name, each.type.kind) for each in other.fields}
        return one._replace(fields=[at for at in one.fields if (at.name, at.type.kind) in known])

    return {name: shared(each, theirs.get(name, each)) for name, each in ours.items()}
