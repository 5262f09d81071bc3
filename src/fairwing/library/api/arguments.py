"""Decides what each parameter of one function is given."""

import re

from fairwing.library.api.buffers import buffer_for, scratch_for, standard_for
from fairwing.library.api.callbacks import callback_for
from fairwing.library.api.draft import Draft
from fairwing.library.api.knowledge import Knowledge
from fairwing.library.api.model import Role, Slot, Trait, Unmakeable
from fairwing.library.api.objects import object_for, pointers_for
from fairwing.library.reading.declarations import NUMBERS, Parameter, Prototype
from fairwing.source import words
from fairwing.source.words import words_of


class Arguments(Draft):
    def __init__(self, function: Prototype, knowledge: Knowledge) -> None:
        super().__init__(function, knowledge)
        self.places: dict[int, int] = {}  # of each parameter's slot
        self._given: dict[int, str] = {}

    def give(self, place: int) -> str:
        """Its expression. Raises Unmakeable if there can be none."""
        for buffer, length in self.lengths.items():
            if length == place:
                return self._length(place, buffer)
        if place not in self._given:
            first = len(self.slots)
            self._given[place] = self._argument(place)
            for at, slot in enumerate(self.slots[first:], first):
                self.slots[at] = slot._replace(name=slot.name or f"argument {place + 1}")
                self.places.setdefault(place, at)
        return self._given[place]

    def give_format(self, place: int) -> str:
        """For printf, with the one argument that it takes."""
        name, kind, *_ = self.parameters[place]
        text = self.add(Slot(name, Role.BYTES, "const char *", Trait.ENDS_IN_NUL))
        return f'({kind.spelling})"%s", {text}'

    def _length(self, place: int, measured: int) -> str:
        kind, buffer = self.parameters[place].type, self.give(measured)
        is_list_of_one = "@" in buffer
        count = "0" if buffer == "0" else "1" if is_list_of_one else f"${self.places[measured]}#"
        if count.endswith("#") and (slot := self.slots[self.places[measured]]).is_counted_in_bytes:
            count = f"({slot.size} * {count})"
        if not kind.item:  # the cast is for the right overload
            return f"({kind.spelling}){count}" if self.knowledge.declared.cxx else count
        if kind.item.bits == getattr(self.parameters[measured].type.item, "bits", 0):
            return f"{buffer} + {count}"
        return f"&{self.add_local(kind.item.spelling, place, f' = {count}')}"

    def _argument(self, place: int) -> str:
        parameter = self.parameters[place]
        kind, item = parameter.type, parameter.type.item
        thing = item or kind
        is_copy = not item or kind.kind == "rvalue" or (kind.kind == "reference" and item.is_const)
        if self.rule(place, ["null"], "") == "null":
            return "0"
        if {"va_list", "jmp_buf"} & set(kind.aliases) or thing.name.startswith("__"):
            raise Unmakeable(f"nothing says what its {kind.spelling} is to hold")
        if (object_kind := self.kinds.of(kind)) and not self.knowledge.is_data(thing):
            return object_for(self, place, object_kind)
        if is_copy and (thing.is_number or thing.kind in ("enum", "bool")):
            return self._number(place, parameter._replace(type=thing))
        if thing.name.startswith("std::"):
            return standard_for(self, place, thing)
        if thing.is_plain_record and place not in self.lengths:
            return scratch_for(self, place, thing)
        if item and item.kind == "function":
            return self._callback(parameter)
        if item and item.is_file:
            return self.add(Slot(parameter.name, Role.STREAM, kind.spelling))
        if item and item.kind == "pointer":
            return pointers_for(self, place, item)
        if item and (place in self.lengths or (item.is_byte and kind.kind == "pointer")):
            return buffer_for(self, place, item)
        if item and item.kind in (*NUMBERS, "enum", "bool", "array"):
            return scratch_for(self, place, item)
        raise Unmakeable(f"nothing says what makes a {kind.spelling}")

    def _number(self, place: int, parameter: Parameter) -> str:
        name, named = parameter.name, words_of(parameter.name)
        is_file = bool(named & {"fd", "fildes"}) or named >= {"file", "handle"}
        if parameter.type.kind == "integer" and (is_file or named & words.DESCRIPTOR):
            if not is_file:
                raise Unmakeable(f"{name} stands for something outside the program")
            return self.add(Slot(name, Role.DESCRIPTOR, parameter.type.spelling))
        if place - 1 in self.lengths.values() and named & {"nitems", "nmemb", "count"}:
            return "1"  # as fread has it
        mentions = [text for text, _ in self.passed(place)]
        if not self.function.line:  # it is a field
            mentions += self.knowledge.examples.assigned.get(name, ())
        if name:
            mentions += re.findall(rf"\b{re.escape(name)}\b([^.;@]*)", self.function.comment)
        return self.add(self.knowledge.numbers.slot(parameter, mentions))

    def _callback(self, parameter: Parameter) -> str:
        callback = callback_for(parameter, self.function.short_name, self.knowledge.may_jump)
        self.helpers.append(callback.source)
        if callback.supplies:
            self.add(Slot(parameter.name, Role.SUPPLY, "const char *"))
        return f"({parameter.type.spelling}){callback.name}"
