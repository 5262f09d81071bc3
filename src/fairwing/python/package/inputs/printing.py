"""Writes calls as the Python that a caller would."""

import math
import re
from collections.abc import Mapping, Sequence

from fairwing.python.package.inputs.calls import Built, Call, Constant, Drawn, Node, Variable
from fairwing.python.package.keywords import is_name
from fairwing.python.package.operations import Operation
from fairwing.python.package.surface import BUILT_INS, Form


class Printer:
    def __init__(self, calls: Sequence[Call], drawn: Mapping[Node, str]) -> None:
        self._drawn = drawn
        self._calls = calls
        self._names: dict[int, str] = {}  # by label
        self._counts: dict[str, int] = {}

    def statement(self, operation: Operation, number: int) -> str:
        """Each call of the sequence that is made must come here, in order."""
        call, later = self._calls[number], self._calls[number + 1 :]
        used = {at.label for each in later for at in each.nodes() if type(at) is Variable}
        expression = self._expression(operation, call)
        if call.label not in used or operation.member.form is Form.SETTER:
            return expression
        stem = "result"
        if operation.member.form is Form.CONSTRUCTOR:
            stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", operation.name.rpartition(".")[2]).lower()
        self._counts[stem] = self._counts.get(stem, 0) + 1
        self._names[call.label] = f"{stem}_{self._counts[stem]}"
        return f"{self._names[call.label]} = {expression}"

    def _expression(self, operation: Operation, call: Call) -> str:
        member, words = operation.member, [self._source(node) for node in call.arguments]
        for name, node in call.keywords:
            is_plain = name.isascii() and is_name(name)
            source = self._source(node)
            words.append(f"{name}={source}" if is_plain else f"**{{{name!r}: {source}}}")
        if member.attribute in BUILT_INS:
            return f"{member.attribute.strip('_')}({', '.join(words)})"
        if not member.has_receiver:
            return f"{member.name}({', '.join(words)})"
        attribute = f"{words[0]}.{member.attribute}"
        if member.form is Form.METHOD:
            return f"{attribute}({', '.join(words[1:])})"
        return " = ".join([attribute, *words[1:]])

    def _source(self, node: Node) -> str:
        kind = type(node)
        if kind is Variable:
            return self._names[node.label] + (f"[{node.item - 1}]" if node.item else "")
        if kind is Constant:
            return str(node.name)
        if kind is Drawn:
            return self._drawn[node]
        if kind is Built:
            return self._built(node)
        return f"float('{node}')" if kind is float and not math.isfinite(node) else repr(node)

    def _built(self, node: Built) -> str:
        if node.factory == "dict" and all(type(each) is Built for each in node.parts):
            pairs = (": ".join(map(self._source, each.parts)) for each in node.parts)
            return f"{{{', '.join(pairs)}}}"
        parts = ", ".join(map(self._source, node.parts))
        if node.factory == "list":
            return f"[{parts}]"
        if node.factory == "tuple":
            return f"({parts}{',' * (len(node.parts) == 1)})"
        is_container = node.factory in ("set", "frozenset", "dict")
        return f"{node.factory}([{parts}])" if is_container else f"{node.factory}({parts})"
