"""Says how the time or the memory that an input takes grows with the spans which it repeats."""

import math
from collections.abc import Callable, Generator, Sequence

from fairwing.model.findings import Growth
from fairwing.model.lengths import Framed
from fairwing.triage.shrink.cutting import without
from fairwing.triage.shrink.repeats import Repeat

Cost = Callable[[bytes], float | None]  # None: it passed a limit

_MOST_SIZES = 12  # that are tried, in search of one whose cost is large enough to measure
_RATES = ((1.5, "linear"), (2.5, "quadratic"), (3.5, "cubic"), (math.inf, "steeper"))  # by power


def measure_growth(
    framed: Framed, repeats: Sequence[Repeat], cost: Cost, least_cost: float
) -> Generator[None, None, Growth | None]:
    """Yields after each measure. None if the cost does not follow the copies, as in a deadlock.

    A rise below `least_cost` is taken for noise.
    """
    if not repeats:
        return None
    copies = max(each.copies for each in repeats)

    def cost_of(count: int) -> float | None:
        spare = [each.copies - max(1, each.copies * count // copies) for each in repeats]
        return cost(without(framed, list(map(Repeat.last, repeats, spare))).data)

    if (base := cost_of(1)) is None:
        return None
    cheap, too_slow = 1, copies
    for _ in range(_MOST_SIZES):
        yield
        if (count := round(math.sqrt(cheap * too_slow))) in (cheap, too_slow):
            break
        if (whole := cost_of(count)) is None:
            too_slow = count
        elif whole - base < least_cost:
            cheap = count
        elif (half := cost_of(count // 2)) is not None:
            ratio = (whole - base) / max(half - base, least_cost / 1000)
            power = math.log(ratio) / math.log(count / (count // 2))
            rate = next(name for bound, name in _RATES if power < bound)
            spans = (framed.data[each.start :][: each.period] for each in repeats)
            return Growth(tuple(span.decode("latin-1") for span in spans), copies, rate)
    return None
