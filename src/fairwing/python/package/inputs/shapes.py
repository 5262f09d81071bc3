"""What a parameter takes. A shape turns a node of an input into a value, and makes new nodes.

This runs for each input, so it calls no Python code that may have probes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from fairwing.python.failures.circumstances import Circumstances
from fairwing.python.package.inputs import factories
from fairwing.python.package.inputs.calls import Built, Constant, Node, Variable
from fairwing.python.package.inputs.chance import Chance

_MOST_DEPTH = 3  # of new containers
_LARGE_NUMBER = 1000  # as a count, more can be slow through no fault of the function's
_ABSURD_NUMBER = 1 << 40  # past any timestamp in seconds
_ABSURDLY_SMALL = 1e-12


class Misfit(Exception):
    """The input has no value that the parameter takes, so the call is left out."""


class Scope(Circumstances):
    """Of a sequence that is running."""

    def __init__(self) -> None:
        super().__init__()
        self.results: dict[int, Any] = {}  # by label
        self.sources: dict[Node, str] | None = None  # of drawn values, if they are wanted

    def value_of(self, variable: Variable) -> Any:
        if variable.label not in self.results:
            raise Misfit
        value = self.results[variable.label]
        if not variable.item:
            return value
        if type(value) not in (list, tuple) or variable.item > len(value):
            raise Misfit
        return value[variable.item - 1]


class Maker(Protocol):
    """Of a sequence that is being put together."""

    chance: Chance

    def plain(self, kind: type) -> Node: ...
    def object_of(self, shape: "Instance") -> Node: ...


def key_of(node: Node) -> Any:
    return node.factory if type(node) is Built else type(node)


class Shape:
    keys: frozenset[Any] = frozenset()  # of the nodes that it may take

    def value(self, node: Node, scope: Scope) -> Any:
        if type(node) is not Variable:
            return self._built(node, scope)
        if not self.holds(value := scope.value_of(node), scope):
            raise Misfit
        return value

    def _built(self, node: Node, scope: Scope) -> Any:
        raise Misfit

    def holds(self, value: Any, scope: Scope) -> bool:
        """Whether it takes this result of an earlier call."""
        return False

    def make(self, maker: Maker, depth: int = 0) -> Node:
        raise Misfit

    def option_for(self, node: Node) -> "Shape":
        """The innermost shape that would take it."""
        return self


class Plain(Shape):
    def __init__(self, kind: type, low: int | None = None, high: int | None = None) -> None:
        """With bounds, it is a field such as a year, and never counts as large."""
        self.kind: Any = kind
        self.low, self.high = low, high
        self.keys = frozenset([kind])
        self._is_number = kind in (int, float)

    def _built(self, node: Node, scope: Scope) -> Any:
        if not self.holds(node, scope):
            raise Misfit
        return node

    def holds(self, value: Any, scope: Scope) -> bool:
        if type(value) is not self.kind:
            return False
        if self.low is not None and self.high is not None:
            return bool(self.low <= value <= self.high)
        if self._is_number and value and not _ABSURDLY_SMALL < abs(value) <= _LARGE_NUMBER:
            scope.has_large_number = True
            if not _ABSURDLY_SMALL < abs(value) <= _ABSURD_NUMBER:
                scope.doubt = (
                    f"it needs the number {value if abs(value) < 1e99 else '1e99 or more'}"
                )
        return True

    def make(self, maker: Maker, depth: int = 0) -> Node:
        if self.low is not None and self.high is not None:
            return maker.chance.between(self.low, self.high)
        return maker.plain(self.kind)


class OneOf(Shape):
    def __init__(self, values: Mapping[Node, Any]) -> None:
        """`values` are by their plain or constant nodes."""
        self._values, self._nodes = values, list(values)
        self.keys = frozenset(map(type, values))

    def _built(self, node: Node, scope: Scope) -> Any:
        if type(node) not in self.keys or node not in self._values:
            raise Misfit
        return self._values[node]

    def holds(self, value: Any, scope: Scope) -> bool:
        return any(value is each for each in self._values.values())

    def make(self, maker: Maker, depth: int = 0) -> Node:
        if not self._nodes:
            raise Misfit
        return maker.chance.pick(self._nodes)


class Compound(Shape):
    """A factory's value. It has these parts, or if `is_repeated` any number of the one part."""

    def __init__(self, factory: str, parts: Sequence[Shape], is_repeated: bool = False) -> None:
        self.factory, self._parts, self.is_repeated = factory, parts, is_repeated
        self.keys = frozenset([factory])

    def part(self, number: int) -> Shape:
        return self._parts[0 if self.is_repeated else number % len(self._parts)]

    def _shapes(self, count: int) -> Sequence[Shape] | None:
        if self.is_repeated:
            return [*self._parts] * count
        return self._parts if count == len(self._parts) else None

    def _built(self, node: Node, scope: Scope) -> Any:
        if key_of(node) != self.factory or (shapes := self._shapes(len(node.parts))) is None:
            raise Misfit
        parts = [shape.value(at, scope) for shape, at in zip(shapes, node.parts, strict=True)]
        try:
            return factories.made_by(self.factory, parts)
        except Exception:  # such as the 30th of February, or a list as a key
            raise Misfit from None

    def holds(self, value: Any, scope: Scope) -> bool:
        if type(value) is not factories.class_of(self.factory):
            return False
        parts = list(factories.FACTORIES[self.factory].parts_of(value))
        shapes = self._shapes(len(parts))
        return shapes is not None and all(
            shape.holds(at, scope) for shape, at in zip(shapes, parts, strict=True)
        )

    def make(self, maker: Maker, depth: int = 0) -> Node:
        if not self.is_repeated:
            return Built(self.factory, tuple(at.make(maker, depth) for at in self._parts))
        count = maker.chance.count() if depth < _MOST_DEPTH else 0
        try:
            parts = tuple(self._parts[0].make(maker, depth + 1) for _ in range(count))
        except Misfit:
            parts = ()
        return Built(self.factory, parts)


class Instance(Shape):
    """An object that only an earlier call can give."""

    def __init__(self, kind: type, accepts: Callable[[type], bool] | None = None) -> None:
        self.kind, self._accepts = kind, accepts
        self._answers: dict[type, bool] = {}

    def takes(self, kind: type) -> bool:
        if kind not in self._answers:
            is_heir = self.kind in kind.__mro__
            self._answers[kind] = is_heir and (not self._accepts or self._accepts(kind))
        return self._answers[kind]

    def holds(self, value: Any, scope: Scope) -> bool:
        return self.takes(type(value))

    def make(self, maker: Maker, depth: int = 0) -> Node:
        return maker.object_of(self)


class Either(Shape):
    """The first option is the likeliest, and is asked first."""

    def __init__(self, options: Sequence[Shape]) -> None:
        self.options = options
        self.keys = frozenset().union(*(each.keys for each in options))
        self._by_key = {key: [at for at in options if key in at.keys] for key in self.keys}

    def _built(self, node: Node, scope: Scope) -> Any:
        for option in self._by_key.get(key_of(node), ()):
            try:
                return option._built(node, scope)
            except Misfit:
                continue
        raise Misfit

    def holds(self, value: Any, scope: Scope) -> bool:
        return any(option.holds(value, scope) for option in self.options)

    def make(self, maker: Maker, depth: int = 0) -> Node:
        count = len(self.options)
        first = maker.chance.below(count) if maker.chance.below(3) else 0
        for at in range(count):
            try:
                return self.options[(first + at) % count].make(maker, depth)
            except Misfit:
                continue
        raise Misfit

    def option_for(self, node: Node) -> Shape:
        options = self._by_key.get(key_of(node))
        return options[0].option_for(node) if options else self


class _Wrapper(Shape):
    def __init__(self, inner: Shape) -> None:
        self._inner, self.keys = inner, inner.keys

    def _note(self, value: Any, scope: Scope) -> None:
        """Of each value that it takes."""

    def _built(self, node: Node, scope: Scope) -> Any:
        self._note(value := self._inner._built(node, scope), scope)
        return value

    def holds(self, value: Any, scope: Scope) -> bool:
        if holds := self._inner.holds(value, scope):
            self._note(value, scope)
        return holds

    def make(self, maker: Maker, depth: int = 0) -> Node:
        return self._inner.make(maker, depth)

    def option_for(self, node: Node) -> Shape:
        return self._inner.option_for(node)


class Guessed(_Wrapper):
    """Nothing says that it is right, so a complaint about a value's type has a doubt."""

    def __init__(self, inner: Shape, doubt: str | None = None, is_wild: bool = False) -> None:
        """With a `doubt`, every failure has that. Then, or if `is_wild`, a complaint is dropped."""
        super().__init__(inner)
        self._doubt, self._is_wild = doubt, is_wild or bool(doubt)

    def _note(self, value: Any, scope: Scope) -> None:
        scope.guessed.append(value)
        scope.doubt = self._doubt or scope.doubt
        scope.has_wild_guess |= self._is_wild


class Recorded(_Wrapper):
    """Callers were seen to pass values of this shape."""

    def _note(self, value: Any, scope: Scope) -> None:
        scope.recorded.append(value)


class Such(_Wrapper):
    """Those values of a shape that pass a test."""

    def __init__(self, inner: Shape, passes: Callable[[Any], bool]) -> None:
        super().__init__(inner)
        self._passes = passes

    def _note(self, value: Any, scope: Scope) -> None:
        if not self._passes(value):
            raise Misfit


def either(options: Sequence[Shape]) -> Shape:
    return options[0] if len(set(options)) == 1 else Either(options)


def class_of(shape: Shape) -> type | None:
    """Of the package's object that it mostly takes."""
    while isinstance(shape, Either) and shape.options:
        shape = shape.options[0]
    return shape.kind if isinstance(shape, Instance) else None


def many(factory: str, item: Shape) -> Shape:
    return Compound(factory, [item], is_repeated=True)


def mapping(key: Shape, value: Shape) -> Shape:
    return many("dict", Compound("tuple", [key, value]))


def constants(values: Mapping[str, Any]) -> Shape:
    return OneOf({Constant(name): value for name, value in values.items()})
