"""What two findings have in common if they probably have one cause.

The rules were chosen on the libraries of `python -m bench check causes`.
"""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from fairwing.model.findings import id_of
from fairwing.model.program import Location
from fairwing.source.excerpts import Excerpts
from fairwing.triage.causes.fields import Length
from fairwing.triage.causes.leads import Lead, Witness
from fairwing.triage.group.diagnosis import Diagnosis

Mark = tuple[object, ...]

_NEAR = 0.8  # of the stack's lines. With no such bound, three times as many causes joined two bugs


def marks_of(
    lead: Lead, matter: Sequence[int], diagnosis: Diagnosis, excerpts: Excerpts
) -> list[str]:
    """`lead` is the finding's best, and `matter` the offsets of the bytes that do."""
    sweep = lead.sweep
    marks: list[Mark] = [("failure", diagnosis.id)] if diagnosis.access else []
    if diagnosis.access and diagnosis.stack[1:]:  # one call misuses one block, at whichever line
        failing, caller = diagnosis.stack[:2]
        marks.append(("call", failing.function, _line_of(caller, excerpts), diagnosis.block))
    # Otherwise it only picks the way, as the type of a record does.
    if sweep.nearness.gets_there or (_is_quantity(lead) and sweep.nearness.frames >= _NEAR):
        marks += _of_any_failure(lead, matter, excerpts)
        marks += _of_bad_access(lead, diagnosis.block, excerpts) if diagnosis.access else ()
    return sorted({id_of([*map(str, mark)]) for mark in marks})


def _of_any_failure(lead: Lead, matter: Sequence[int], excerpts: Excerpts) -> Iterator[Mark]:
    """The same value is past the same limit, whether a site shows it or only the input does."""
    field = lead.sweep.field
    for witness in lead.telling[:1]:
        yield "limit", _name_of(witness, excerpts), lead.bound
    if field.offsets and lead.sweep.is_range:
        way_there = [(at, field.data[at]) for at in matter if at < field.offsets.start]
        yield "field", field.offsets, lead.bound, way_there


def _of_bad_access(lead: Lead, block: str, excerpts: Excerpts) -> Iterator[Mark]:
    sweep, sites = lead.sweep, [_name_of(each, excerpts) for each in lead.witnesses]
    if block:  # the same value leads out of the same block
        yield from (("block", site, block) for site in sites)
        yield "block", sweep.field.offsets, lead.bound, block
    # The same site had the last chance to refuse it. This serves for the input's own end too.
    yield from (("last", site, block) for site in sites[-1:])
    # On the way from this input to the one that passes, it fails as the other finding does.
    low, high = sorted((sweep.field.value, lead.bound.passing))
    for value, trial in sweep.trials.items():
        if _is_quantity(lead) and low < value < high and trial.signature:
            yield "failure", trial.signature.id


def _is_quantity(lead: Lead) -> bool:
    return lead.sweep.is_range or isinstance(lead.sweep.field, Length)


def _name_of(witness: Witness, excerpts: Excerpts) -> str:
    return f"{_line_of(witness.location, excerpts)} {witness.is_high}"


def _line_of(location: Location, excerpts: Excerpts) -> str:
    """The same in each target of a project, and after an edit that only moves the line."""
    file, line, function = location
    return f"{PurePath(file).name} {function} {excerpts.text(file, line) or line}"
