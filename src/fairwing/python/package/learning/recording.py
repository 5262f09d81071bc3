"""Records the calls that tests and doctests make of a package. It patches the package for good."""

import contextlib
import functools
import inspect
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from fairwing.python.apart import Tell
from fairwing.python.package.inputs import calls
from fairwing.python.package.inputs.calls import Call, Variable
from fairwing.python.package.inputs.shapes import key_of
from fairwing.python.package.inputs.standard import PLAIN
from fairwing.python.package.learning.knowledge import Example, fact, name_of_class
from fairwing.python.package.learning.nodes import Namer
from fairwing.python.package.surface import Form, Member, Surface
from fairwing.python.values import signatures

# All are guesses.
_MOST_EXAMPLES, _MOST_OF_A_KIND = 400, 300  # of a member; of one that has the same types
_MOST_STEPS, _MOST_BYTES = 12, 4096  # of an example
_MOST_OBJECTS, _MOST_ITEMS = 100_000, 4  # that are followed; of a list that is returned


class _History:
    """Of an object: the calls that made it and have changed it. Labels count all calls."""

    def __init__(self, value: object, variable: Variable, steps: list[Call]) -> None:
        self.value, self.variable, self.steps = value, variable, steps  # the value keeps its id


class Recorder:
    def __init__(self, surface: Surface, tell: Tell) -> None:
        self._surface, self._tell, self._namer = surface, tell, Namer(surface)
        self._histories: dict[int, _History] = {}
        self._labels, self._is_busy = itertools.count(), False
        self._counts: Counter[object] = Counter()
        self._told: set[object] = set()

    def install(self) -> None:
        wrappers = {}
        for member in self._surface.members:
            with contextlib.suppress(TypeError, AttributeError):  # a class that is written in C
                if member.owner:
                    self._patch_class(member, member.owner)
                else:
                    wrappers[id(member.function)] = self._wrapped(member, member.function)
        for module in self._surface.loaded_modules():
            names = vars(module)
            names.update({key: wrappers[id(at)] for key, at in names.items() if id(at) in wrappers})

    def _patch_class(self, member: Member, owner: Any) -> None:
        name, patch = member.attribute, functools.partial(self._wrapped, member)
        if member.form is Form.CONSTRUCTOR:
            is_by_new = owner.__init__ is object.__init__ and owner.__new__ is not object.__new__
            name = "__new__" if is_by_new else "__init__"
            setattr(owner, name, patch(getattr(owner, name), skipped=1))
            return
        old = inspect.getattr_static(owner, name)
        if isinstance(old, staticmethod | classmethod):
            new: Any = type(old)(patch(old.__func__, skipped=isinstance(old, classmethod)))
        elif isinstance(old, property):
            new = (old.getter if member.form is Form.GETTER else old.setter)(patch(member.function))
        else:
            new = patch(old) if member.form is Form.METHOD else old
        setattr(owner, name, new)

    def _wrapped(self, member: Member, function: Any, skipped: int = 0) -> Callable[..., Any]:
        """The first arguments are `skipped` if a caller does not write them."""
        is_constructor, home = member.form is Form.CONSTRUCTOR, self._surface.home
        parameters = signatures.parameters_of(member.function) or []

        @functools.wraps(function)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            is_inner = self._is_busy or sys._getframe(1).f_code.co_filename.startswith(home)
            if is_inner or (
                is_constructor and member.owner not in (arguments[0], type(arguments[0]))
            ):
                return function(*arguments, **keywords)
            self._is_busy, result, has_returned = True, None, False
            try:
                begun = self._begin(member, parameters, arguments[skipped:], keywords)
                try:
                    result, has_returned = function(*arguments, **keywords), True
                finally:
                    made = arguments[0] if is_constructor and result is None else result
                    with contextlib.suppress(Exception):
                        self._end(member, *begun, has_returned, made) if begun else None
                return result
            finally:
                self._is_busy = False

        return recording

    def _begin(
        self, member: Member, parameters: list[Any], arguments: Any, keywords: dict[str, Any]
    ) -> tuple[Call, list[_History]] | None:
        """Before the call, which may change its arguments. None if they cannot be written."""
        used: list[_History] = []

        def variable_for(value: object) -> Variable | None:
            used.extend(filter(None, [history := self._histories.get(id(value))]))
            return history.variable if history else None

        try:
            by_position, by_name = _normalised(parameters, arguments, keywords)
            nodes = tuple(self._namer.node_for(at, variable_for) for at in by_position)
            named = tuple((key, self._namer.node_for(at, variable_for)) for key, at in by_name)
        except Exception:
            return None
        return Call(member.head, next(self._labels), nodes, named), used

    def _end(
        self, member: Member, call: Call, used: list[_History], has_returned: bool, result: object
    ) -> None:
        earlier = {at.label: at for history in used for at in history.steps}
        if len(earlier) >= _MOST_STEPS:
            return
        steps = [*(earlier[label] for label in sorted(earlier)), call]
        self._tell_example(member, steps, has_returned, used)
        if not has_returned:
            return
        is_change = member.form in (Form.METHOD, Form.SETTER) and used and type(result) not in PLAIN
        may_change = is_change or (result is None and member.has_receiver and used)
        if may_change and len(steps) < _MOST_STEPS - 2:
            used[0].steps = steps
        for item, value in parts_of(result):
            self._tell_once(fact("results", member.name, [name_of_class(type(value)), item]))
            is_object = type(value).__module__ != "builtins" and self._surface.owns(type(value))
            if is_object and len(self._histories) < _MOST_OBJECTS:
                history = _History(value, Variable(call.label, item), steps)
                self._histories.setdefault(id(value), history)

    def _tell_example(
        self, member: Member, steps: list[Call], has_returned: bool, used: list[_History]
    ) -> None:
        call = steps[-1]
        kind = member, has_returned, *map(key_of, call.arguments), *dict(call.keywords)
        is_new_kind = not self._counts[kind]
        if self._counts[kind] >= _MOST_OF_A_KIND:
            return
        if self._counts[member] >= _MOST_EXAMPLES and not is_new_kind:
            return
        labels = {each.label: number for number, each in enumerate(steps)}
        steps = [calls.relabelled(each, labels) for each in steps]
        classes = {
            Variable(labels[at.variable.label], at.variable.item): name_of_class(type(at.value))
            for at in used
        }
        line = fact("examples", member.name, Example(steps, has_returned, classes))
        if len(line) < 2 * _MOST_BYTES and self._tell_once(line):
            self._counts.update([kind, member])

    def _tell_once(self, line: str) -> bool:
        if is_new := line not in self._told:
            self._told.add(line)
            self._tell(line)
        return is_new


def parts_of(result: Any) -> Iterator[tuple[int, object]]:
    """What a `Variable` can name, with its item."""
    yield 0, result
    if type(result) in (list, tuple):
        yield from enumerate(result[:_MOST_ITEMS], 1)


def _normalised(
    parameters: list[Any], arguments: Any, keywords: dict[str, Any]
) -> tuple[list[Any], list[tuple[str, Any]]]:
    """The required ones by position, and the others by name where that can be."""
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    by_position, by_name = list(arguments), dict(keywords)
    for each in positional[len(by_position) :]:
        if each.default is each.empty:
            by_position.append(by_name.pop(each.name))
    while 0 < len(by_position) <= len(positional):
        last = positional[len(by_position) - 1]
        if last.default is last.empty or last.kind == last.POSITIONAL_ONLY:
            break
        by_name[last.name] = by_position.pop()
    return by_position, sorted(by_name.items())
