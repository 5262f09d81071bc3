"""Says what the experiments on a blocker have shown, and no more than follows from that."""

from fairwing.abi import feature_kinds
from fairwing.binary.program import Site
from fairwing.model.causes import name_of_bytes, number_text
from fairwing.model.program import Blocker
from fairwing.source.excerpts import Excerpts, shortened
from fairwing.source.operands import operand_name
from fairwing.triage.blockers.influence import Influence

_LEAST_SUMMED_BYTES = 12  # that move one equality, for it to look like a checksum; a guess


def remedy_for(blocker: Blocker, site: Site | None, shown: Influence, excerpts: Excerpts) -> str:
    if shown.is_passed:
        return "A small change of the closest input takes it, so a longer run should too."
    runs = f"{shown.runs:,} runs that got here" if shown.runs > 1 else "the one run that got here"
    name = _name_of(site, excerpts) if site and not shown.is_score else None
    subject = name or ("the text that it compares" if shown.is_score else "what it compares")
    if shown.offsets or shown.by_length or shown.by_other_inputs:
        seen = f": it was {_range_of(shown)} in {runs}" if name else ""
        return f"{_mover(shown)} {subject}{seen}. {_advice(blocker, site, shown)}"
    if shown.bounds is None:
        fact = f"No probe shows how near an input is, and it went one way in {runs}."
        advice = ""
    elif shown.is_thorough:
        seen = f", which was {_range_of(shown)}" if name else ""
        fact = f"The input did not move {subject}{seen}, in {runs}."
        advice = " Look at what sets it."
    else:
        seen = f"{name} was {_range_of(shown)}" if name else f"Nothing moved {subject}"
        fact, advice = f"{seen} in {runs}, but not every byte was tried.", ""
    if blocker.follows:
        advice = f" If it handles a failure of {blocker.follows}, --faults can reach it."
    return fact + advice


def _name_of(site: Site, excerpts: Excerpts) -> str | None:
    line = excerpts.text(*site.location[:2]) if site.location else ""
    name = operand_name(line, site.kind, site.constant, site.width)
    return name and f"`{shortened(name)}`"


def _range_of(shown: Influence) -> str:
    assert shown.bounds is not None
    least, most = map(number_text, shown.bounds[::2].tolist())
    return least if least == most else f"from {least} to {most}"


def _mover(shown: Influence) -> str:
    if shown.offsets:
        return f"{name_of_bytes(shown.offsets).capitalize()} of the closest input can move"
    return "The input's length moves" if shown.by_length else "Other inputs than the closest move"


def _advice(blocker: Blocker, site: Site | None, shown: Influence) -> str:
    is_between_variables = (
        site and site.kind == feature_kinds.EQUALITY.name and site.constant is None
    )
    if is_between_variables and len(shown.offsets) >= _LEAST_SUMMED_BYTES:
        return "If it is a checksum, skip it in builds for fuzzing."
    if isinstance(blocker.wanted, str) and len(blocker.wanted) > 1:
        return f"If a real input has {blocker.wanted_text} here, add that input as a seed."
    return "If a real input goes the other way, add it as a seed."
