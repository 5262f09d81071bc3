"""What the oracles have in common."""

import abc
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from fairwing.model.batches import Failure
from fairwing.model.ways import Way
from fairwing.oracles.runner import Runner
from fairwing.targets.target import Target
from fairwing.worker.checking.screening import Made
from fairwing.worker.limits.time_limits import TimeLimits

Suspect = tuple[bytes, Way]


class Context(NamedTuple):
    """Of the run or the command that an oracle serves."""

    limits: TimeLimits
    must_abandon: Callable[[], bool] = lambda: False
    note: Callable[[str], None] = lambda text: None
    is_repeatable: bool = False  # True: no decision depends on the clock


class Oracle(contextlib.ExitStack, abc.ABC):
    """It starts no process until it needs one."""

    wants: Literal["kept", "novel", "all"] = "kept"

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._must_abandon = context.must_abandon  # as whoever has asked last would have it
        self._runners: list[Runner] = []
        self._met: Counter[Hashable] = Counter()

    def _runner(self, target: Target, forks: bool = True) -> Runner:
        runner = Runner(target, self._context.limits, lambda: self._must_abandon(), forks)
        self._runners.append(runner)
        return self.enter_context(runner)

    def start(self) -> None:
        """Whatever is slow to start and sure to be needed, before the run's time begins."""

    def rest(self) -> None:
        """Gives back the memory that its processes have taken."""
        for runner in self._runners:
            runner.restart()

    def _is_due(self, key: Hashable) -> bool:
        """The first time that a key is met, and then ever more seldom."""
        self._met[key] += 1
        return self._met[key].bit_count() == 1

    def suspects(self, made: Made) -> Iterator[Failure]:
        """Each has only its input and its way."""
        self._must_abandon = self._context.must_abandon
        return (Failure(data, None, 0, "", way=way) for data, way in self._screen(made))

    def wrong_among(
        self, inputs: Sequence[bytes], way: Way, must_abandon: Callable[[], bool]
    ) -> Iterator[tuple[int, Failure]]:
        """Of inputs that pass when they are run as usual. Each comes with its position."""
        self._must_abandon = must_abandon
        for position in self._worth_examining(inputs) if inputs[1:] else range(len(inputs)):
            if failure := self._examine(inputs[position], way):
                yield position, failure

    @abc.abstractmethod
    def _screen(self, made: Made) -> Iterator[Suspect]:
        """Quickly, in processes that last."""

    @abc.abstractmethod
    def _worth_examining(self, inputs: Sequence[bytes]) -> Iterable[int]:
        """Their positions, in order."""

    @abc.abstractmethod
    def _examine(self, data: bytes, way: Way) -> Failure | None:
        """In processes that have run no other input."""


class Share:
    """Of the search's time."""

    def __init__(self, context: Context, share: float, first_seconds: float) -> None:
        self._is_repeatable, self._share = context.is_repeatable, share
        self._seconds = first_seconds

    def __bool__(self) -> bool:
        return self._seconds > 0

    def earn(self, made: Made) -> None:
        self._seconds += self._share * made.seconds

    @contextlib.contextmanager
    def spending(self, nominal_seconds: float) -> Iterator[None]:
        """Those stand in for the clock in a run that must repeat."""
        began = time.monotonic()
        yield
        self._seconds -= nominal_seconds if self._is_repeatable else time.monotonic() - began
