"""What has been learned of a package by running it, and its form in the cache."""

import dataclasses
import json
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from fairwing.python.package.inputs import calls
from fairwing.python.package.inputs.calls import Call, Variable


class Example(NamedTuple):
    """A call that was seen, after those that made its arguments."""

    calls: list[Call]
    has_returned: bool
    classes: dict[Variable, str]  # of the objects that the last call takes
    is_made_up: bool = False  # by a trial, so it says nothing of what callers pass


def name_of_class(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def class_named(name: str) -> type | None:
    module, _, inner = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in inner.split("."):
        found = getattr(found, part, None)
    return found if isinstance(found, type) else None


@dataclasses.dataclass
class Knowledge:
    """Each field but the last two is by the name of a member."""

    examples: dict[str, list[Example]] = dataclasses.field(default_factory=dict)
    results: dict[str, list[tuple[str, int]]] = dataclasses.field(default_factory=dict)
    # By parameter: the guesses that it took, and whether each is beyond doubt.
    trials: dict[str, dict[str, list[tuple[str, bool]]]] = dataclasses.field(default_factory=dict)
    problems: dict[str, str] = dataclasses.field(default_factory=dict)  # why it is left out
    complaints: dict[str, str] = dataclasses.field(default_factory=dict)  # what trials raised
    documented: set[str] = dataclasses.field(default_factory=set)  # and not merely tested
    notes: list[str] = dataclasses.field(default_factory=list)

    def learn(self, lines: Iterable[str]) -> None:
        """Each is a fact from `fact`. A process that was killed may have left half of one."""
        for line in lines:
            try:
                topic, name, content = json.loads(line)
            except ValueError:
                continue
            if topic == "examples":
                data, has_returned, classes, is_made_up = content
                taken = {Variable(label, item): kind for label, item, kind in classes}
                example = Example(
                    calls.decoded(bytes.fromhex(data)), has_returned, taken, is_made_up
                )
                self.examples.setdefault(name, []).append(example)
            elif topic == "results":
                self.results.setdefault(name, []).append(tuple(content))
            elif topic == "documented":
                self.documented.update(content)
            elif topic == "notes":
                self.notes.append(content)
            elif topic in ("trials", "problems", "complaints"):
                getattr(self, topic)[name] = content


def fact(topic: str, name: str, content: object) -> str:
    """`topic` is a field of `Knowledge`."""
    if isinstance(content, Example):
        classes = [[*variable, kind] for variable, kind in content.classes.items()]
        content = [
            calls.encoded(content.calls).hex(),
            content.has_returned,
            classes,
            content.is_made_up,
        ]
    return json.dumps([topic, name, content]) + "\n"
