"""Finds what a package offers its callers: functions, constructors, methods and properties."""

import dataclasses
import enum
import functools
import importlib
import inspect
import itertools
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Collection, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from fairwing.model.sequences import head_of
from fairwing.source.packages import is_product_module

# Special methods that are called through a built-in, which checks what they return.
BUILT_INS = {
    f"__{each.__name__}__": each
    for each in (abs, bool, bytes, float, hash, int, iter, len, next, repr, reversed, str)
}
_OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul"
BINARY = {f"__{side}{name}__" for name in _OPERATORS.split() for side in ("", "r", "i")}
BINARY |= {f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_OTHERS = "getitem setitem delitem contains call neg pos invert round copy enter"
_SPECIAL = {*BUILT_INS, *BINARY, *(f"__{name}__" for name in _OTHERS.split())}
# As PLY, `ast`, `cmd` and `html.parser` name them. A package's own stems stand in its code.
_DISPATCHED, _STEM = {"p", "t", "visit", "do", "handle"}, re.compile(r"([a-z]+)_(%s|\{\})?")
_MOST_ITEMS = 1000  # of a table, in which functions are looked for


class Form(enum.Enum):
    FUNCTION = enum.auto()  # or a static or class method
    CONSTRUCTOR = enum.auto()
    METHOD = enum.auto()
    GETTER = enum.auto()
    SETTER = enum.auto()


@dataclasses.dataclass(eq=False)
class Member:
    name: str  # as a caller would import it
    form: Form
    function: Any  # that has its signature; of a method, with `self`
    owner: type | None = None
    attribute: str = ""
    is_public: bool = True  # False: of a class that callers meet only as a result
    is_helper: bool = False  # True: the package keeps it for its own use
    is_used_inside: bool = False  # True: the package uses it, and its top level does not have it
    is_dispatched: bool = False  # True: a method that is looked up by a computed name

    def __post_init__(self) -> None:
        self.head = head_of(self.name)
        self.has_receiver = self.form in (Form.METHOD, Form.GETTER, Form.SETTER)

    def caller(self) -> Callable[..., Any]:
        name = self.attribute
        if self.form is Form.GETTER:
            return lambda receiver: getattr(receiver, name)
        if self.form is Form.SETTER:
            return lambda receiver, value: setattr(receiver, name, value)
        call: Callable[..., Any] = BUILT_INS.get(name, self.function)
        return call

    def is_of(self, kind: type) -> bool:
        """Whether an object of that class has this very method, and no other of its name."""
        return _definition(kind, self.attribute) is _definition(self.owner, self.attribute)

    def written(self) -> Any:
        """The function that has its source and its annotations, if there is one."""
        function = self.function
        if self.form is Form.CONSTRUCTOR:
            steps = (getattr(function, name) for name in ("__init__", "__new__"))
            function = next(filter(inspect.isfunction, steps), function)
        return inspect.unwrap(getattr(function, "__func__", function))


def _definition(kind: Any, attribute: str) -> Any:
    return next((vars(at)[attribute] for at in kind.__mro__ if attribute in vars(at)), None)


class Surface:
    def __init__(self, root: ModuleType, has_submodules: bool = True, first: Any = None) -> None:
        """The `first` function or class is a member even if it is private, or another module's."""
        root = sys.modules.get(getattr(first, "__module__", ""), root)
        self.root, self.notes = root, list[str]()
        self.top = root.__name__.partition(".")[0]
        top = sys.modules.get(self.top, root)
        self.home = (
            f"{next(iter(top.__path__))}/" if hasattr(top, "__path__") else top.__file__ or ""
        )
        self.constants: dict[str, Any] = {}  # objects that the package offers, by name
        self.members: list[Member] = []
        self._seen: dict[int, object] = {}
        came_with_root = set(sys.modules)
        self.modules = [root, *(self._submodules(root) if has_submodules else ())]
        self.modules.sort(key=lambda module: module.__name__.count("."))
        if first:
            self._add(f"{root.__name__}.{first.__qualname__}", first)
        self._add_exports(root)
        has_front = hasattr(root, "__path__") and bool(self.members)
        used = self._names_in_use() if has_front else set()
        for module in self.modules[1:]:
            is_inner = module.__name__ in came_with_root and not self._is_offered(module)
            self._add_exports(module, used, is_inner)
        for module in self.loaded_modules():
            for name, value in list(vars(module).items()):
                if isinstance(value, type) and self._is_new(value):
                    self._seen[id(value)] = value
                    self._add_class(f"{module.__name__}.{name}", value, is_public=False)
        if has_submodules:  # one function or class is called whatever its name
            self._mark_dispatched()

    def _mark_dispatched(self) -> None:
        """Families of methods such as `visit_name`, which are looked up by a computed name."""
        texts = (at for code in self._codes for at in code.co_consts if type(at) is str)
        stems = _DISPATCHED | {match[1] for match in map(_STEM.fullmatch, texts) if match}
        families: dict[object, list[Member]] = {}
        for member in self.members:
            stem, _, rest = member.attribute.partition("_")
            if member.form is Form.METHOD and rest and stem in stems:
                families.setdefault((member.owner, stem), []).append(member)
        for member in (at for each in families.values() if each[2:] for at in each):
            member.is_dispatched = True

    def loaded_modules(self) -> list[ModuleType]:
        """The private ones too."""
        return [at for name, at in sorted(sys.modules.items()) if at and self._is_own_name(name)]

    def _is_own_name(self, module: object) -> bool:
        return f"{module}.".startswith(f"{self.top}.")

    def owns(self, thing: object) -> bool:
        return self._is_own_name(getattr(thing, "__module__", None))

    def _submodules(self, package: ModuleType) -> Iterator[ModuleType]:
        for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
            if not is_product_module(found.name):
                continue
            name = f"{package.__name__}.{found.name}"
            try:
                module = importlib.import_module(name)
            except BaseException as error:
                self.notes.append(f"{name} is left out, as importing it raises {error!r}")
                continue
            yield module
            yield from self._submodules(module)

    def _is_offered(self, module: ModuleType) -> bool:
        listed = getattr(self.root, "__all__", ())
        is_listed = module.__name__.rpartition(".")[2] in listed
        return is_listed or hasattr(module, "__all__") or hasattr(module, "__path__")

    @functools.cached_property
    def _values(self) -> list[Any]:
        """That its modules and classes hold."""
        values = [at for module in self.loaded_modules() for at in vars(module).values()]
        values += [at for each in values if isinstance(each, type) for at in vars(each).values()]
        return [each for each in values if not isinstance(each, type) or self.owns(each)]

    @functools.cached_property
    def _codes(self) -> list[CodeType]:
        functions = (getattr(at, "__func__", at) for at in self._values if _is_routine(at))
        codes = [at.__code__ for at in functions if type(at) is FunctionType and self.owns(at)]
        for code in codes:
            codes += (each for each in code.co_consts if type(each) is CodeType)
        return codes

    def _names_in_use(self) -> set[str]:
        """By the package's own functions and tables."""
        values, codes = self._values, self._codes
        bases = {base.__name__ for at in values if isinstance(at, type) for base in at.__mro__[1:]}
        listed = (at for each in values for at in _in_table(each) if type(at) is FunctionType)
        names = (name for code in codes for name in code.co_names)
        return {*bases, *names, *(each.__name__ for each in listed)}

    def _is_new(self, thing: object) -> bool:
        return self.owns(thing) and id(thing) not in self._seen

    def _add_exports(
        self, module: ModuleType, used: Collection[str] = (), is_inner: bool = False
    ) -> None:
        """What `__all__` leaves out is a helper, unless that lists only modules and constants."""
        listed = list(getattr(module, "__all__", ()))
        names = dict.fromkeys([*listed, *(name for name in vars(module) if name[:1] != "_")])
        is_whole = any(callable(vars(module).get(name, len)) for name in listed)
        for name in names:
            try:
                value = getattr(module, name)
            except Exception:  # a name that is loaded on demand
                continue
            dotted, first = f"{module.__name__}.{name}", len(self.members)
            if not (isinstance(value, type) or inspect.isroutine(value) or _is_wrapper(value)):
                if self.owns(type(value)):
                    self.constants[dotted] = value
            elif (name in listed or self._is_at_home(value, module, is_whole)) and self._is_new(
                value
            ):
                self._add(dotted, value)
            for member in self.members[first:]:
                member.is_helper = (name in used and is_inner) or (is_whole and name not in listed)
                member.is_used_inside = (member.attribute or name) in used

    def _add(self, name: str, thing: Any) -> None:
        self.constants[name] = self._seen[id(thing)] = thing
        if isinstance(thing, type):
            self._add_class(name, thing)
        else:
            self.members.append(Member(name, Form.FUNCTION, thing))

    def keep_needed(self, is_wanted: Callable[[Member], bool]) -> None:
        """Of the other members, only those that may make an argument."""
        self.members = [
            each
            for each in self.members
            if is_wanted(each) or each.form is Form.CONSTRUCTOR or self._may_make_object(each)
        ]

    def _may_make_object(self, member: Member) -> bool:
        code = getattr(member.written(), "__code__", None)
        classes = {at.__name__ for at in self.constants.values() if isinstance(at, type)}
        is_function = member.form is Form.FUNCTION and code
        return bool(is_function and (member.owner or classes & {*code.co_names}))  # type: ignore[union-attr]

    def _is_at_home(self, value: object, module: ModuleType, has_list: bool) -> bool:
        """A module that is no package imports from its neighbours for its own use."""
        is_front = hasattr(module, "__path__") and not has_list
        return is_front or getattr(value, "__module__", "") == module.__name__

    def _add_class(self, name: str, kind: type, is_public: bool = True) -> None:
        if issubclass(kind, BaseException) or getattr(kind, "_is_protocol", False):
            return
        if has_own_membership(kind):
            return
        if is_public and not (inspect.isabstract(kind) or issubclass(kind, enum.Enum)):
            is_no_object = hasattr(kind, "__required_keys__") or name.endswith("Mixin")
            self.members += [] if is_no_object else [Member(name, Form.CONSTRUCTOR, kind, kind)]
        for base in filter(self.owns, kind.__mro__):
            for attribute, value in list(vars(base).items()):
                if attribute[:1] == "_" and attribute not in _SPECIAL:
                    continue
                if is_public and isinstance(value, kind):
                    self.constants[f"{name}.{attribute}"] = value
                elif _definition(kind, attribute) is value and id(value) not in self._seen:
                    found = list(self._members_for(f"{name}.{attribute}", kind, base, value))
                    self._seen |= {id(value): value} if found else {}
                    for member in found:
                        member.attribute, member.is_public = attribute, is_public
                    self.members += (at for at in found if is_public or at.has_receiver)
        if is_public and issubclass(kind, enum.Enum):
            self.constants |= {f"{name}.{key}": at for key, at in kind.__members__.items()}

    def _members_for(self, name: str, kind: type, base: type, value: Any) -> Iterator[Member]:
        if not _is_routine(value) or _is_abstract(value):
            return
        if isinstance(value, staticmethod | classmethod):
            if self.owns(value.__func__):
                yield Member(name, Form.FUNCTION, value.__get__(None, kind), kind)
        elif getter := getattr(value, "fget", None) or getattr(value, "func", None):
            if inspect.isfunction(getter) and type(value).__name__ != "partialmethod":
                yield Member(name, Form.GETTER, getter, base)
            if inspect.isfunction(setter := getattr(value, "fset", None)):
                yield Member(f"{name}=", Form.SETTER, setter, base)
        elif callable(value) and self._is_written_here(value):
            yield Member(name, Form.METHOD, value, base)

    def _is_written_here(self, method: Any) -> bool:
        """And not made by a decorator such as `dataclass`."""
        code = getattr(inspect.unwrap(method), "__code__", None)
        return not code or code.co_filename.startswith(self.home)

    def files(self) -> list[str]:
        """The sources that are loaded, and their stubs."""
        paths = [getattr(module, "__file__", None) or "" for module in self.loaded_modules()]
        return [at for path in paths for at in (path, f"{path}i") if os.path.isfile(at)]


def has_own_membership(kind: type) -> bool:
    """Whether it is only a name for some values of other classes."""
    is_bare = not any(inspect.isfunction(each) for each in vars(kind).values())
    return is_bare and any(
        "__instancecheck__" in vars(each) and each.__module__ not in ("builtins", "abc", "typing")
        for each in inspect.getmro(type(kind))
    )


def _in_table(value: Any, depth: int = 2) -> Iterator[object]:
    if depth and type(value) in (list, tuple, dict):
        for item in itertools.islice(value.values() if type(value) is dict else value, _MOST_ITEMS):
            yield from (item, *_in_table(item, depth - 1))


def _is_wrapper(value: object) -> bool:
    """Such as `functools.cache` makes."""
    return callable(value) and "__wrapped__" in getattr(value, "__dict__", ())


def _is_abstract(value: Any) -> bool:
    function = getattr(value, "__func__", None) or getattr(value, "fget", value)
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    return names == ("NotImplementedError",) or getattr(value, "__isabstractmethod__", False)


def _is_routine(value: object) -> bool:
    kinds = FunctionType, staticmethod, classmethod, property
    is_cached = type(value).__name__ == "cached_property"
    return (
        issubclass(type(value), kinds)
        or is_cached
        or type(value).__name__ in ("_lru_cache_wrapper", "method_descriptor", "wrapper_descriptor")
    )
