"""Puts what a sweep has shown into a sentence, in the words of the source."""

import ast
from collections.abc import Sequence
from pathlib import PurePath

from fairwing.model.causes import name_of_bytes
from fairwing.model.program import Location
from fairwing.source.excerpts import Excerpts, shortened
from fairwing.source.operands import operand_name
from fairwing.triage.causes.fields import Decimal, Field, Integer, Length
from fairwing.triage.causes.separating import Witness
from fairwing.triage.causes.sweeps import Sweep

_LEAST_IN_HEX = 1 << 16


class Wording:
    def __init__(self, sweep: Sweep, argument: str | None, excerpts: Excerpts) -> None:
        """`argument` is the one that the field is part of, for a typed target."""
        self._sweep, self._argument, self._excerpts = sweep, argument, excerpts

    def of_value(self, witness: Witness) -> str | None:
        """None if its line does not say what the site sees."""
        if witness.is_score or witness.operand:
            return None
        site, place = witness.site, witness.location
        line = self._excerpts.text(place.file, place.line)
        if not (name := operand_name(line, site.kind, site.constant, site.width)):
            return None
        name, source = f"`{shortened(name)}`", self._source()
        if not witness.is_direct:
            subject = f"{name} at {_short(place)}, which depends on {source},"
            return f"fails when {subject} is {self._range_seen(witness)}"
        if source == f"argument {name}":
            subject = f"argument {name}, used at {_short(place)},"
        else:
            subject = f"{name}, {self._verb()} {source} at {_short(place)},"
        return f"fails when {subject} is {self._range()}"

    def of_field(self, place: Location | None) -> str:
        return f"fails when {self._source()}{self._use(place)} is {self._range()}"

    def of_keyword(self, offsets: Sequence[int], place: Location | None) -> str:
        """For several bytes that one comparison wants as they are."""
        text = shortened(repr(bytes(self._sweep.field.data[at] for at in sorted(offsets)))[1:])
        subject = f"argument `{self._argument}`" if self._argument else name_of_bytes(offsets)
        return f"fails when {subject}{self._use(place)} {'has' if self._argument else 'are'} {text}"

    def _use(self, place: Location | None) -> str:
        if not place:
            return ""
        statement = self._excerpts.statement_at(place.file, place.line).rstrip(";")
        return f", used {f'in `{statement}` ' if statement else ''}at {_short(place)},"

    def _verb(self) -> str:
        return "which is" if isinstance(self._sweep.field, Length) else "read from"

    def _source(self) -> str:
        field, argument = self._sweep.field, self._argument
        if isinstance(field, Length):
            return "the input's length" + (f" (in `{argument}`)" if argument else "")
        if argument and isinstance(field, Integer) and field.is_drawn:
            return f"argument `{argument}`"
        name = name_of_bytes(field.offsets) + (f" (in `{argument}`)" if argument else "")
        if isinstance(field, Decimal):
            return f"the decimal number at {name}"
        return f"the {field.order}-endian number at {name}" if field.size > 1 else name

    def _range(self) -> str:
        """Only an exact bound is stated as one."""
        low, high = bounds = self._sweep.bounds
        is_exact = all(abs(each.failing - each.passing) == 1 for each in bounds if each)
        if is_exact and low and not high:
            return f"above {_number(low.passing)}"
        if is_exact and high and not low:
            least = self._sweep.field.limits[0]
            return _number(least) if high.failing == least else f"below {_number(high.passing)}"
        values = self._sweep.within()
        if is_exact and low and high:
            values = [low.failing, high.failing]
        return _between(values[0], values[-1])

    def _range_seen(self, witness: Witness) -> str:
        least, most = min(witness.values.values()), max(witness.values.values())
        if least == most or all(self._sweep.bounds):
            return _between(least, most)
        return f"{_number(least)} or more" if witness.is_high else f"{_number(most)} or less"


def change_of(field: Field, value: int) -> str:
    """Says what an input with this value has, that the failing one has not."""
    if not isinstance(field, Length):
        return f"has {_number(value)} for {_number(field.value)} at {name_of_bytes(field.offsets)}"
    added = value - field.value
    if added < 0:
        return f"lacks {name_of_bytes(range(field.end + added, field.end))}"
    return f"has {added:,} more byte{'s' * (added > 1)} at offset {field.end}"


def _between(least: float, most: float) -> str:
    return _number(least) if least == most else f"from {_number(least)} to {_number(most)}"


def _number(value: float) -> str:
    """A double holds 53 bits, so a larger number that came through one is approximate."""
    if isinstance(value, float) and not (value.is_integer() and abs(value) <= 1 << 53):
        return f"{value:.6g}"
    whole = int(value)
    is_round = whole.bit_count() == 1 or (whole + 1).bit_count() == 1
    return f"{whole:#x}" if whole >= _LEAST_IN_HEX - 1 and is_round else str(whole)


def _short(place: Location) -> str:
    return f"{PurePath(place.file).name}:{place.line}"


def changed_argument(failing: str, passing: str) -> str | None:
    """The innermost keyword whose value is all that differs between two calls in Python."""
    try:
        pair: tuple[ast.AST, ast.AST] = ast.parse(failing), ast.parse(passing)
    except (SyntaxError, ValueError, RecursionError):
        return None
    name = None
    while True:
        one, other = ([*ast.iter_child_nodes(node)] for node in pair)
        differing = [
            at for at in zip(one, other, strict=False) if ast.dump(at[0]) != ast.dump(at[1])
        ]
        if len(one) != len(other) or len(differing) != 1:
            return name
        pair = differing[0]
        name = pair[0].arg if isinstance(pair[0], ast.keyword) else name
