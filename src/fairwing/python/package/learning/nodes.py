"""From values that were seen to the nodes that would give them, and on to their shape."""

import builtins
import inspect
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from fairwing.python.package.hinted import Hinted
from fairwing.python.package.inputs import factories, shapes
from fairwing.python.package.inputs.calls import MOST_BITS, Built, Constant, Node, Variable
from fairwing.python.package.inputs.shapes import Compound, Guessed, Shape, key_of
from fairwing.python.package.inputs.standard import ANY, CALLBACK, IDENTITY, KEY, PLAIN, STANDARD
from fairwing.python.package.learning.knowledge import class_named
from fairwing.python.package.surface import Surface

_MOST_DEPTH, _MOST_ITEMS = 8, 64
_MOST_FIELDS = 8  # a longer tuple is taken for a list

Seen = tuple[Node, dict[Variable, str]]  # with the classes of its variables


class Unwritable(Exception):
    """No input could hold this value."""


class Namer:
    def __init__(self, surface: Surface) -> None:
        usual = {key: at for key, at in vars(builtins).items() if _is_harmless(key, at)}
        self.values = usual | surface.constants
        self._names = {id(value): name for name, value in reversed(self.values.items())}
        self._factories: dict[type, str | None] = {}

    def node_for(
        self,
        value: Any,
        variable_for: Callable[[Any], Variable | None] = lambda value: None,
        depth: int = 0,
    ) -> Node:
        kind = type(value)
        if kind is str:
            return value.encode(errors="ignore").decode()  # no input has a lone surrogate
        if kind in PLAIN and not (kind is int and value.bit_length() > MOST_BITS):
            return value
        if id(value) in self._names:
            return Constant(self._names[id(value)])
        if variable := variable_for(value):
            return variable
        if inspect.isfunction(value):
            return Constant(IDENTITY)
        if not (factory := self._factory_of(kind)) or depth > _MOST_DEPTH:
            raise Unwritable
        parts = list(factories.FACTORIES[factory].parts_of(value))[:_MOST_ITEMS]
        return Built(factory, tuple(self.node_for(at, variable_for, depth + 1) for at in parts))

    def _factory_of(self, kind: type) -> str | None:
        if kind not in self._factories:
            is_mapping = kind.__module__ == "collections" and issubclass(kind, dict)
            self._factories[kind] = "dict" if is_mapping else factories.factory_of(kind)
        return self._factories[kind]


def _is_harmless(name: str, value: object) -> bool:
    """To call on anything that an input holds."""
    is_class = isinstance(value, type) and value.__module__ == "builtins"
    return is_class or name in ("abs", "len", "max", "min", "repr", "sorted", "sum", "Ellipsis")


def shape_of_nodes(seen: Sequence[Seen], namer: Namer, hinted: Hinted) -> Shape:
    """The commonest kind comes first."""
    groups: dict[Hashable, list[Seen]] = {}
    for each in seen:
        groups.setdefault(key_of(each[0]), []).append(each)
    options = [
        _shape_of_group(key, group, namer, hinted)
        for key, group in sorted(groups.items(), key=lambda item: -len(item[1]))
    ]
    # Each kind was seen to work, but perhaps not beside what the other parameters get.
    return options[0] if len(options) == 1 else Guessed(shapes.either(options))


def _shape_of_group(key: Any, group: list[Seen], namer: Namer, hinted: Hinted) -> Shape:
    def of_parts(parts: list[Seen], otherwise: Shape = ANY) -> Shape:
        return shape_of_nodes(parts, namer, hinted) if parts else otherwise

    if key in PLAIN:
        return PLAIN[key]
    if key is Constant:
        names = dict.fromkeys(node.name for node, _ in group)
        values = {name: namer.values[name] for name in names if name in namer.values}
        kinds = dict.fromkeys(type(at) for at in values.values() if not callable(at))
        options = [*map(hinted.objects_of, filter(_is_foreign, kinds)), shapes.constants(values)]
        return shapes.either([*options, CALLBACK] if IDENTITY in names else options)
    if key is Variable:
        classes = dict.fromkeys(class_named(known.get(node, "")) for node, known in group)
        options = [hinted.objects_of(kind) for kind in classes if kind]
        return options[0] if len(options) == 1 else Guessed(shapes.either(options))
    if key not in factories.CONTAINERS:
        return STANDARD[key]
    parts = [(part, known) for node, known in group for part in node.parts]
    if key == "dict":
        keys, items = ([(pair.parts[at], known) for pair, known in parts] for at in (0, 1))
        return Guessed(shapes.mapping(of_parts(keys, KEY), of_parts(items)))
    sizes = {len(node.parts) for node, _ in group}
    if key == "tuple" and len(sizes) == 1 and 1 < (size := sizes.pop()) <= _MOST_FIELDS:
        return Compound(key, [of_parts(parts[at::size]) for at in range(size)])
    return Guessed(shapes.many(key, of_parts(parts)))


def _is_foreign(kind: type) -> bool:
    return kind.__module__.partition(".")[0] not in sys.stdlib_module_names
