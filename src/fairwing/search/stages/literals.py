"""Makes tokens of the strings that no input touches, once new code has stopped coming.

A word that is hashed, or put into a map at start-up, is never read while an input runs. Most other
such strings are messages, which would only thin out the good tokens while those still pay.
"""

import re
from collections.abc import Iterable

from fairwing.model.batches import Job
from fairwing.model.features import Guide
from fairwing.search.state import Stage, State, Turn

_KEY = re.compile(rb"[!-$&-~]{2,64}")  # with no blank, and no conversion of printf's
_WORD = re.compile(rb"(?<!%)\b[A-Za-z][\w-]{2,31}")
# Both are guesses.
_DRY_SECONDS = 0.1  # without a new edge, for each helping
_HELPING = 32


def likeliest_first(literals: Iterable[bytes]) -> list[bytes]:
    """Whole strings that look like keys, and then the words of the others."""
    literals = list(literals)
    keys = [each for each in literals if _KEY.fullmatch(each)]
    return list(dict.fromkeys([*keys, *(at for each in literals for at in _WORD.findall(each))]))


class Literals(Stage):
    name = "literals"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._is_on = (
            Guide.STATIC in state.options.guide and self.name not in state.info.switched_off
        )
        self._waiting: list[bytes] | None = None
        self._served_at = 0.0
        self._helpings = 0

    def claim(self, turn: Turn) -> Job[None] | None:
        """It needs no turn of its own. Each helping waits longer than the one before."""
        pace = self.state.pace
        dry_seconds = pace.clock - max(pace.last_new_edge, self._served_at)
        if self._is_on and dry_seconds > _DRY_SECONDS * (1 + self._helpings) ** 0.5:
            if self._waiting is None:
                self._waiting = likeliest_first(self.state.info.literals())
            self.state.tokens.add(self._waiting[:_HELPING])
            del self._waiting[:_HELPING]
            self._served_at, self._helpings = pace.clock, self._helpings + 1
        return None
