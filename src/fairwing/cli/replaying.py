"""What `replay` and `shrink` run inputs on: the target, and the oracles that apply."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from fairwing.errors import SetupError
from fairwing.model.ways import OracleName, Way
from fairwing.oracles.choosing import chosen
from fairwing.oracles.oracle import Context, Oracle
from fairwing.targets.target import Target
from fairwing.triage.replayer import Replayer


class Replaying(NamedTuple):
    replayer: Replayer
    others: list[Replayer]  # of builds with other sanitizers
    oracles: dict[OracleName, Oracle]
    wanted: list[OracleName]

    def with_oracles(self, stored: Way | None) -> list[Replayer]:
        """For an input, given the way of the finding that it belongs to."""
        ways = [Way(name) for name in self.wanted if not stored or name != stored.oracle]
        ways[:0] = [stored] if stored else []
        return [self.replayer.with_oracle(self.oracles[way.oracle], way) for way in ways]


@contextlib.contextmanager
def replaying(
    named: Target,
    built: Target,
    stored: Iterable[Way | None],
    busy: Callable[[str], None],
    note: Callable[[str], None],
    others: Sequence[Target] = (),
) -> Iterator[Replaying]:
    """A difference is replayed against what it was found against, unless --against is given."""
    ways = [way for way in stored if way]
    against = named.options.against
    if against is None:
        named = named.with_options(against=next((at.against for at in ways if at.against), None))
    with chosen(named, [built], busy, note) as oracles, contextlib.ExitStack() as cleanup:
        first, *rest = (cleanup.enter_context(Replayer(build)) for build in (built, *others))
        opened = cleanup.enter_context(oracles.opened(Context(first.limits, note=note)))
        if any(way.oracle not in opened for way in ways):
            raise SetupError(
                f"a finding needs fills or a fault, and {named.name} cannot take them. Give the "
                "target's sources, with address among the sanitizers"
            )
        wanted = [at for at in oracles.wanted if at != "against" or against is not None]
        yield Replaying(first, rest, opened, wanted)
