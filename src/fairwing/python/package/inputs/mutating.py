"""Mutates a sequence as calls and values, so that nearly every mutant makes its calls.

It runs between inputs, so it must call no Python code that has probes.
"""

from collections.abc import Callable
from typing import Any

from fairwing.python.host import host
from fairwing.python.package.inputs import calls as encoding
from fairwing.python.package.inputs.calls import MOST_BITS, MOST_CALLS, Built, Call, Drawn, Node
from fairwing.python.package.inputs.chance import Chance
from fairwing.python.package.inputs.composing import Catalogue, Composer
from fairwing.python.package.inputs.shapes import Compound, Misfit, Plain, Shape, key_of
from fairwing.python.package.operations import places_in
from fairwing.python.values.value_mutator import Operands

# All are guesses.
_MOST_REMEMBERED, _MOST_DONORS = 256, 256
_TRIES = 4
_GROWTH_BYTES = 64  # that one mutation may add to a text

Calls = list[Call]


class SequenceMutator:
    def __init__(
        self,
        catalogue: Catalogue,
        is_untested: Callable[[bytes], bool],
        decode: Callable[[bytes], Calls],
    ) -> None:
        """`is_untested` says of a head whether no such call has returned yet."""
        self._catalogue, self._is_untested, self._chance = catalogue, is_untested, Chance()
        self._decode = decode
        self._remembered: dict[bytes, Calls] = {}
        self._donors: list[Calls] = []
        self._operands: Operands | None = None
        self._mutations: list[Callable[[Calls], Calls]] = [
            *[self._change_value] * 14,
            *[self._change_options] * 2,
            *[self._add_method] * 3,
            self._add_any,
            self._start_afresh,
            self._splice,
            self._drop,
            self._move,
        ]

    def decoded(self, data: bytes) -> Calls:
        if (calls := self._remembered.get(data)) is None:
            self._remember(data, calls := self._decode(data))
        return calls

    def _remember(self, data: bytes, calls: Calls) -> None:
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered[data] = calls

    def __call__(self, data: bytes, seed: int, operands: Operands | None) -> bytes | None:
        """With `operands`, it aims at those. None if it has nothing to offer."""
        chance, self._operands = self._chance, operands
        chance.seed(seed)
        calls = [each for each in self.decoded(data) if each.head in self._catalogue.by_head]
        if len(self._donors) < _MOST_DONORS:
            self._donors.append(calls)
        elif not chance.below(16):
            self._donors[chance.below(_MOST_DONORS)] = calls
        for _ in range(_TRIES):
            mutate = self._change_value if operands else chance.pick(self._mutations)
            try:
                mutant = mutate(calls) if calls else self._start_afresh(calls)
            except (Misfit, OverflowError):
                continue
            if 0 < len(mutant) <= MOST_CALLS and mutant != calls:
                self._remember(data := encoding.encoded(mutant), mutant)
                return data
        return None

    def _composer(self, calls: Calls, at: int) -> Composer:
        return Composer(self._catalogue, self._chance, calls[:at], calls[at:])

    def _late_place(self, count: int) -> int:
        """The last call is mostly the one that an entry was kept for."""
        return count - 1 if self._chance.below(2) else self._chance.below(count)

    # Whole calls.

    def _start_afresh(self, calls: Calls) -> Calls:
        return self._add_any([])

    def _add_any(self, calls: Calls) -> Calls:
        chance, composer = self._chance, self._composer(calls, len(calls))
        chosen = [chance.pick(self._catalogue.wanted) for _ in range(_TRIES)]
        operation = next((at for at in chosen if self._is_untested(at.head)), chosen[0])
        (composer.add if calls or chance.below(2) else composer.add_proven)(operation)
        return composer.calls

    def _add_method(self, calls: Calls) -> Calls:
        """On an object that the sequence has."""
        at = 1 + self._late_place(len(calls))
        composer, methods_of = self._composer(calls, at), self._catalogue.methods_of
        if not (objects := [each for each in composer.variables() if methods_of(each[1])]):
            return self._change_value(calls)
        variable, kind = self._chance.pick(objects)
        method = self._chance.pick(methods_of(kind))
        composer.add(method, {method.positional[0]: variable})
        return composer.calls + calls[at:]

    def _splice(self, calls: Calls) -> Calls:
        """The end of another sequence, which then works on this one's objects."""
        other = self._chance.pick(self._donors) or calls
        return calls[: 1 + self._chance.below(len(calls))] + other[self._chance.below(len(other)) :]

    def _drop(self, calls: Calls) -> Calls:
        at = self._chance.below(len(calls))
        return calls[:at] + calls[at + 1 :]

    def _move(self, calls: Calls) -> Calls:
        """Or repeats."""
        mutant, at = list(calls), self._chance.below(len(calls))
        call = mutant.pop(at) if self._chance.below(2) else mutant[at]
        mutant.insert(1 + self._chance.below(len(mutant)), call)
        return mutant

    # Their arguments.

    def _change_options(self, calls: Calls) -> Calls:
        chance, at = self._chance, self._late_place(len(calls))
        head, label, arguments, keywords = calls[at]
        operation, composer = self._catalogue.by_head[head], self._composer(calls, at)
        ways = [*operation.options, *filter(None, (operation.rest, operation.other_names))]
        if not ways:
            return self._change_value(calls)
        parameter, count = chance.pick(ways), len(operation.positional)
        if parameter is operation.rest:
            if len(arguments) < count:
                raise Misfit
            is_dropped = len(arguments) > count and chance.below(2)
            arguments = (
                arguments[:-1] if is_dropped else (*arguments, composer.value_for(parameter))
            )
        else:
            name = composer.plain(str) if parameter is operation.other_names else parameter.name
            others = tuple(each for each in keywords if each[0] != name)
            is_dropped = others != keywords and chance.below(2)
            keywords = others if is_dropped else (*others, (name, composer.value_for(parameter)))
        return [*composer.calls, Call(head, label, arguments, keywords), *calls[at + 1 :]]

    def _change_value(self, calls: Calls) -> Calls:
        chance = self._chance
        places = [(at, *each) for at, call in enumerate(calls) for each in places_in(call)]
        if not places:
            raise Misfit
        drawn = [places[self._late_place(len(places))], chance.pick(places), chance.pick(places)]
        at, place, node = max(drawn[: 1 + chance.below(3) + bool(self._operands)], key=self._appeal)
        head, label, arguments, keywords = calls[at]
        if not (parameter := self._catalogue.by_head[head].parameter_at(place)):
            raise Misfit
        composer = self._composer(calls, at)
        alike = [each for *_, each in places if key_of(each) == key_of(node) and each != node]
        if alike and not chance.below(6):
            node = chance.pick(alike)
        elif self._operands or chance.below(8):
            node = self._changed(node, parameter.shape, composer)
        else:
            node = composer.value_for(parameter)
        if isinstance(place, int):
            arguments = (*arguments[:place], node, *arguments[place + 1 :])
        else:
            keywords = tuple((name, node if name == place else old) for name, old in keywords)
        return [*composer.calls, Call(head, label, arguments, keywords), *calls[at + 1 :]]

    def _appeal(self, place: tuple[Any, ...]) -> int:
        """Text has the most room for change, and a value that a comparison saw the most promise."""
        node, kind = place[-1], type(place[-1])
        if self._operands and type(self._operands[0]) is not bytes:
            return 2 * (kind in (int, float) and node == self._operands[0]) + (kind in (int, float))
        if self._operands and kind is str and self._operands[0] in node.encode(errors="ignore"):
            return 3
        return 2 if kind in (str, bytes) else kind in (Built, Drawn, int, float)

    def _changed(self, node: Node, whole: Shape, composer: Composer) -> Node:
        shape, kind, chance = whole.option_for(node), type(node), self._chance
        if kind is Drawn and hasattr(shape, "mutated"):
            return shape.mutated(node, chance.getrandbits(32), self._operands)
        if kind is Built and isinstance(shape, Compound):
            return Built(node.factory, self._changed_parts(node.parts, shape, composer))
        if not isinstance(shape, Plain) or not (self._operands or chance.below(12)):
            return whole.make(composer)
        if kind is str:
            return self._changed_text(node.encode(errors="ignore")).decode(errors="ignore")
        if kind is bytes:
            return self._changed_text(node)
        if kind not in (int, float):
            return whole.make(composer)
        number = self._changed_number(node)
        if shape.low is not None and shape.high is not None:
            return number if shape.low <= number <= shape.high else whole.make(composer)
        return number

    def _changed_parts(
        self, parts: tuple[Node, ...], shape: Compound, composer: Composer
    ) -> tuple[Node, ...]:
        chance, at = self._chance, self._chance.below(len(parts))
        way = chance.below(8) if shape.is_repeated and not self._operands else -1
        if way == 0 or (shape.is_repeated and not parts):
            return (*parts[:at], shape.part(0).make(composer, 1), *parts[at:])
        if way == 1:
            return (*parts, chance.pick(parts))
        if way == 2 or not parts:
            return parts[:at] + parts[at + 1 :]
        return (*parts[:at], self._changed(parts[at], shape.part(at), composer), *parts[at + 1 :])

    def _changed_text(self, text: bytes) -> bytes:
        chance = self._chance
        if self._operands and type(self._operands[0]) is bytes:
            seen, wanted = map(bytes, self._operands)
            if seen and seen in text:
                return text.replace(seen, wanted, 1 if chance.below(2) else -1)
            at = chance.pick((0, len(text), chance.below(len(text) + 1)))
            return wanted if chance.below(3) == 0 else text[:at] + wanted + text[at:]
        if self._operands and (seen := b"%r" % self._operands[0]) in text:
            return text.replace(seen, b"%r" % self._operands[1], 1)
        if chance.below(12):
            return host.mutate_bytes(text, len(text) + _GROWTH_BYTES)
        at = chance.below(len(text) + 1)  # mutations of bytes seldom make a whole character
        return text[:at] + str(chance.plain(str)).encode() + text[at + chance.below(2) :]

    def _changed_number(self, number: float) -> Any:
        chance, kind = self._chance, type(number)
        if self._operands and type(self._operands[0]) is not bytes:
            seen, wanted = self._operands
            is_direct = number == seen or not chance.below(4)
            new = wanted if is_direct else number + (wanted - seen) * chance.pick((1, 1, -1))
        else:
            step = chance.pick((1, -1)) * chance.pick((1, 1, 2, 10, chance.random() * 100))
            ways = number + step, number + step, -number, number * 2, number / 2, number * 10
            new = chance.pick(ways) if chance.below(3) else chance.plain(kind)
        return kind(new) if kind is float or abs(new) < 1 << MOST_BITS else number
