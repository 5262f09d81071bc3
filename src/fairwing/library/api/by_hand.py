"""What a caller does without the library's help: deleting, and setting and reading fields."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from fairwing.library.api.arguments import Arguments
from fairwing.library.api.knowledge import Knowledge
from fairwing.library.api.model import (
    GONE,
    MAX_SLOTS,
    MEMORY,
    NO_TRAITS,
    SHARED,
    Call,
    Kind,
    Result,
    Role,
    Slot,
    Trait,
    Unmakeable,
    type_of,
)
from fairwing.library.reading.declarations import Composite, Prototype, Type, declaration
from fairwing.source.words import words_of

VOID = Type("void", "void")
_SETTINGS = {"config", "configuration", "options", "opts", "params", "settings", "features"}
_STREAMED = {"in", "input", "out", "output", "src", "dst"}


def calls_by_hand(knowledge: Knowledge, public: Sequence[Call]) -> list[Call]:
    kinds, calls = knowledge.kinds, []
    if MEMORY in kinds.all and kinds.all[MEMORY].destructor == "free":
        block = Slot("block", Role.OBJECT, "void *", GONE | Trait.IS_WHOLE, 1, MEMORY)
        calls.append(_call("free", [block], "free($0)"))
    made = {type_of(kind) for call in public for kind in call.makes}
    wanted = {
        type_of(slot.kind) for call in public for slot in call.slots if slot.role is Role.OBJECT
    }
    bases = {at for each in made for at in _lineage(each, knowledge)}
    for kind in [each for each in kinds.all.values() if each.name.startswith(SHARED)]:
        calls.append(_deleting(kind.name, knowledge))
    for name, record in knowledge.declared.records.items():
        if name not in kinds.all or knowledge.is_data(record.type):
            continue
        if record.type.is_class:
            calls += _of_class(record, knowledge)
            if record.is_abstract and name in wanted - bases:
                calls += _of_subclass(record, knowledge)
        elif name in kinds.initialisers:
            calls += _setters(record, knowledge)
        elif name in wanted and not kinds.is_made(name):
            calls.append(_filled(record, knowledge))
        calls += _getters(record, knowledge, wanted - made)
    return calls


def _call(key: str, slots: Sequence[Slot], expression: str, result: Result | None = None) -> Call:
    removes = any(Trait.IS_DESTROYED in each.traits for each in slots)
    return Call(
        key, key, slots, expression, result or Result(VOID), is_public=False, removes=removes
    )


def _own(record: Composite, traits: Trait) -> Slot:
    return Slot("object", Role.OBJECT, f"{record.type.spelling} *", traits, 1, record.type.name)


def _of_class(record: Composite, knowledge: Knowledge) -> Iterator[Call]:
    name, pointer = (
        record.type.name,
        Type("pointer", f"{record.type.name} *", 64, inner=record.type),
    )
    if not record.can_be_deleted:
        return
    if not knowledge.kinds.has_destructor(name):
        yield _deleting(name, knowledge)
    if not record.has_constructors and not record.is_abstract:
        yield _call(f"new {name}", [], f"new {name}()", Result(pointer, name, Trait.IS_OWNED))


def _deleting(kind: str, knowledge: Knowledge) -> Call:
    knowledge.kinds.set_destructor(kind, f"delete {kind}")
    doomed = Slot("object", Role.OBJECT, knowledge.kinds.all[kind].spelling, GONE, 1, kind)
    return _call(f"delete {kind}", [doomed], "delete $0")


def _lineage(kind: str, knowledge: Knowledge) -> Iterator[str]:
    while kind:
        yield kind
        kind = knowledge.kinds.all[kind].base


def _of_subclass(record: Composite, knowledge: Knowledge) -> Iterator[Call]:
    """For an interface that the caller is to implement. Each method does nothing, and agrees."""
    base, methods = record.type.name, {}
    owners, name = {*_lineage(base, knowledge)}, f"Any{base.rpartition('::')[2]}"
    for each in knowledge.declared.functions:
        if each.is_pure and each.owner and each.owner.name in owners:
            types = ", ".join(at.type.spelling for at in each.parameters)
            head = f"{each.short_name}({types}){' const' * each.owner.is_const}"
            value = {"void": "", "bool": "return true;"}.get(each.result.kind, "return {};")
            methods[head] = f"{declaration(each.result.spelling, head)} override {{ {value} }}"
    knowledge.kinds.all[name] = Kind(name, f"{name} *", base)
    pointer = Type("pointer", f"{name} *", 64, inner=record.type)
    making = _call(f"new {name}", [], f"new {name}()", Result(pointer, name, Trait.IS_OWNED))
    for call in (making, _deleting(name, knowledge)):
        call.helpers = [f"struct {name} final : {base} {{ {' '.join(methods.values())} }};"]
        yield call


def _fields(record: Composite, knowledge: Knowledge, own: Slot) -> Arguments:
    """As if they were the parameters of a function."""
    arguments = Arguments(Prototype(record.type.name, 0, record.fields, VOID), knowledge)
    arguments.add(own)
    return arguments


def _assign(record: Composite, arguments: Arguments, place: int) -> None:
    field = record.fields[place]
    is_pointed = (
        field.type.item and not field.type.item.is_byte and field.type.item.kind != "function"
    )
    if field.is_array or field.type.is_const or field.type.kind == "record" or not field.name:
        raise Unmakeable
    if (is_pointed and not arguments.is_paired(place)) or len(arguments.slots) >= MAX_SLOTS - 1:
        raise Unmakeable
    arguments.before.append(f"$0->{field.name} = {arguments.give(place)};")


def _finished(key: str, arguments: Arguments) -> Call:
    call = _call(key, arguments.slots, "")
    call.before, call.helpers = arguments.before, arguments.helpers
    return call


def _filled(record: Composite, knowledge: Knowledge) -> Call:
    """A struct that nothing sets up. It gets the fields that the examples set, or else all."""
    kind = record.type
    own = Slot("object", Role.STRUCT, f"{kind.spelling} *", kind=kind.name, size=kind.bits // 8)
    arguments = _fields(record, knowledge, own._replace(item=kind.spelling, is_guess=True))
    shown = [
        at for at, each in enumerate(record.fields) if each.name in knowledge.examples.assigned
    ]
    for place, field in enumerate(record.fields):
        is_callback = field.type.item and field.type.item.kind == "function"
        is_opaque = (
            field.type.item and field.type.item.kind == "void" and not arguments.is_paired(place)
        )
        is_wanted = place in shown or not (shown or knowledge.kinds.has_destructor(kind.name))
        if (is_wanted or is_callback) and not is_opaque:
            with contextlib.suppress(Unmakeable):
                _assign(record, arguments, place)
    return _finished(f"fill {kind.name}", arguments)


def _setters(record: Composite, knowledge: Knowledge) -> Iterator[Call]:
    """Most fields of a struct that the library sets up are its own affair."""
    own, is_settings = _own(record, Trait.IS_CHANGED), words_of(record.type.name) & _SETTINGS
    for place, field in enumerate(record.fields):
        arguments = _fields(record, knowledge, own)
        is_shown = field.name in knowledge.examples.assigned
        with contextlib.suppress(Unmakeable):
            if (length := arguments.lengths.get(place)) is not None:
                if not (is_shown or words_of(field.name) & _STREAMED):
                    continue
                _assign(record, arguments, place)
                _assign(record, arguments, length)
            elif (
                (is_shown or is_settings) and not field.type.item and not arguments.is_paired(place)
            ):
                _assign(record, arguments, place)
            else:
                continue
            yield _finished(f"set {record.type.name}.{field.name}", arguments)


def _getters(record: Composite, knowledge: Knowledge, lacking: set[str]) -> Iterator[Call]:
    """Of the objects that a macro reads, or that there is no other way to get."""
    for field in () if record.type.is_class else record.fields:
        kind = knowledge.kinds.of(field.type) if field.type.item and not field.is_array else ""
        is_read = re.search(rf"->\s*{field.name}\b", knowledge.declared.macro_text)
        is_changeable = field.type.item and not field.type.item.is_const
        if kind and is_changeable and (is_read or kind in lacking):
            result = Result(field.type, kind, Trait.IS_BORROWED, "{} != 0")
            key = f"get {record.type.name}.{field.name}"
            yield _call(key, [_own(record, NO_TRAITS)], f"$0->{field.name}", result)
