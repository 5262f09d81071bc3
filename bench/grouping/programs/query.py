"""Runs queries such as `select name, age + 1 where city = 'Oslo' order by age limit 2` on rows.

A query that is malformed or cannot be evaluated raises QueryError.
"""

import contextlib
import operator
import re

ROWS = [
    {"name": "Ada", "age": 36, "city": "London", "score": 9.5},
    {"name": "Bo", "age": 0, "city": "Oslo", "score": None},
    {"name": "Chen", "age": 51, "city": None, "score": 7.25},
    {"name": "Dara", "age": 28, "city": "Oslo", "score": 4.0},
]
TOKEN = re.compile(r"\s*(?:([0-9][0-9.]{0,30})|'([^']*)'|([a-z_]+|[<>!]=|[-+*/%(),<>=~]))")
LEVELS = [("or",), ("and",), ("=", "!=", "<", "<=", ">", ">=", "~"), ("+", "-"), ("*", "/", "%")]
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}


class QueryError(Exception):
    """The query is malformed or cannot be evaluated."""


def tokenize(text):
    position = 0
    while position < len(text):
        found = TOKEN.match(text, position)
        if not found:
            raise QueryError(f"unexpected character at {position}")
        digits, string, word = found.groups()
        if digits:
            # BUG dotted_number: a number may have several points
            yield "literal", float(digits) if "." in digits else int(digits)
        else:
            yield ("word", word) if word else ("literal", string)
        position = found.end()


class Parser:
    def __init__(self, text):
        self.tokens = list(tokenize(text.strip()))
        self.position = 0
        if len(self.tokens) > 100:
            raise QueryError("the query is too long")

    def advance(self):
        # BUG early_end: the query may end where a token is needed
        token = self.tokens[self.position]
        self.position += 1
        return token

    def accept(self, *words):
        if self.position < len(self.tokens):
            kind, value = self.tokens[self.position]
            if kind == "word" and value in words:
                return self.advance()[1]
        return None

    def expect(self, word):
        if self.advance() != ("word", word):
            raise QueryError(f"expected {word}")

    def expressions(self):
        nodes = [self.expression()]
        while self.accept(","):
            nodes.append(self.expression())
        return nodes

    def expression(self, level=0):
        if level == len(LEVELS):
            return self.atom()
        node = self.expression(level + 1)
        while symbol := self.accept(*LEVELS[level]):
            node = ("binary", symbol, node, self.expression(level + 1))
        return node

    def atom(self):
        kind, value = self.advance()
        if kind == "literal":
            return (kind, value)
        if value == "(":
            node = self.expression()
        elif self.accept("("):
            node = ("call", value, self.expressions())
        else:
            return ("column", value)
        self.expect(")")
        return node

    def query(self):
        self.expect("select")
        columns = self.expressions()
        condition = self.expression() if self.accept("where") else ("literal", True)
        order, limit = [], None
        if self.accept("order"):
            self.expect("by")
            order = self.expressions()
        if self.accept("limit"):
            limit = self.advance()[1]
            if not isinstance(limit, int):
                raise QueryError("the limit must be a whole number")
        if self.position < len(self.tokens):
            raise QueryError("unexpected text after the query")
        return columns, condition, order, limit


FUNCTIONS = {
    "length": lambda value: len(str(value)),
    "upper": lambda value: str(value).upper(),
    "ifnull": lambda value, default: default if value is None else value,
    "contains": lambda value, part: str(part) in str(value),
}


def binary(symbol, left, right):
    if symbol in ("and", "or"):
        return bool(left and right if symbol == "and" else left or right)
    if left is None or right is None:
        return None
    if symbol in ("=", "!="):
        return (left == right) == (symbol == "=")
    if symbol == "~":
        # BUG bad_pattern: the pattern may not be a valid regular expression
        return re.search(str(right), str(left)) is not None
    if isinstance(left, str) != isinstance(right, str):
        raise QueryError(f"{symbol} mixes text and numbers")
    if symbol in ORDERINGS:
        return ORDERINGS[symbol](left, right)
    if isinstance(left, str):
        raise QueryError(f"{symbol} needs numbers")
    # BUG zero_divisor: the right side of / and % may be zero
    return ARITHMETIC[symbol](float(left), float(right))


def evaluate(node, row):
    match node:
        case ("literal", value):
            return value
        case ("column", name) if name in row:
            return row[name]
        case ("binary", symbol, left, right):
            return binary(symbol, evaluate(left, row), evaluate(right, row))
        case ("call", name, arguments) if name in FUNCTIONS:
            # BUG argument_count: the number of arguments is not checked
            return FUNCTIONS[name](*[evaluate(argument, row) for argument in arguments])
    raise QueryError(f"unknown name {node[1]}")


def run(text, rows):
    columns, condition, order, limit = Parser(text).query()
    rows = [row for row in rows if evaluate(condition, row)]
    # BUG null_order: nulls cannot be compared with other keys
    rows.sort(key=lambda row: [evaluate(key, row) for key in order])
    return [[evaluate(column, row) for column in columns] for row in rows[:limit]]


def target(data):
    if data.strip():
        with contextlib.suppress(QueryError):
            run(data.decode("utf-8", "replace"), ROWS)
