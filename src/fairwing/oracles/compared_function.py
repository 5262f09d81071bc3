"""A C or C++ function as one side of a comparison. Both sides read an input in the same way."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.library.function.functions import Routine
from fairwing.library.reading import libclang
from fairwing.library.reading.declarations import Composite, Type
from fairwing.library.reading.units import UnitReader
from fairwing.oracles.function_results import ResultWriter
from fairwing.source.ownership import is_library
from fairwing.targets.function import FunctionTarget


@dataclass(frozen=True)
class _ObservedRoutine(Routine):
    records: Mapping[str, Composite]

    def harness(self, included: Path) -> str:
        super().harness(included)  # which refuses a name that cannot be included
        writer = ResultWriter(self.signature, self.arguments, self.cxx, self.records)
        return writer.source(str(included), self.gaps, self.lacks_object)


@dataclass(frozen=True, kw_only=True)
class ComparedFunction(FunctionTarget):
    ours: FunctionTarget  # what each parameter is for is decided here
    theirs: FunctionTarget

    @classmethod
    def of(
        cls, side: FunctionTarget, ours: FunctionTarget, theirs: FunctionTarget
    ) -> "ComparedFunction":
        fields = {each.name: getattr(side, each.name) for each in dataclasses.fields(side)}
        return cls(**fields, ours=ours, theirs=theirs)

    def _found(self) -> tuple[Routine, bool]:
        return self._routine, False

    @functools.cached_property
    def _routine(self) -> Routine:
        (ours, _), (theirs, _) = self.ours._found(), self.theirs._found()
        shapes = [
            [_shape(each.result), *(_shape(at.type) for at in each.parameters)]
            for each in (ours.signature, theirs.signature)
        ]
        if shapes[0] != shapes[1]:
            raise SetupError(f"{theirs.signature} has another signature than {ours.signature}")
        sides = _records_in(self.ours, ours.cxx), _records_in(self.theirs, ours.cxx)
        records = {name: _shared(each, sides[1].get(name, each)) for name, each in sides[0].items()}
        name = (ours if self.function == self.ours.function else theirs).signature.name
        routine = dataclasses.replace(ours, signature=ours.signature._replace(name=name))
        fields = (getattr(routine, each.name) for each in dataclasses.fields(routine))
        observed = _ObservedRoutine(*fields, records)  # type: ignore[call-arg]
        vars(observed).update(arguments=ours.arguments, gaps=ours.gaps)
        return observed


def _shape(kind: Type) -> object:
    """A change that leaves this alone does not change what a caller passes."""
    if kind.kind in ("reference", "rvalue") and kind.inner:
        return _shape(kind.inner)
    if kind.item:
        return ["byte" if kind.item.is_byte else _shape(kind.item)]
    return "number" if kind.is_number or kind.kind in ("bool", "enum") else kind.kind


def _records_in(side: FunctionTarget, cxx: bool) -> Mapping[str, Composite]:
    unit = libclang.parse(str(side.path.absolute()), cxx, side.options.cflags)
    return UnitReader(unit, cxx, lambda file: not is_library(file)).declarations.records


def _shared(ours: Composite, theirs: Composite) -> Composite:
    """With only the fields that both have."""
    known = {(each.name, each.type.kind) for each in theirs.fields}
    return ours._replace(fields=[at for at in ours.fields if (at.name, at.type.kind) in known])
