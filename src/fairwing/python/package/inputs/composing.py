"""Puts new calls together, after whatever calls make their arguments."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fairwing.python.package.inputs.calls import MOST_LABEL, Call, Node, Variable, relabelled
from fairwing.python.package.inputs.chance import Chance
from fairwing.python.package.inputs.shapes import Instance, Misfit, Shape
from fairwing.python.package.inputs.standard import PLAIN
from fairwing.python.package.operations import Operation, Parameter

_MOST_NESTING = 3  # of calls that make the arguments of others
_PRODUCER_TRIES = 3

Producer = tuple[Operation, type, int]  # and the class of its result, or of that item of it


class Catalogue:
    """The operations that can be called, and which of them give and take each class."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        self.by_head = {each.head: each for each in operations if not each.problem}
        self.wanted = [each for each in self.by_head.values() if each.is_wanted]
        self._producers: dict[Instance, list[Producer]] = {}
        self._methods: dict[type, list[Operation]] = {}
        self.samples: dict[type, list[Node]] = {}  # plain values that were recorded, by type
        for operation in self.by_head.values():
            for node in (at for each in operation.parameters() for at in each.samples):
                self.samples.setdefault(type(node), []).append(node)

    def forget_producers(self) -> None:
        self._producers.clear()

    def producers_of(self, shape: Instance) -> list[Producer]:
        """Those that need no object come up more often."""
        if shape not in self._producers:
            found = [
                (each, kind, item)
                for each in self.by_head.values()
                for kind, item in each.results
                if shape.takes(kind)
            ]
            roots = [at for at in found if not at[0].member.has_receiver]
            proven = [at for at in roots if any(each.has_returned for each in at[0].examples)]
            shown = [at for at in proven if at[0].is_shown()]
            self._producers[shape] = found + (shown or proven or roots) * (1 + len(found))
        return self._producers[shape]

    def methods_of(self, kind: type) -> list[Operation]:
        if kind not in self._methods:
            methods = (at for at in self.wanted if at.member.has_receiver)
            heritage = (at for at in methods if at.member.owner in kind.__mro__)
            self._methods[kind] = [at for at in heritage if at.member.is_of(kind)]
        return self._methods[kind]


class Composer:
    def __init__(
        self,
        catalogue: Catalogue,
        chance: Chance,
        calls: Sequence[Call] = (),
        later: Sequence[Call] = (),
    ) -> None:
        """It adds to `calls`. The `later` ones will follow, so their labels are taken."""
        self.catalogue, self.chance, self.calls = catalogue, chance, list(calls)
        self._later, self._nesting = later, 0

    def variables(self) -> list[tuple[Variable, type]]:
        """What the calls so far may give."""
        by_head = self.catalogue.by_head
        return [
            (Variable(call.label, item), kind)
            for call in self.calls
            if call.head in by_head
            for kind, item in by_head[call.head].results
        ]

    def plain(self, kind: type) -> Node:
        """Often one that the sequence has already, since a key must be used twice to matter."""
        chance = self.chance
        if kind is not bool and self.calls and chance.below(2):
            nodes = chance.pick(self.calls).nodes()
            if same := [node for node in nodes if type(node) is kind]:
                return chance.pick(same)
        if (
            kind in self.catalogue.samples
            and chance.borrows_samples
            and (chance.is_mild or not chance.below(4))
        ):
            return chance.pick(self.catalogue.samples[kind])
        return chance.plain(kind)

    def object_of(self, shape: Instance) -> Node:
        ready = [variable for variable, kind in self.variables() if shape.takes(kind)]
        if ready and (self._nesting >= _MOST_NESTING or self.chance.below(3)):
            return self.chance.pick(ready)
        producers = self.catalogue.producers_of(shape) if self._nesting < _MOST_NESTING else ()
        for _ in range(_PRODUCER_TRIES if producers else 0):
            operation, _, item = self.chance.pick(producers)
            count = len(self.calls)
            self._nesting += 1
            try:
                return Variable(self.add_proven(operation).label, item)
            except Misfit:
                del self.calls[count:]
            finally:
                self._nesting -= 1
        if not ready:
            raise Misfit
        return self.chance.pick(ready)

    def value_for(self, parameter: Parameter) -> Node:
        chance = self.chance
        if parameter.samples and chance.below(2):
            return chance.pick(parameter.samples)
        if self.calls and not chance.is_mild and not chance.below(8):
            keys = parameter.shape.keys
            if ready := [at for at, kind in self.variables() if _key_of_class(kind) in keys]:
                return chance.pick(ready)
        return parameter.shape.make(self)

    def add(self, operation: Operation, given: Mapping[Parameter, Shape | Variable] = {}) -> Call:
        """Parameters that are `given` get that shape or that object. It may raise `Misfit`."""
        chance = self.chance

        def value(parameter: Parameter) -> Node:
            if (chosen := given.get(parameter)) is None:
                return self.value_for(parameter)
            return chosen.make(self) if isinstance(chosen, Shape) else chosen

        def is_chosen(parameter: Parameter, odds: int) -> bool:
            return parameter in given or (not chance.is_mild and not chance.below(odds))

        by_position = [at for at in operation.positional if at.is_required]
        unnamed = [at for at in operation.positional if at.name not in operation.named]
        if operation.rest and (is_chosen(operation.rest, 2) or not by_position):
            by_position = operation.positional + [operation.rest] * chance.count()
        elif any(is_chosen(at, 2) for at in unnamed[len(by_position) :] if at.name[0] != "_"):
            by_position = unnamed
        arguments = []
        for parameter in by_position:
            try:
                arguments.append(value(parameter))
            except Misfit:
                if parameter.is_required:
                    raise
                break
        keywords = [(each.name, value(each)) for each in operation.required_names]
        for option in operation.options:
            is_free = option not in by_position[: len(arguments)]
            if is_free and is_chosen(option, 2 + len(operation.options)):
                try:
                    keywords.append((option.name, value(option)))
                except Misfit:
                    continue
        return self._append(Call(operation.head, 0, tuple(arguments), tuple(keywords)))

    def add_proven(self, operation: Operation) -> Call:
        """Mostly as it was seen to return, if it was."""
        examples = [each for each in operation.examples if each.has_returned]
        if not examples or not (self.chance.is_mild or self.chance.below(4)):
            return self.add(operation)
        return self.add_all(self.chance.pick(examples).calls)

    def add_all(self, calls: Sequence[Call]) -> Call:
        """Under new labels. Returns the last."""
        labels: dict[int, int] = {}
        for call in calls:
            labels[call.label] = self._append(relabelled(call, labels)).label
        return self.calls[-1]

    def _append(self, call: Call) -> Call:
        taken = {each.label for each in (*self.calls, *self._later)}
        label = next((at for at in range(MOST_LABEL) if at not in taken), MOST_LABEL)
        self.calls.append(Call(call.head, label, call.arguments, call.keywords))
        return self.calls[-1]


def _key_of_class(kind: type) -> Any:
    return kind if kind in PLAIN else kind.__name__
