"""The unusual ways to run an input, and what an oracle says of one that it finds wrong."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

OracleName = Literal["against", "fills", "faults"]


class Injection(NamedTuple):
    """What is done to one run. `struct fw_injection` explains the fields."""

    is_filled: bool = False
    fills: tuple[int, int] = (0, 0)
    second_variables: int = 0
    second_blocks: int = 0
    second_bytes: int = 0
    shows_block: bool = False
    lists_calls: bool = False
    fault_lasts: bool = False
    fault_occurrence: int = 0
    fault_context: int = 0


class Fault(NamedTuple):
    """A call that is made to fail. It is named by its source, so that it outlasts a rebuild."""

    call: str  # such as malloc
    place: str  # FILE:LINE, for people
    lines: Sequence[str]  # of its stack, innermost first, named as in a signature
    function: str  # that makes the call
    occurrence: int  # among the calls with that stack, from 0
    lasts: bool  # True: the later calls from that line fail too
    build: str  # a digest of the one in which it was last seen

    def __str__(self) -> str:
        return f"{self.call} {'keeps failing' if self.lasts else 'fails'} at {self.place}"


class Piece(NamedTuple):
    """Of a result. runtime/faults/results.h has the forms."""

    form: str
    label: str
    text: str  # each byte as the character of that number


class Way(NamedTuple):
    """What it takes, beside its input, to show a finding again."""

    oracle: OracleName
    fault: Fault | None = None  # None, for that oracle: any
    against: str = ""  # as the option would say it in any folder
    expected: Sequence[Piece] | None = None  # the other side's result, unless some of it varies

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"fault": self.fault and self.fault._asdict()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Way":
        way = cls(**fields)
        if fault := fields.get("fault"):
            way = way._replace(fault=Fault(**fault | {"lines": tuple(fault["lines"])}))
        expected = way.expected
        return way._replace(expected=None if expected is None else [Piece(*at) for at in expected])


class Wrong(NamedTuple):
    """The report of a run that did not crash."""

    kind: str  # of the finding
    summary: str
    text: str
    # The function, file, line and function's first line of what is at fault, if that is known.
    places: Sequence[tuple[str, str, int, int]] = ()
    names: Sequence[str] = ()  # that tell it from other findings
