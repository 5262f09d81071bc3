"""Puts probes on the operands of comparisons, divisions, look-ups and calls of regular expressions.

The interpreter still does the operation itself, on the same values and in the same order.
"""

import ast
from collections.abc import Callable
from typing import Any

from fairwing.abi import abilities, feature_kinds
from fairwing.abi.feature_kinds import Kind
from fairwing.python.instrument.units import OperandProbe, Probes, Unit

# `enum fw_observation`
EQUALS_CONSTANTS, ORDERS_CONSTANT, EQUALS, STARTS_WITH, ENDS_WITH = range(5)
HOLDS_CONSTANT, IS_IN, INDEXES, MATCHES, HAS_KEY, DEEPENS, CONVERTS = range(5, 12)

_MAX_CONSTANTS = 64  # of one comparison
_MAX_CONSTANT_BITS = 256
_SEARCHING = {"find", "rfind", "index", "split", "rsplit", "partition", "rpartition", "count"}
_MATCHING = {"match", "prefixmatch", "fullmatch", "search", "findall", "finditer"}
_CONVERTING = {"int", "float", "Decimal", "Fraction"}
_NO_NUMBERS = (ast.Tuple, ast.Dict, ast.JoinedStr)
_FOLDED: dict[type, Callable[[int, int], int]] = {
    ast.Add: int.__add__,
    ast.Sub: int.__sub__,
    ast.Mult: int.__mul__,
    ast.Pow: pow,
    ast.LShift: int.__lshift__,
    ast.BitOr: int.__or__,
}

SWITCHED_OFF = abilities.switched_off()
_LITERAL_TYPES = (int, str, bytes) if "floats" in SWITCHED_OFF else (int, str, bytes, float)

Literal = int | str | bytes | float


def _literal(node: ast.AST) -> Literal | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = _literal(node.operand)
        return -value if isinstance(value, int | float) else None
    if isinstance(node, ast.BinOp) and (fold := _FOLDED.get(type(node.op))):
        left, right = _literal(node.left), _literal(node.right)
        if not (isinstance(left, int) and isinstance(right, int)):
            return None
        grows = isinstance(node.op, ast.LShift | ast.Pow)
        is_safe = not grows or 0 <= right <= _MAX_CONSTANT_BITS
        return fold(left, right) if is_safe and left.bit_length() <= _MAX_CONSTANT_BITS else None
    is_wanted = isinstance(node, ast.Constant) and type(node.value) in _LITERAL_TYPES
    return node.value if is_wanted else None  # type: ignore[attr-defined]


def _literals(node: ast.expr) -> list[Literal] | None:
    """The members, if it is a collection of nothing but constants."""
    if isinstance(value := _literal(node), str | bytes):
        return list(dict.fromkeys(value))
    if not isinstance(node, ast.Tuple | ast.List | ast.Set):
        return None
    values = [_literal(item) for item in node.elts]
    pairs = zip(values, node.elts, strict=True)
    if all(value is not None or isinstance(item, ast.Constant) for value, item in pairs):
        return [value for value in values if value is not None]
    return None


def _pattern_literals(pattern: ast.pattern) -> list[Literal]:
    if isinstance(pattern, ast.MatchValue) and (value := _literal(pattern.value)) is not None:
        return [value]
    if isinstance(pattern, ast.MatchOr):
        return [value for each in pattern.patterns for value in _pattern_literals(each)]
    if isinstance(pattern, ast.MatchAs) and pattern.pattern:
        return _pattern_literals(pattern.pattern)
    return []


def _parts(value: Literal) -> list[Any]:
    if not isinstance(value, int) or value.bit_length() <= 64:
        return [value]
    shifts = range(0, min(value.bit_length(), _MAX_CONSTANT_BITS), 64)
    return [(value >> shift & 2**64 - 1, shift) for shift in shifts]


def _described(value: Any, is_order: bool) -> tuple[Kind, int, int | str | None]:
    """A site's kind, width and constant."""
    value = value[0] if isinstance(value, tuple) else value
    if isinstance(value, int):
        return feature_kinds.ORDER if is_order else feature_kinds.EQUALITY, 64, value & 2**64 - 1
    if isinstance(value, float):
        return feature_kinds.FLOAT, 64, None
    text = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    return feature_kinds.REGION, 0, None if text is None else text[:256].decode("latin-1")


class Operands:
    """For one function. Each method takes a node whose children are done."""

    def __init__(self, probes: Probes, unit: Unit) -> None:
        self._probes, self._unit = probes, unit

    def _observe(self, kind: int, operands: list[ast.expr], constants: list[Any]) -> list[ast.expr]:
        unit, first = self._unit, len(self._unit.sites)
        for value in constants or [None]:
            feature, width, constant = _described(value, kind == ORDERS_CONSTANT)
            unit.sites.append([feature.name, unit.place(operands[0].lineno), width, constant])
        count = len(unit.sites) - first
        observer = OperandProbe(kind, unit, first, count, len(operands), tuple(constants))
        return self._probes.observe(observer, operands)

    def _against(self, operand: ast.expr, values: list[Literal]) -> ast.expr:
        constants = [part for value in values for part in _parts(value)][:_MAX_CONSTANTS]
        return self._observe(EQUALS_CONSTANTS, [operand], constants)[0] if constants else operand

    def compare(self, node: ast.Compare) -> None:
        plain = [node.left, *node.comparators]
        wrapped = list(plain)
        for at, operator in enumerate(node.ops):
            left, right = map(_literal, plain[at : at + 2])
            if isinstance(operator, ast.Is | ast.IsNot):
                continue
            if isinstance(operator, ast.In | ast.NotIn):
                if (members := _literals(plain[at + 1])) is not None:
                    wrapped[at] = self._against(wrapped[at], members if left is None else [])
                elif left is not None:
                    wrapped[at + 1 : at + 2] = self._observe(
                        HOLDS_CONSTANT, [wrapped[at + 1]], [left]
                    )
                else:
                    wrapped[at : at + 2] = self._observe(IS_IN, wrapped[at : at + 2], [])
                continue
            is_equality = isinstance(operator, ast.Eq | ast.NotEq)
            variable, constant = (at, right) if left is None else (at + 1, left)
            if constant is None and is_equality:
                wrapped[at : at + 2] = self._observe(EQUALS, wrapped[at : at + 2], [])
            elif constant is not None and is_equality:
                wrapped[variable] = self._against(wrapped[variable], [constant])
            elif constant is not None:
                (wrapped[variable],) = self._observe(
                    ORDERS_CONSTANT, [wrapped[variable]], [constant]
                )
        node.left, *node.comparators = wrapped

    def right_operand(self, left: ast.expr, operator: ast.operator, right: ast.expr) -> ast.expr:
        """A divisor is as if compared with zero, which no branch of the code need do."""
        is_division = isinstance(operator, ast.Div | ast.FloorDiv | ast.Mod)
        is_format = isinstance(_literal(left), str | bytes) or isinstance(right, _NO_NUMBERS)
        is_variable = _literal(right) is None and not is_format
        if is_division and is_variable and feature_kinds.DIVISOR.name not in SWITCHED_OFF:
            right = self._against(right, [0])
            self._unit.sites[-1][0] = feature_kinds.DIVISOR.name
        return right

    def _extreme(self, kind: int, feature: Kind, operand: ast.expr) -> ast.expr:
        (operand,) = self._observe(kind, [operand], [])
        self._unit.sites[-1][0] = feature.name
        return operand

    def depth(self, at: ast.stmt) -> list[ast.stmt]:
        """For the start of a function. An edge's count stops long before the stack is full."""
        if feature_kinds.DEPTH.name in SWITCHED_OFF:
            return []
        nothing = ast.copy_location(ast.Constant(None), at)
        return [
            ast.copy_location(ast.Expr(self._extreme(DEEPENS, feature_kinds.DEPTH, nothing)), at)
        ]

    def match(self, node: ast.Match) -> list[list[int]]:
        """Returns the sites of each case. The patterns stay as they are."""
        guards = []
        for case in node.cases:
            first = len(self._unit.sites)
            node.subject = self._against(node.subject, _pattern_literals(case.pattern))
            guards.append(list(range(first, len(self._unit.sites))))
        return guards

    def subscript(self, node: ast.Subscript) -> None:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        is_fixed = _literal(node.slice) is not None or isinstance(node.slice, ast.Constant)
        is_read = isinstance(node.ctx, ast.Load)
        if is_read and not is_fixed and not any(isinstance(part, ast.Slice) for part in parts):
            node.value, node.slice = self._observe(INDEXES, [node.value, node.slice], [])
        elif is_read and isinstance(key := _literal(node.slice), str):
            (node.value,) = self._observe(HAS_KEY, [node.value], [key])

    def call(self, node: ast.Call) -> None:
        function, arguments = node.func, node.args
        if not arguments or any(isinstance(each, ast.Starred) for each in arguments[:2]):
            return
        if isinstance(function, ast.Name):
            is_converted = function.id in _CONVERTING and _literal(arguments[0]) is None
            if is_converted and feature_kinds.COPY.name not in SWITCHED_OFF:
                arguments[0] = self._extreme(CONVERTS, feature_kinds.COPY, arguments[0])
            # Lexers keep the bound methods of their patterns, under names like these.
            if "match" in function.id.lower() or "search" in function.id.lower():
                node.func, *arguments[:2] = self._observe(MATCHES, [function, *arguments[:2]], [])
            return
        if not isinstance(function, ast.Attribute):
            return
        name, receiver, first = function.attr, function.value, _literal(arguments[0])
        if name == "get" and first is None:
            function.value, arguments[0] = self._observe(INDEXES, [receiver, arguments[0]], [])
        elif name == "get" and isinstance(first, str):
            (function.value,) = self._observe(HAS_KEY, [receiver], [first])
        elif name in ("startswith", "endswith", "removeprefix", "removesuffix"):
            kind = STARTS_WITH if name in ("startswith", "removeprefix") else ENDS_WITH
            known = [first] if first is not None else _literals(arguments[0]) or []
            function.value, *arguments[:2] = self._observe(kind, [receiver, *arguments[:2]], known)
        elif name in _MATCHING and isinstance(receiver, ast.Name) and receiver.id == "re":
            if len(arguments) > 1:
                arguments[:2] = self._observe(MATCHES, arguments[:2], [])
        elif name in _MATCHING:
            function.value, *arguments[:2] = self._observe(MATCHES, [receiver, *arguments[:2]], [])
        elif name in _SEARCHING and isinstance(first, str | bytes):
            (function.value,) = self._observe(HOLDS_CONSTANT, [receiver], [first])
        elif name == "replace" and isinstance(first, str | bytes) and "replace" not in SWITCHED_OFF:
            (function.value,) = self._observe(HOLDS_CONSTANT, [receiver], [first])
            self._unit.sites[-1][0] = feature_kinds.REPLACEMENT.name
