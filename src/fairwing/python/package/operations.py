"""What each member of a package is called with, from all that is known of it."""

import dataclasses
import inspect
import sys
import typing
from collections.abc import Iterator, Sequence
from typing import Any

from fairwing.python.package.guards import guard_of
from fairwing.python.package.hinted import Hinted
from fairwing.python.package.inputs import shapes
from fairwing.python.package.inputs.calls import Call, Node, Variable
from fairwing.python.package.inputs.shapes import Guessed, Recorded, Shape
from fairwing.python.package.inputs.standard import ANY, CALLBACK, NONE
from fairwing.python.package.keywords import is_name, keywords_of
from fairwing.python.package.learning.guesses import guesses_for
from fairwing.python.package.learning.knowledge import Example, Knowledge, class_named
from fairwing.python.package.learning.nodes import Namer, Unwritable, shape_of_nodes
from fairwing.python.package.surface import BINARY, Form, Member, Surface
from fairwing.python.values import declared, hints, signatures
from fairwing.python.values.harness import is_required
from fairwing.source.words import POSITION, parts_of

_KIND = inspect.Parameter
_POSITIONS = POSITION | {"line", "row", "column", "col"}


@dataclasses.dataclass(eq=False)
class Parameter:
    name: str
    is_required: bool
    shape: Shape = ANY
    is_option: bool = False  # True: it may be left out, and is not one of `*arguments`
    is_unknown: bool = False  # True: only trying it can tell what it takes
    samples: list[Node] = dataclasses.field(default_factory=list)  # that it is known to take

    def __post_init__(self) -> None:
        self.is_position = not _POSITIONS.isdisjoint(parts_of(self.name))


class Operation:
    """A member, and how to call it."""

    def __init__(self, member: Member) -> None:
        self.member, self.name, self.head = member, member.name, member.head
        self.call = member.caller()
        self.positional: list[Parameter] = []  # the required ones first
        self.rest: Parameter | None = None
        self.named: dict[str, Parameter] = {}  # all that may be given by name
        self.other_names: Parameter | None = None
        self.required_count = 0  # of the positional ones
        self.options: list[Parameter] = []
        self.required_names: list[Parameter] = []
        self.results: list[tuple[type, int]] = []  # classes, each with its `Variable.item`
        self.examples: list[Example] = []
        self.problem = ""  # why it cannot be called
        self.doubt: str | None = None  # that any failure has, from its call on
        self.is_wanted = True  # False: it only makes arguments for others

    def is_shown(self) -> bool:
        """Whether a test or a doctest calls it."""
        return any(not each.is_made_up for each in self.examples)

    def parameters(self) -> list[Parameter]:
        every = [*self.positional, self.rest, *self.named.values(), self.other_names]
        return list(dict.fromkeys(filter(None, every)))

    def parameter_at(self, place: int | str) -> Parameter | None:
        if isinstance(place, str):
            return self.named.get(place) or self.other_names
        return self.positional[place] if place < len(self.positional) else self.rest


def places_in(call: Call) -> list[tuple[int | str, Node]]:
    return [*enumerate(call.arguments), *call.keywords]


class Describer:
    def __init__(self, surface: Surface, knowledge: Knowledge) -> None:
        self._surface, self._knowledge = surface, knowledge
        self._hinted, self._namer = Hinted(surface), Namer(surface)
        self.guesses = guesses_for(surface, self._hinted)

    def operation_for(self, member: Member) -> Operation:
        try:
            return self._described(member)
        except Exception as error:  # looking at an object can run any code of the package's
            operation = Operation(member)
            operation.problem = f"reading its signature raises {error!r}"
            return operation

    def _described(self, member: Member) -> Operation:
        operation, known = Operation(member), self._knowledge
        operation.examples = known.examples.get(member.name, [])
        operation.problem = known.problems.get(member.name, "")
        operation.results = self._results_of(member)
        formal = self._lay_out(operation)
        seen: dict[Parameter | None, list[tuple[Node, Example]]] = {}
        for example in operation.examples:
            is_telling = example.has_returned and not example.is_made_up
            for place, node in places_in(example.calls[-1]) if is_telling else ():
                seen.setdefault(operation.parameter_at(place), []).append((node, example))
        for parameter, each in formal.items():
            try:
                self._describe(member, parameter, each, seen.get(parameter, []))
            except Exception as error:
                parameter.shape = shapes.either([])
                if parameter.is_required:
                    operation.problem = hints.cannot_make(each, error)
        is_typed = any(each.annotation is not each.empty for each in formal.values())
        takes_nothing = member.has_receiver and len(formal) == 1
        is_offered = operation.is_shown() and member.name in known.documented
        is_inner = member.is_used_inside or (member.is_helper and operation.is_shown())
        if is_inner and not (is_typed or takes_nothing or is_offered):
            operation.doubt = f"{member.name} may be meant only for the package's own use"
        elif member.is_used_inside and not member.owner and (guard := guard_of(member.written())):
            operation.doubt = f"{member.name} may count on the checks that {guard} makes for it"
        if member.has_receiver and member.owner and operation.positional:
            receiver = operation.positional[0]
            receiver.shape = self._hinted.objects_of(member.owner, member.is_of)
            receiver.is_unknown, receiver.samples = False, []
        return operation

    def _lay_out(self, operation: Operation) -> dict[Parameter, inspect.Parameter]:
        formal = {}
        for each in self._formal_parameters(operation):
            formal[parameter := Parameter(each.name, is_required(each))] = each
            parameter.is_option = not parameter.is_required and each.kind != _KIND.VAR_POSITIONAL
            if each.kind == _KIND.VAR_POSITIONAL:
                operation.rest = parameter
            elif each.kind == _KIND.VAR_KEYWORD:
                operation.other_names = parameter
            elif each.kind != _KIND.KEYWORD_ONLY:
                operation.positional.append(parameter)
                operation.required_count += parameter.is_required
            if each.kind == _KIND.KEYWORD_ONLY and parameter.is_required:
                operation.required_names.append(parameter)
            elif each.kind in (_KIND.KEYWORD_ONLY, _KIND.POSITIONAL_OR_KEYWORD):
                is_private = each.name.startswith("_")
                operation.options += [] if parameter.is_required or is_private else [parameter]
            if parameter in (*operation.options, *operation.required_names):
                operation.named[each.name] = parameter
        return formal

    def _formal_parameters(self, operation: Operation) -> Iterator[inspect.Parameter]:
        """`**keywords` gives way to the names that it is known to take, if there are any."""
        member = operation.member
        parameters = signatures.parameters_of(member.function)
        if parameters is None:  # it is written in C
            parameters = [_KIND("arguments", _KIND.VAR_POSITIONAL)]
        if member.has_receiver and (not parameters or parameters[0].kind >= _KIND.VAR_POSITIONAL):
            parameters.insert(0, _KIND("self", _KIND.POSITIONAL_ONLY))
        yield from (each for each in parameters if each.kind != _KIND.VAR_KEYWORD)
        for rest in (each for each in parameters if each.kind == _KIND.VAR_KEYWORD):
            found = {
                name: _KIND(name, _KIND.KEYWORD_ONLY, default=_UNKNOWN)
                for example in operation.examples
                for name, _ in example.calls[-1].keywords
                if example.has_returned and is_name(name)
            }
            looked_up = keywords_of(member.written(), member.owner)
            found |= {each.name: each for each in (*looked_up, *_unpacked(rest, member))}
            for each in parameters:
                found.pop(each.name, None)
            yield from found.values()
            yield from [rest] if not found or rest.annotation is not rest.empty else []

    def _describe(
        self,
        member: Member,
        parameter: Parameter,
        formal: inspect.Parameter,
        seen: Sequence[tuple[Node, Example]],
    ) -> None:
        """By its annotation, else by recorded calls and its default, else by trials."""
        has_default = formal.default is not formal.empty and formal.default is not _UNKNOWN
        values = [(node, example.classes) for node, example in seen]
        try:
            values += [(self._namer.node_for(formal.default), {})] if has_default else []
        except Unwritable:
            has_default = False
        parameter.samples = _distinct([node for node, _ in values])
        recorded = shape_of_nodes(values, self._namer, self._hinted) if values else None
        if (hint := _hint_of(formal, member)) is not Any and hint is not object:
            try:
                declared_shape = self._hinted.shape_of(hint, member.owner)
            except Exception:
                if not recorded:
                    raise
                parameter.shape = recorded
                return
            beyond = f"{parameter.name} was given what its annotation does not allow"
            extra = [Guessed(recorded, beyond)] if seen and recorded else []
            usual = [declared_shape] * 4 + ([NONE] if formal.default is None else [])
            parameter.shape = shapes.either([*usual, *extra])
        elif recorded and any(node is not None for node, _ in values):
            is_open = formal.annotation is not formal.empty
            parameter.shape = shapes.either([recorded, ANY]) if is_open else Recorded(recorded)
        elif member.attribute in BINARY and member.owner:
            parameter.shape = Guessed(self._hinted.objects_of(member.owner))
        elif callable(formal.default) and formal.default is not formal.empty:
            parameter.shape = CALLBACK
        elif formal.annotation is formal.empty:
            parameter.is_unknown = True
            parameter.shape = self._tried(member, parameter, formal.default is None)

    def _tried(self, member: Member, parameter: Parameter, takes_none: bool) -> Shape:
        tried = self._knowledge.trials.get(member.name, {}).get(parameter.name, [])
        doubt = f"nothing says what {parameter.name} is, so its type is a guess"
        options: list[Shape] = []
        for name, is_sure in tried:
            if shape := self.guesses.get(name):
                # An option that took anything may only not have been used.
                sure = Guessed(shape, is_wild=name == "bool")
                options += [sure] * 4 if is_sure else [Guessed(shape, doubt)]
        if not options and parameter.is_required:
            options = [Guessed(ANY, doubt)]
        return shapes.either([*options, NONE] if takes_none else options)

    def _results_of(self, member: Member) -> list[tuple[type, int]]:
        if member.form is Form.CONSTRUCTOR:
            return [(member.function, 0)]
        seen = self._knowledge.results.get(member.name, [])
        found = [(class_named(name), item) for name, item in seen]
        found += _classes_in(declared.result_of(member.function), member.owner)
        return [(kind, item) for kind, item in dict.fromkeys(found) if kind]


_UNKNOWN = object()  # as a default


def _distinct(nodes: list[Node]) -> list[Node]:
    """Less those that need earlier calls."""
    alone = (at for at in nodes if Variable not in map(type, Call(b"", 0, (at,)).nodes()))
    return list({repr(each): each for each in alone}.values())


def _hint_of(formal: inspect.Parameter, member: Member) -> Any:
    """`Any` if it has none that can be evaluated."""
    if formal.annotation is formal.empty:
        return Any
    names = signatures.names_for(member.written())
    if member.owner:  # the constructor of a dataclass has no globals of its module's
        names = vars(sys.modules.get(member.owner.__module__, typing)) | names
    try:
        return declared.resolved(formal.annotation, names)
    except Exception:
        return Any


def _unpacked(rest: inspect.Parameter, member: Member) -> Iterator[inspect.Parameter]:
    """From `**keywords: Unpack[Options]`."""
    hint = _hint_of(rest, member)
    if getattr(typing.get_origin(hint), "_name", None) == "Unpack":
        (options,) = typing.get_args(hint)
        for name, annotation in typing.get_type_hints(options).items():
            default = _KIND.empty if name in options.__required_keys__ else _UNKNOWN
            yield _KIND(name, _KIND.KEYWORD_ONLY, default=default, annotation=annotation)


def _classes_in(hint: Any, owner: type | None) -> Iterator[tuple[type | None, int]]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if getattr(hint, "_name", None) == "Self":
        yield owner, 0
    elif hints.is_union(hint):
        for each in arguments:
            yield from _classes_in(each, owner)
    elif isinstance(kind := origin or hint, type) and hint is not Any:
        yield kind, 0
        if kind.__module__ in ("builtins", "collections.abc") and not hasattr(kind, "keys"):
            for item, each in enumerate(arguments, 1):
                yield from ((at, item) for at, inner in _classes_in(each, owner) if not inner)
