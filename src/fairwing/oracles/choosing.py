"""Which oracles a command has."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fairwing.abi import abilities, variable_table
from fairwing.binary import elf
from fairwing.errors import SetupError
from fairwing.model.ways import OracleName
from fairwing.oracles.comparison import Comparison, compared
from fairwing.oracles.differences import Differences
from fairwing.oracles.faults import Faults
from fairwing.oracles.fills import Fills
from fairwing.oracles.oracle import Context, Oracle
from fairwing.oracles.sides import HasNoOtherSideError
from fairwing.targets.native import NativeTarget
from fairwing.targets.target import Target


@dataclass(frozen=True)
class Oracles:
    """What they run on. Each worker of a search, and triage, opens a set of its own."""

    comparison: Comparison | None = None
    hooked: Target | None = None  # a build that takes faults
    takes_fills: bool = False  # and fills too
    asks_for_faults: bool = False  # False: only the faults of stored findings are injected

    @property
    def wanted(self) -> list[OracleName]:
        """Those that look at every input."""
        has_fills = self.takes_fills and "fills" not in abilities.switched_off()
        wanted: dict[OracleName, object] = {
            "fills": has_fills,  # first, since uninitialised memory may pass for a difference
            "against": self.comparison,
            "faults": self.asks_for_faults,
        }
        return [name for name, is_wanted in wanted.items() if is_wanted]

    @contextlib.contextmanager
    def opened(self, context: Context) -> Iterator[dict[OracleName, Oracle]]:
        oracles: dict[OracleName, Oracle] = {}
        if self.hooked and self.takes_fills:
            oracles["fills"] = Fills(self.hooked, context)
        if self.comparison:
            oracles["against"] = Differences(self.comparison, context)
        if self.hooked:
            oracles["faults"] = Faults(self.hooked, context)
        with contextlib.ExitStack() as cleanup:
            yield {name: cleanup.enter_context(each) for name, each in oracles.items()}


@contextlib.contextmanager
def chosen(
    named: Target,
    builds: Sequence[Target],
    busy: Callable[[str], None],
    note: Callable[[str], None],
    is_one_of_many: bool = False,
) -> Iterator[Oracles]:
    """`builds` are those of the target that the user `named`, the preferred one first."""
    native = (each for each in builds if isinstance(each, NativeTarget))
    hooked = next((each for each in native if elf.hook_records(each.path)), None)
    if named.options.faults and not hooked:
        problem = (
            f"--faults needs hooks, and {named.path} has none. Give its sources, or compile it "
            f"with clang, through fairwing-cc -D{variable_table.MACRO}"
        )
        if not is_one_of_many:
            raise SetupError(problem)
        note(problem)
    # Without ASan, a read past one block would be put down to the fill of the next.
    takes_fills = bool(hooked and (has := hooked.sanitizers()) and "address" in has.names)
    with contextlib.ExitStack() as cleanup:
        comparison = None
        if named.options.against is not None:
            try:
                comparison = cleanup.enter_context(compared(named, builds, busy, note))
            except SetupError as error:
                if not (is_one_of_many and isinstance(error, HasNoOtherSideError)):
                    raise
                note(f"its results are not compared: {error}")
        yield Oracles(comparison, hooked, takes_fills, bool(hooked and named.options.faults))
