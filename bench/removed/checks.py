"""The rule that says what a range check is, and the rewriting of preprocessed C without it.

A check is one alternative of the condition of an `if` that has no `else` and whose body gives up.
It compares by order, and has no call, assignment or increment, so that leaving it out changes
nothing else.
"""

import bisect
import collections
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import tree_sitter_c
from tree_sitter import Language, Node, Parser

_C = Language(tree_sitter_c.language())
_LINE_MARKER = re.compile(rb'^# (\d+) "(.*)".*$', re.MULTILINE)
_ORDERINGS = {"<", "<=", ">", ">="}
_EFFECTS = {"call_expression", "assignment_expression", "update_expression"}
_JUMPS = {"return_statement", "goto_statement", "break_statement", "continue_statement"}
_REPORTS_AN_ERROR = re.compile(rb"error|fail|fatal|abort|exit|longjmp", re.IGNORECASE)


@dataclass(frozen=True)
class RangeCheck:
    name: str  # FILE:LINE:N, which is the same in each file that includes it
    start: int  # in the preprocessed text
    end: int


def range_checks(preprocessed: bytes) -> list[RangeCheck]:
    """In the order of the text. Those in system headers, which have absolute paths, are left."""
    markers = list(_LINE_MARKER.finditer(preprocessed))
    code = _LINE_MARKER.sub(lambda marker: b" " * len(marker[0]), preprocessed)
    checks, on_line = [], collections.Counter[str]()
    for node in _guards(Parser(_C).parse(code).root_node):
        marker = markers[bisect.bisect(markers, node.start_byte, key=re.Match.start) - 1]
        file = os.path.normpath(marker[2].decode())
        line = int(marker[1]) + code.count(b"\n", marker.end(), node.start_byte) - 1
        if not file.startswith("/"):
            on_line[place := f"{file}:{line}"] += 1
            checks.append(RangeCheck(f"{place}:{on_line[place]}", node.start_byte, node.end_byte))
    return checks


def rewritten(preprocessed: bytes, form_of: Callable[[str], str]) -> bytes:
    """With each check in the form that is given for its name, where {} stands for the check."""
    pieces, done = [], 0
    for check in range_checks(preprocessed):
        before, after = form_of(check.name).encode().split(b"{}")
        pieces += [preprocessed[done : check.start], before, preprocessed[check.start : check.end]]
        pieces.append(after)
        done = check.end
    return b"".join([*pieces, preprocessed[done:]])


def _guards(root: Node) -> list[Node]:
    guards = [
        alternative
        for node in _descendants(root)
        if node.type == "if_statement"
        and not node.child_by_field_name("alternative")
        and _gives_up(_part(node, "consequence"))
        for alternative in _operands(_part(node, "condition"), "||")
        if any(_operator(each) in _ORDERINGS for each in _operands(alternative, "&&"))
        and not any(each.type in _EFFECTS or each.is_error for each in _descendants(alternative))
    ]
    return sorted(guards, key=lambda node: node.start_byte)


def _gives_up(statement: Node) -> bool:
    if statement.type == "compound_statement":
        inner = [each for each in statement.named_children if each.text != b";"]
        return bool(inner) and _gives_up(inner[-1])
    if statement.type == "do_statement":  # as macros wrap their statements
        return _gives_up(_part(statement, "body"))
    if statement.type == "expression_statement":
        calls = (each for each in _descendants(statement) if each.type == "call_expression")
        return any(_REPORTS_AN_ERROR.search(_part(call, "function").text or b"") for call in calls)
    return statement.type in _JUMPS


def _operands(node: Node, operator: str) -> list[Node]:
    while node.type == "parenthesized_expression":
        node = node.named_children[0]
    if _operator(node) != operator:
        return [node]
    return [*_operands(_part(node, "left"), operator), *_operands(_part(node, "right"), operator)]


def _operator(node: Node) -> str:
    return _part(node, "operator").type if node.type == "binary_expression" else ""


def _part(node: Node, name: str) -> Node:
    part = node.child_by_field_name(name)
    assert part, f"a {node.type} always has a {name}"
    return part


def _descendants(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.named_children
