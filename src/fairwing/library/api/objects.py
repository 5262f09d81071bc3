"""Arguments that are objects of the library, and who owns each after the call."""

import re

from fairwing.library.api import rules as choices
from fairwing.library.api.buffers import text_for
from fairwing.library.api.draft import Draft
from fairwing.library.api.kinds import label_of
from fairwing.library.api.model import GONE, MEMORY, NO_TRAITS, Role, Slot, Trait
from fairwing.library.reading.declarations import Type
from fairwing.source import words
from fairwing.source.words import FILLING, FREEING, listed, words_of

_KEEPING = listed("add append insert set push attach replace link adopt merge put prepend emit")
_KEEPING += listed("register enqueue")
_STEALS = re.compile(
    r"\bsteal|(take|assume|transfer)s? (\w+ )?ownership|ownership .* transferred", re.I
)
_TRAITS = {"taken": Trait.IS_TAKEN, "destroyed": GONE}


def object_for(draft: Draft, place: int, kind: str) -> str:
    name, given, *_ = draft.parameters[place]
    record = given.item or given
    rule = draft.rule(place, choices.OWNING, *_owning(draft, place, kind, record))
    is_direct = given.kind == "pointer" or record.kind != "record"  # else it is passed as `*it`
    spelling = given.spelling if is_direct else draft.kinds.all[kind].spelling
    if rule == "filled":
        return "*" * (not is_direct) + struct_for(draft, name, kind, record, spelling)
    traits = _TRAITS.get(rule, NO_TRAITS)
    traits |= NO_TRAITS if record.is_const or given.kind == "record" else Trait.IS_CHANGED
    is_subject = not draft.parameters[1:] or (
        place == 0 and not draft.verb(["create", "new", "open"])
    )
    if is_direct and rule == "lent" and not is_subject:
        traits |= draft.nullable(place)
    pointer = draft.add_object(name, kind, traits, spelling)
    draft.slots[-1] = draft.slots[-1]._replace(is_numbered=record.kind == "integer")
    if given.kind == "rvalue":
        return f"static_cast<{given.spelling}>(*{pointer})"
    return pointer if is_direct else f"*{pointer}"


def struct_for(draft: Draft, name: str, kind: str, record: Type, spelling: str) -> str:
    """A zeroed one, which the call makes an object of."""
    slot = Slot(name, Role.STRUCT, spelling, size=record.bits // 8, item=record.spelling)
    return draft.add(slot._replace(kind=draft.kinds.for_function(kind, draft.function.name)))


def _owning(draft: Draft, place: int, kind: str, record: Type) -> tuple[str, str]:
    """The rule, and the evidence."""
    function, kinds, given = draft.function, draft.kinds, draft.parameters[place].type
    if label_of(function, place) in kinds.destroyed[function.name]:
        return "destroyed", ""
    if record.is_const or not (given.item or given.kind == "integer"):
        return "lent", ""
    objects = [at for at, each in enumerate(draft.parameters) if kinds.of(each.type)]
    is_first = not function.owner and place == objects[0]
    is_callers = record.is_complete and not record.is_class and not kinds.is_made(kind)
    if is_callers and (evidence := _why_filled(draft, place, kind, is_first)):
        return "filled", evidence
    later = (draft.parameters[at].type for at in objects if at > place)
    is_last = all((each.item or each).is_const for each in later)
    if not is_last or not (kinds.has_destructor(kind) or record.is_class):
        return "lent", ""
    if not is_first and _STEALS.search(function.comment):
        return "taken", "its comment"
    verb = ""
    if not is_first and kinds.has_destructor(kind):
        verb = draft.verb(_KEEPING)
    elif len(draft.parameters) == 1 and not function.owner:
        verb = draft.verb(FREEING)
    return ("taken", f"the function's name has {verb}") if verb else ("lent", "")


def _why_filled(draft: Draft, place: int, kind: str, is_first: bool) -> str:
    named = words_of(draft.parameters[place].name)
    if is_first and draft.function.name in draft.kinds.initialisers.get(kind, ()):
        return "its name says that it sets one up"
    if named & {"out", "dest", "dst", "result"}:
        return "its name is that of a result"
    may_be_result = draft.kinds.has_destructor(kind) and not named & {"config", "options"}
    verb = draft.verb(FILLING) if may_be_result and not is_first else ""
    return verb and f"the function's name has {verb}"


def pointers_for(draft: Draft, place: int, item: Type) -> str:
    """For a pointer to a pointer: one that the call clears, a list, or a place for a result."""
    parameter, function, kinds = draft.parameters[place], draft.function, draft.kinds
    inner, is_reference = item.item or item, parameter.type.kind != "pointer"
    kind = "" if draft.knowledge.is_data(inner) else kinds.of(item)
    if kind and (destroyed := kinds.destroyed[function.name]):
        traits = GONE if label_of(function, place) in destroyed else GONE | Trait.MAY_BE_NULL
        given = draft.add_object(parameter.name, kind, traits, item.spelling)
        return "&" * (not is_reference) + draft.add_local(item.spelling, place, f" = {given}")
    is_result = words_of(parameter.name) & (words.OUTPUT | words.END | {"tail"}) or draft.verb(
        ["get"]
    )
    only = ""
    if kind and (place in draft.lengths or parameter.is_array or item.is_const):
        only = draft.add_object(parameter.name, kind, Trait.IS_CHANGED, item.spelling)
    elif inner.is_byte and inner.is_const and not is_result:
        only = text_for(draft, place, item)
    if only:  # nulls follow it, as many lists end
        return draft.add_local(item.spelling, place, f"[8] = {{{only}}}")
    slot = Slot(parameter.name, Role.SCRATCH, f"{item.spelling} *", item=item.spelling)
    if kind:
        traits = Trait.IS_BORROWED | Trait.IS_CONST if inner.is_const else NO_TRAITS
        slot = slot._replace(
            role=Role.MADE, kind=kinds.for_function(kind, function.name), traits=traits
        )
    elif inner.is_byte and not inner.is_const and MEMORY in kinds.all:
        slot = slot._replace(role=Role.MADE, kind=MEMORY)
    return "*" * is_reference + draft.add(slot)
