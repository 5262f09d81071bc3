"""What two findings have in common if they probably have one cause.

The rules were chosen on the libraries of `python -m bench check causes`. None goes by the stack.
"""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from fairwing.model.findings import id_of
from fairwing.source.excerpts import Excerpts
from fairwing.triage.causes.fields import Length
from fairwing.triage.causes.leads import Lead, Witness
from fairwing.triage.group.diagnosis import Diagnosis

_NEAR = 0.8  # of the stack's lines. With no such bound, three times as many causes joined two bugs


def marks_of(lead: Lead, diagnosis: Diagnosis, excerpts: Excerpts) -> list[str]:
    """`lead` is the finding's best."""
    return sorted({id_of([*map(str, mark)]) for mark in _marks(lead, diagnosis, excerpts)})


def _marks(lead: Lead, diagnosis: Diagnosis, excerpts: Excerpts) -> Iterator[tuple[object, ...]]:
    def sites(witnesses: Sequence[Witness]) -> list[str]:
        return [_name_of(each, excerpts) for each in witnesses]

    sweep, bound, block = lead.sweep, lead.bound, diagnosis.block
    if diagnosis.access:
        yield "failure", diagnosis.id
    is_quantity = sweep.is_range or isinstance(sweep.field, Length)
    if not sweep.nearness.gets_there and not (is_quantity and sweep.nearness.frames >= _NEAR):
        return  # it only picks the way, as the type of a record does

    # The same value, where the code first sees it, is past the same limit.
    yield from (("limit", site, bound.passing) for site in sites(lead.telling)[:1])
    if not diagnosis.access:
        return
    # The same value leads out of the same block.
    if block:
        yield from (("block", site, block) for site in sites(lead.witnesses))
        yield "field", sweep.field.offsets, bound.passing, block
    # The same site had the last chance to refuse it. This serves for the input's own end too.
    yield from (("last", site, block) for site in sites(lead.witnesses)[-1:])
    # On the way from this input to the one that passes, it fails as the other finding does.
    low, high = sorted((sweep.field.value, bound.passing))
    for value, trial in sweep.trials.items():
        if is_quantity and low < value < high and trial.signature:
            yield "failure", trial.signature.id


def _name_of(witness: Witness, excerpts: Excerpts) -> str:
    """The same in each target of a project, and after an edit that only moves the line."""
    file, line, function = witness.location
    return f"{PurePath(file).name} {function} {excerpts.text(file, line) or line} {witness.is_high}"
