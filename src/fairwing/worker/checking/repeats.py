"""Remembers what the checks made of the plain build's crashes, so that a shallow bug is cheap."""

import re
from collections import Counter

from fairwing.model.batches import Failure

_FRAME = re.compile(r"\+0x[0-9a-f]+")
# One stack may have several causes. It is trusted once this many checks in a row have failed in
# known ways, and is then still checked this rarely. Both are guesses.
_VAIN_CHECKS, _CHECK_EVERY = 4, 16


class Repeats:
    def __init__(self) -> None:
        self._checked: set[str] = set()  # the stacks of the checks' failures
        # By the plain build's stack.
        self._latest: dict[str, Failure] = {}
        self._vain_checks: Counter[str] = Counter()
        self._crashes: Counter[str] = Counter()

    def known(self, crash: Failure) -> Failure | None:
        """An earlier failure of a check, which this one would only repeat."""
        self._crashes[stack := _stack_of(crash)] += 1
        is_trusted = self._vain_checks[stack] >= _VAIN_CHECKS
        return self._latest[stack] if is_trusted and self._crashes[stack] % _CHECK_EVERY else None

    def note(self, crash: Failure, checked: Failure | None) -> None:
        stack = _stack_of(crash)
        if not (stack and checked) or crash.limit:
            self._vain_checks[stack] = 0
            return
        is_vain = (outcome := _stack_of(checked)) in self._checked
        self._vain_checks[stack] = self._vain_checks[stack] + 1 if is_vain else 0
        self._latest[stack] = checked
        self._checked.add(outcome)


def _stack_of(failure: Failure) -> str:
    return "".join(_FRAME.findall(failure.output))
