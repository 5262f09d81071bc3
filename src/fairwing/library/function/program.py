"""Follows a function's parameters through its own file and the other sources."""

import functools
import re
from collections.abc import Callable, Collection, Sequence
from itertools import product
from typing import NamedTuple

from fairwing.library.function import libraries
from fairwing.library.function.bodies import Body, Names, Usage

_NAME = r'@"?([\w.$]+)"?'  # a lambda's is in quotes
_DEFINITION = re.compile(rf"^define ([^@\n]*){_NAME}\((.*)\).* \{{\n((?:.*\n)*?)\}}$", re.MULTILINE)
# What may follow the parameters, and has brackets of its own.
_AFTER_PARAMETERS = re.compile(r" (personality |comdat\().*?(?= !dbg| \{$)", re.MULTILINE)


class _Definition(NamedTuple):
    unit: int
    parameters: str
    text: str


class Codebase:
    def __init__(self, text: str, others: Callable[[], Sequence[str]]) -> None:
        """`others` compiles the other sources, and is called only if they are needed."""
        self._others: Callable[[], Sequence[str]] | None = others
        self._units: list[dict[str, _Definition]] = []
        self._shared: dict[str, _Definition] = {}
        self._body = functools.cache(lambda at: Body(at.parameters, at.text))
        self._step = functools.cache(self._step_from)
        self._add(text)

    def _add(self, text: str) -> None:
        number, unit, text = len(self._units), {}, _AFTER_PARAMETERS.sub("", text)
        for linkage, name, parameters, body in _DEFINITION.findall(text):
            unit[name] = _Definition(number, parameters, body)
            if not linkage.startswith(("internal ", "private ")):
                self._shared.setdefault(name, unit[name])
        self._units.append(unit)

    def _find(self, symbol: str, unit: int) -> _Definition | None:
        found = self._units[unit].get(symbol) or self._shared.get(symbol)
        is_known = found or libraries.is_standard(symbol) or libraries.uses_by(symbol, [""] * 4)
        if is_known or not self._others:
            return found
        texts, self._others = self._others(), None
        for text in texts:
            self._add(text)
        return self._shared.get(symbol)

    def defined(self, symbol: str) -> str | None:
        """As its own file has it. A constructor's body is under the second of its two symbols."""
        spellings = symbol, re.sub(r"C1(?=[EB])", "C2", symbol)
        return next((each for each in spellings[::-1] if each in self._units[0]), None)

    def branches_from(self, symbol: str, own: Collection[str]) -> int:
        """Its own, and those of all that it calls among these."""
        waiting, count = [symbol], 0
        for each in waiting:
            text = self._units[0][each].text
            count += len(re.findall(r" br i1 |, label %sw", text))
            called = dict.fromkeys(re.findall(r"(?:call|invoke) [^@\n]*@([\w.]+)", text))
            waiting += [at for at in called if at in own and at not in waiting]
        return count

    def uses(self, symbol: str, *names: str) -> set[Usage]:
        """Of one parameter or of a pair, by the function and by all that it hands them to."""
        if symbol not in self._units[0]:
            return {Usage.PASSED}
        waiting = [(self._units[0][symbol], names)]
        uses, seen = set[Usage](), set(waiting)
        for each in waiting:
            own, further = self._step(*each)
            uses |= own
            waiting += further - seen
            seen |= further
        return uses

    def _step_from(
        self, function: _Definition, names: Names
    ) -> tuple[set[Usage], set[tuple[_Definition, Names]]]:
        body = self._body(function)
        uses, further = set(body.uses[names]), set()
        for callee, arguments in body.calls:
            given = [body.parameters_in(each) for each in arguments]
            places = [[at for at, each in enumerate(given) if name in each] for name in names]
            for chosen in product(*places):
                symbol = callee.removeprefix("@").strip('"')
                is_method = symbol.startswith(("_ZNSt", "_ZNKSt"))
                if is_method and len(chosen) == 1 and any(given[: chosen[0]]):
                    uses.add(Usage.OFFSET)  # as in `text.substr(at)`
                if known := libraries.uses_by(symbol, arguments):
                    uses |= known[chosen[0]] if len(chosen) == 1 else set()
                elif further_names := self._names_in(symbol, function.unit, chosen):
                    further.add(further_names)
                else:
                    uses.add(Usage.PASSED)
        return uses, further

    def _names_in(
        self, symbol: str, unit: int, places: Sequence[int]
    ) -> tuple[_Definition, Names] | None:
        callee = None if symbol.startswith("%") else self._find(symbol, unit)
        if not callee:
            return None
        names = [each for each in self._body(callee).parameters if each != "..."]
        return (callee, tuple(names[at] for at in places)) if max(places) < len(names) else None
