"""Looks in the source for where the values of a condition come from."""

import re
from pathlib import PurePath

from fairwing.analysis.own_sources import OwnSources, shortened
from fairwing.binary.source_facts import short_name
from fairwing.model.program import Location

_MOST_LINES_BACK = 40  # to the head of a function
_MOST_GUARD_LINES = 4  # between an `if` and what it guards
_CONSTANT = re.compile(r"""(-?\d+|true|false|NULL|nullptr|None|True|False|""|'')\s*$""")


def place_name(place: Location) -> str:
    return f"{PurePath(place.file).name}:{place.line}"


class ConditionOrigins:
    def __init__(self, sources: OwnSources) -> None:
        self._sources = sources

    def is_parameter(self, name: str, place: Location) -> bool:
        """Of the function at this place, and one that it does not assign to."""
        text = self._sources.text(place.file, place.line - _MOST_LINES_BACK, place.line)
        _, found, rest = text.rpartition(f"{place.function}(")
        parameters, _, body = rest.partition(")")
        is_assigned = re.search(rf"(?<![\w.>]){name} ?=(?!=)", body)
        return bool(found and re.search(rf"\b{name}\b", parameters) and not is_assigned)

    def is_fixed_by_constructor(self, name: str) -> bool:
        mentions = self._sources.mentions
        is_initialised = any(mentions(rf"(^|[:,])\s*{name}\s*[({{]\s*[a-z]\w*\s*[)}}]", name))
        return is_initialised and not any(mentions(rf"\b{name}\s*=(?!=)", name))

    def only_setter_of(self, name: str) -> Location | None:
        """In a function that never ran, if those that did give it nothing but one constant."""
        idle, constants = None, set()
        assignment = rf"\b{name}\s*[|+^-]?=(?!=)\s*([^;]*)"
        for file, number, match in self._sources.mentions(assignment, name):
            place, has_run = self._sources.places.get((file, number), (None, False))
            if has_run and not _CONSTANT.match(match[1]):
                return None
            constants.update([match[1]] if has_run else [])
            is_copy = re.search(rf"(\.|->){name}\b", match[1])
            if place and not is_copy and self._sources.is_in_idle_function(place):
                idle = idle or place
        return idle if len(constants) <= 1 else None

    def _places_of(self, pattern: str, name: str) -> list[tuple[Location, bool]]:
        lines = (at[:2] for at in self._sources.mentions(pattern, name))
        return [self._sources.places[at] for at in lines if at in self._sources.places]

    def only_maker_of(self, constant: str) -> str | None:
        """Where a named constant is assigned, returned or passed, if no such line has run."""
        named = rf"\s*(?:\w+(?:::|\.))*{constant}\b"
        places = self._places_of(rf"(?:(?<![=!<>])=|\breturn|[(,]){named}\s*(?:[;,)]|$)", constant)
        if not places or any(has_run for _, has_run in places):
            return None
        # One in a function that tests for it may well lie behind that test.
        testers = {at.function for at, _ in self._places_of(f"=={named}", constant)}
        others = [at for at, _ in places if at.function not in testers]
        place = min(others or [places[0][0]], key=self._sources.is_in_idle_function)
        where = f"in {short_name(place.function)} ({place_name(place)})"
        if self._sources.is_in_idle_function(place):
            return f"{where}, which never runs"
        for line in range(place.line, place.line - _MOST_GUARD_LINES, -1):
            if re.search(r"\b(el)?if\b", self._sources.text(place.file, line)):
                return f"{where}, behind `{self._sources.condition_at(place.file, line)}`"
        return where

    def call_that_gives(self, name: str, place: Location) -> str | None:
        """The last one before this place, in its function, whose result a local variable holds."""
        for line in range(place.line - 1, max(0, place.line - _MOST_LINES_BACK), -1):
            text = self._sources.text(place.file, line)
            if match := re.search(rf"(?<![\w.>]){name}(?:, \w+)* ?= ?(?!=)([^;]+)", text):
                return shortened(match[1]) if re.search(r"\w\(.*\)$", match[1]) else None
            if f"{place.function}(" in text:
                break
        return None
