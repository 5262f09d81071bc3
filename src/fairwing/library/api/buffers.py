"""Arguments that are memory of the caller's: texts, buffers, room, and C++'s containers."""

import re

from fairwing.library.api import rules as choices
from fairwing.library.api.draft import Draft
from fairwing.library.api.model import GONE, MEMORY, NO_TRAITS, Role, Slot, Trait, Unmakeable
from fairwing.library.lengths import assumed_uses, may_need_nul
from fairwing.library.reading.declarations import Parameter, Type
from fairwing.source import words
from fairwing.source.words import FILLING, FREEING, USERS_OWN, words_of

_TEXTS = {"str", "string", "text", "json", "name", "input", "in", "src", "source", "line", "s"}
_UTF_16 = re.compile(r"[a-z]16([lb]e)?(_|$)", re.I)  # in the name of a function that takes text
_MOST_RECORD_BYTES, _NUMBERS_BYTES = 128, 32  # that come from the input
_LARGEST_ROOM, _MOST_ITEMS = 0x3FFF, (1 << 31) - 1


def text_for(draft: Draft, place: int, kind: Type) -> str:
    traits = Trait.ENDS_IN_NUL | (draft.nullable(place) if draft.parameters[1:] else NO_TRAITS)
    return draft.add(
        Slot(
            draft.parameters[place].name,
            Role.BYTES,
            kind.spelling,
            traits,
            texts=draft.texts(place),
        )
    )


def buffer_for(draft: Draft, place: int, item: Type) -> str:
    name, memory = draft.parameters[place].name, draft.kinds.all.get(MEMORY)
    if memory and memory.destructor == draft.function.name:
        return draft.add_object(name, MEMORY, GONE)
    if not item.is_const and draft.verb(FREEING) and not draft.function.owner:
        raise Unmakeable("it frees a block that may come from anywhere")
    if _is_text(item) and (words_of(name) & words.FORMAT or words.names_command(name)):
        raise Unmakeable(f"{name} may be a format for printf, a command or a host")
    if place in draft.lengths:
        return _measured(draft, place, item, draft.parameters[draft.lengths[place]])
    return _unmeasured(draft, place, item)


def _is_text(item: Type) -> bool:
    return item.kind == "char" or any(re.search(r"char|utf8", at, re.I) for at in item.aliases)


def _measured(draft: Draft, place: int, item: Type, length: Parameter) -> str:
    parameter, guess = draft.parameters[place], "bytes"
    if not item.is_const and (words_of(parameter.name) & words.OUTPUT or length.type.item):
        guess = "room"
    elif _is_text(item):
        is_unsure = may_need_nul(parameter, length, assumed_uses)
        is_unsure &= "size_t" not in length.type.aliases or draft.may_look_for_nul(place)
        # Where a length is signed, 0 or less often means that the text ends in a NUL.
        guess = "text" if is_unsure or length.type.is_signed else guess
    counter = length.type.item or length.type
    is_end = length.type.item and counter.bits <= 8
    most = _MOST_ITEMS if is_end else min(_MOST_ITEMS, (1 << counter.bits - counter.is_signed) - 1)
    slot = Slot(
        parameter.name, Role.BYTES, parameter.type.spelling, size=item.bits // 8 or 1, mask=most
    )
    slot = slot._replace(item=item.spelling if item.is_plain_record else "")
    rule = draft.rule(place, choices.CONTENTS, guess)
    if rule == "room":
        return draft.add(slot._replace(role=Role.ROOM, width=2, mask=most & _LARGEST_ROOM))
    if item.kind == "void" and length.type.is_signed and _UTF_16.search(draft.function.short_name):
        slot = slot._replace(size=2, mask=most // 2, is_counted_in_bytes=True)
    traits = Trait.ENDS_IN_NUL if rule == "text" else NO_TRAITS
    return draft.add(slot._replace(traits=traits, texts=draft.texts(place)))


def _unmeasured(draft: Draft, place: int, item: Type) -> str:
    name, kind, is_array, _ = draft.parameters[place]
    named, guess = words_of(name), "bytes" if item.is_const else "room"
    is_output = not item.is_const and named & words.OUTPUT
    if _is_text(item) and (words.names_file(name) or (not name and draft.verb(["file"]))):
        guess = "path"
    elif _is_text(item) and not is_array and (item.is_const or (named & _TEXTS and not is_output)):
        guess = "text"
    elif item.kind == "void" and named & {"user", "userdata"} and not draft.takes_callback:
        guess = "null"  # it may go to callbacks of the library's own, which would read it
    is_guess = guess in ("bytes", "room") and not (
        named & USERS_OWN or (is_array and item.is_const)
    )
    rule = draft.rule(place, choices.CONTENTS, guess, "nothing says how long it is" * is_guess)
    if rule == "text":
        return text_for(draft, place, kind)
    if rule == "null":
        return "0"
    if rule == "path":
        return draft.add(Slot(name, Role.PATH, kind.spelling))
    if rule == "bytes":
        return draft.add(
            Slot(name, Role.PADDED, kind.spelling, is_free=is_guess, is_guess=is_guess)
        )
    slot = Slot(name, Role.SCRATCH, kind.spelling, is_guess=is_guess)
    is_opaque = item.kind == "void" and not is_output and not named & (USERS_OWN | words.CONTENTS)
    if draft.nullable(place) or is_opaque:
        slot = slot._replace(traits=Trait.MAY_BE_NULL, width=1)
    return draft.add(slot)


def scratch_for(draft: Draft, place: int, item: Type) -> str:
    """For a number or a plain struct, which may be the first of an array."""
    name, kind, is_array, _ = draft.parameters[place]
    is_record, is_pointer = item.kind == "record", kind.kind == "pointer"
    is_result = words_of(name) & words.OUTPUT or draft.verb(FILLING)
    is_read = item.is_const or not kind.item or (is_record and not is_result)
    width = min(item.bits // 8, _MOST_RECORD_BYTES) if is_record else _NUMBERS_BYTES
    spelling = kind.spelling if is_pointer else f"{item.spelling} *"
    slot = Slot(name, Role.SCRATCH, spelling, width=width * is_read, is_free=is_read)
    is_one = not is_array and (is_record or not is_read)
    return "*" * (not is_pointer) + draft.add(slot._replace(item=item.spelling * is_one))


def standard_for(draft: Draft, place: int, value: Type) -> str:
    """For a class of the C++ library."""
    name, kind, *_ = draft.parameters[place]
    address, stream = (
        "&" * (kind.kind == "pointer"),
        re.match(r"std::basic_([io])stream<char", value.name),
    )
    if stream:
        draft.helpers.append("#include <sstream>")
        text = _items_for(draft, place, Type("char", "char", 8)) if stream[1] == "i" else ""
        source = text and f"(std::string({text}, {text}#))"
        return address + draft.add_local(f"std::{stream[1]}stringstream", place, source)
    is_changed = kind.kind in ("pointer", "reference") and not value.is_const
    if is_changed and not (value.container and words_of(name) & _TEXTS):
        return address + draft.add_local(value.spelling, place)
    if not value.container:
        raise Unmakeable(f"nothing says what makes a {value.spelling}")
    template, item = value.container
    if template == "basic_string" and words.names_file(name):
        source = draft.add(Slot(name, Role.PATH, f"{item.spelling} *"))
    else:
        items = _items_for(draft, place, item)
        source = f"{items}, {items} + {items}#" if template == "vector" else f"{items}, {items}#"
    local = draft.add_local(value.spelling, place, f"({source})")
    return f"std::move({local})" if kind.kind == "rvalue" else address + local


def _items_for(draft: Draft, place: int, item: Type) -> str:
    slot = Slot(draft.parameters[place].name, Role.BYTES, f"{item.spelling} *", mask=_MOST_ITEMS)
    return draft.add(slot._replace(size=item.bits // 8 or 1, texts=draft.texts(place)))
