"""Puts what a lead has shown into a sentence, in the words of the source."""

from collections.abc import Sequence

from fairwing.model.causes import name_of_bytes, number_text
from fairwing.model.program import Location
from fairwing.source.excerpts import Excerpts, shortened
from fairwing.source.operands import operand_name
from fairwing.triage.causes.arguments import ChangedCall
from fairwing.triage.causes.fields import Decimal, Field, Integer, Length
from fairwing.triage.causes.leads import Lead, Witness


class Wording:
    def __init__(self, lead: Lead, call: ChangedCall | None, excerpts: Excerpts) -> None:
        """`call` is what the field changes in a typed target, whose bytes say nothing."""
        self._sweep, self._field, self._bound = lead.sweep, lead.sweep.field, lead.bound
        self._call, self._excerpts = call, excerpts

    def of_value(self, witness: Witness) -> str | None:
        """None if its line does not say what the site sees."""
        site, place = witness.site, witness.location
        line = self._excerpts.text(place.file, place.line)
        name = operand_name(line, site.kind, site.constant, site.width)
        if witness.is_score or witness.operand or not name:
            return None
        name, source = f"`{shortened(name)}`", self._source()
        if not witness.is_direct:
            subject = f"{name} at {place.short}, which depends on {source},"
            return f"fails when {subject} is {self._range_seen(witness)}"
        if source == f"argument {name}":
            subject = f"{source}, used at {place.short},"
        else:
            verb = "which is" if isinstance(self._field, Length) else "read from"
            subject = f"{name}, {verb} {source} at {place.short},"
        return f"fails when {subject} is {self._range()}"

    def of_field(self, place: Location | None) -> str:
        field, call = self._field, self._call
        if not call or (call.passing and isinstance(field, Integer) and field.is_drawn):
            return f"fails when {self._source()}{self._use(place)} is {self._range()}"
        if call.keyword:
            values = f"{call.failing}, and not {call.passing}"
            return f"fails when {call.subject}{self._use(place)} is {values}"
        otherwise = f"with `{call.passing}`" if call.passing else "without it"
        return f"fails with `{call.failing}`, and passes {otherwise}"

    def of_keyword(self, offsets: Sequence[int], place: Location) -> str:
        """For several bytes that one comparison wants as they are."""
        text = shortened(repr(bytes(self._field.data[at] for at in offsets))[1:])
        if self._call:
            return f"fails when {self._source()}{self._use(place)} has {text}"
        return f"fails when {name_of_bytes(offsets)}{self._use(place)} are {text}"

    def _use(self, place: Location | None) -> str:
        if not place:
            return ""
        statement = self._excerpts.statement_at(place.file, place.line).rstrip(";")
        return f", used {f'in `{statement}` ' if statement else ''}at {place.short},"

    def _source(self) -> str:
        field = self._field
        if self._call:
            return self._call.subject
        if isinstance(field, Length):
            return "the input's length"
        name = name_of_bytes(field.offsets)
        if isinstance(field, Decimal):
            return f"the decimal number at {name}"
        return f"the {field.order}-endian number at {name}" if field.size > 1 else name

    def _range(self) -> str:
        """Only an exact bound is stated as one. The one that decides comes first."""
        bound, (low, high), values = self._bound, self._sweep.bounds, self._sweep.within()
        least, most = self._field.limits
        first, last = low.failing if low else least, high.failing if high else most
        if first == last or not all(each.is_exact for each in (low, high) if each):
            return _between(values[0], values[-1])
        if bound == low:
            return f"above {number_text(bound.passing)}" + f", up to {number_text(last)}" * bool(
                high
            )
        return f"below {number_text(bound.passing)}" + f", down to {number_text(first)}" * bool(low)

    def _range_seen(self, witness: Witness) -> str:
        least, most = min(witness.values.values()), max(witness.values.values())
        if least == most or all(self._sweep.bounds) or not self._bound.is_exact:
            return _between(least, most)
        return (
            f"{number_text(least)} or more" if witness.is_high else f"{number_text(most)} or less"
        )


def change_of(field: Field, value: int) -> str:
    """What the input with this value has, that the failing one has not."""
    if not isinstance(field, Length):
        numbers = f"{number_text(value)} for {number_text(field.value)}"
        return f"has {numbers} at {name_of_bytes(field.offsets)}"
    added = value - field.value
    if added < 0:
        return f"lacks {name_of_bytes(range(field.end + added, field.end))}"
    return f"has {added:,} more byte{'s' * (added > 1)} at offset {field.end}"


def _between(least: float, most: float) -> str:
    if least == most:
        return number_text(least)
    return f"from {number_text(least)} to {number_text(most)}"
