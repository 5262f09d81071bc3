"""The shape that a type hint stands for."""

import collections.abc as abc
import enum
import sys
import types
import typing
from typing import Any

from fairwing.python.package.inputs import factories, shapes
from fairwing.python.package.inputs.calls import Constant
from fairwing.python.package.inputs.shapes import Compound, Guessed, Instance, OneOf, Shape, Such
from fairwing.python.package.inputs.standard import (
    ANY,
    BYTES,
    CALLBACK,
    FLOAT,
    INT,
    KEY,
    NONE,
    NOTHING,
    PLAIN,
    STANDARD,
    TEXT,
)
from fairwing.python.package.surface import Surface, has_own_membership

_MOST_DEPTH = 8  # a recursive alias ends here
_NUMBER = shapes.either([FLOAT, INT])
# Abstract types, by name: most of them live in modules that the target may not have loaded.
_STAND_INS: dict[str, Shape] = {
    **dict.fromkeys(["Number", "Real", "Complex", "SupportsFloat", "SupportsAbs"], _NUMBER),
    **dict.fromkeys(["Integral", "Rational", "SupportsInt", "SupportsIndex"], INT),
    **dict.fromkeys(["TextIO", "TextIOBase"], STANDARD["io.StringIO"]),
    **dict.fromkeys(["BinaryIO", "BufferedIOBase", "RawIOBase"], STANDARD["io.BytesIO"]),
    **dict.fromkeys(["Path", "PurePath", "PathLike"], STANDARD["pathlib.Path"]),
    **{"ByteString": BYTES, "Buffer": BYTES, "LiteralString": TEXT, "Hashable": KEY},
    **{"tzinfo": STANDARD["datetime.timezone"], "Callable": CALLBACK},
}
_SAMPLES = [(TEXT, "a"), (INT, 1), (FLOAT, 1.5), (BYTES, b"a"), (STANDARD["list"], [1])]
_CONTAINERS: dict[Any, tuple[str, ...]] = {
    **{kind: (kind.__name__,) for kind in (list, tuple, set, frozenset)},
    **dict.fromkeys([abc.Sequence, abc.Collection, abc.Iterable], ("list", "tuple")),
    **dict.fromkeys([abc.MutableSequence, abc.Container, abc.Reversible, abc.Sized], ("list",)),
    **dict.fromkeys([abc.Set, abc.MutableSet], ("set",)),
}


class Hinted:
    def __init__(self, surface: Surface) -> None:
        self._surface = surface

    def shape_of(self, hint: Any, owner: type | None = None, depth: int = 0) -> Shape:
        """`owner` is what `Self` means. It raises if no values can be made."""

        def inner(each: Any) -> Shape:
            return self.shape_of(each, owner, depth + 1)

        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if depth > _MOST_DEPTH:
            return NOTHING
        if hint is Any or hint is object or isinstance(hint, str | typing.ForwardRef):
            return ANY
        if hint is None or hint is type(None):
            return NONE
        if _has_own_strategy(hint):
            return _by_strategy(hint)
        if getattr(hint, "_name", None) == "Self" and owner:
            return self.objects_of(owner)
        if isinstance(hint, typing.TypeVar):
            options = hint.__constraints__ or [hint.__bound__ or Any]
            return Guessed(shapes.either([*map(inner, options)]))
        if meaning := getattr(origin, "__supertype__", None) or getattr(origin, "__value__", None):
            return inner(meaning)  # of a NewType or a `type` statement
        if origin is typing.Annotated:
            is_remark = all(isinstance(each, str) for each in arguments[1:])
            return inner(arguments[0]) if is_remark else _by_strategy(hint)
        if origin in (typing.Union, types.UnionType):
            return self._union(arguments, inner)
        if origin is typing.Literal:
            return OneOf({self._node_for(each): each for each in arguments})
        if origin is type:
            return self._classes(arguments[0] if arguments else Any)
        if container := self._container(origin, arguments, inner):
            return container
        return self._of_class(origin, arguments) or _by_strategy(hint)

    def _union(self, hints: Any, inner: Any) -> Shape:
        """One that cannot be made does not spoil the others."""
        options, errors = [], []
        for each in hints:
            try:
                options.append(inner(each))
            except Exception as error:
                errors.append(error)
        if not options:
            raise errors[0]
        return shapes.either(options)

    def _container(self, origin: Any, arguments: Any, inner: Any) -> Shape | None:
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            key, value = arguments or (Any, Any)
            return shapes.mapping(KEY if key is Any else inner(key), inner(value))
        if origin is tuple and arguments and arguments[-1] is not ...:
            return Compound("tuple", [*map(inner, arguments)])
        if origin is abc.Iterator:
            return Compound("iter", [shapes.many("list", inner((*arguments, Any)[0]))])
        if origin not in _CONTAINERS:
            return None
        item = inner((*arguments, Any)[0])
        return shapes.either([shapes.many(name, item) for name in _CONTAINERS[origin]])

    def _of_class(self, kind: Any, arguments: Any) -> Shape | None:
        name = getattr(kind, "__name__", "")
        if self._surface.owns(kind) and isinstance(kind, type):
            if getattr(kind, "_is_protocol", False):
                return self._like(kind)
            if has_own_membership(kind):  # it stands for those values that pass its check
                plain = [at for at, sample in _SAMPLES if _is_instance(sample, kind)]
                return Such(shapes.either(plain), lambda value: _is_instance(value, kind))
            is_model = hasattr(kind, "__required_keys__") or hasattr(kind, "model_fields")
            return None if is_model else self.objects_of(kind)
        if name == "Match":
            return Guessed(_by_strategy(kind), "it was given the match of another pattern")
        if kind is typing.IO:
            return STANDARD["io.BytesIO" if arguments == (bytes,) else "io.StringIO"]
        factory = factories.factory_of(kind)
        return PLAIN.get(kind) or STANDARD.get(factory or "") or _STAND_INS.get(name)

    def objects_of(self, kind: type, accepts: Any = None) -> Shape:
        """That calls make, or that the package has ready."""
        made = Instance(kind, accepts)
        ready = {key: at for key, at in self._surface.constants.items() if made.takes(type(at))}
        if issubclass(kind, enum.Enum) and not ready:
            ready = {self._node_for(each).name: each for each in kind}
        return shapes.either([made, shapes.constants(ready)]) if ready else made

    def _like(self, protocol: type) -> Shape:
        wanted = [name for name in vars(protocol) if callable(getattr(protocol, name, None))]
        wanted = [name for name in wanted if name not in ("__init__", "__subclasshook__")]
        if wanted == ["__call__"]:
            return CALLBACK

        def is_like(kind: type | None) -> bool:
            return all(hasattr(kind, name) for name in wanted)

        plain: list[Shape] = [shape for kind, shape in PLAIN.items() if is_like(kind)]
        plain += [at for name, at in STANDARD.items() if is_like(factories.class_of(name))]
        return Guessed(shapes.either([Instance(object, is_like), *plain]))

    def _classes(self, base: Any) -> Shape:
        kinds: dict[str, type] = {
            each.__name__: each for each in (int, str, float, list, dict, ValueError)
        }
        kinds |= {key: at for key, at in self._surface.constants.items() if isinstance(at, type)}
        if isinstance(base, type) and base is not Any:
            return shapes.constants({key: at for key, at in kinds.items() if base in at.__mro__})
        return Guessed(shapes.constants(kinds), "it was given a class that Fairwing chose")

    def _node_for(self, literal: Any) -> Any:
        if not isinstance(literal, enum.Enum):
            return literal
        kind = type(literal)
        return Constant(f"{kind.__module__}.{kind.__qualname__}.{literal.name}")


def _is_instance(value: object, kind: type) -> bool:
    try:
        return isinstance(value, kind)
    except Exception:
        return False


def _has_own_strategy(hint: Any) -> bool:
    if "hypothesis" not in sys.modules or not isinstance(hint, type):
        return False
    from fairwing.python.values import internals

    return hint.__module__.partition(".")[0] not in sys.stdlib_module_names and (
        hint in internals.registered_types()
    )


def _by_strategy(hint: Any) -> Shape:
    from fairwing.python.package.inputs.drawn import ByStrategy
    from fairwing.python.values.bounds import checked_strategy_of

    return ByStrategy(checked_strategy_of(hint), hint)
