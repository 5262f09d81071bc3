"""The shape of a source file, from its text alone: which lines hold code, and where functions are.

The site table knows only the lines that run. This accounts for the rest: macros, tables, the lines
of a function that no build has, and those that the optimiser folded away.
"""

import ast
import functools
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from fairwing.abi.source_table import read_source

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".def")
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".py", *HEADER_SUFFIXES)

_COMMENT_OR_TEXT = re.compile(
    r"""//[^\n]*|/\*.*?\*/|(R"(\w*)\(.*?\)\2"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')""", re.DOTALL
)
_PUNCTUATION = re.compile(r"^[ \t]*#(?:\\\n|.)*|[{};]", re.MULTILINE)
_CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif)")
_BEFORE_BODY = re.compile(r"\)(?:[\s\w&:<>,*]|->)*$")  # such as `) const noexcept`
_OPENS_SCOPE = re.compile(r"\b(namespace|extern|class|struct|union)\b[^=(]*$")
_DEFINED = re.compile(r"#\s*define\s+(\w+)|(\w+)\s*(?:\[[^=;]*\]\s*)*[=;,{]")
_CALLED = re.compile(r"(\w+)\s*\(")
# A type, a name and parameters, with no value among them as a variable or a macro would have.
_PROTOTYPE = r'(?!typedef\b)[\w:<>,*&"\s]*[\w>*&][\s*&]+(?!__)[\w:]+\s*'
_PROTOTYPE += r'\((?!\s*\*)((?!\b\d)[^="#+/|-])*'
_IS_INERT = re.compile(rf"\s*+(#\s*(include|pragma once)|{_PROTOTYPE}\)[\s\w]*;\s*$)")


class Span(NamedTuple):
    lines: range
    names: frozenset[str] = frozenset()  # that it defines


class Outline(NamedTuple):
    text: list[str]  # each line, as code: that of C and C++ has no comments or strings
    code: set[int]  # the numbers of the lines that hold some
    functions: list[Span]
    statements: list[Span]  # outside functions; #include and prototypes are left out


def outline_of(path: str) -> Outline:
    return _outline(read_source(path), path.endswith(".py"))


@functools.lru_cache(4)  # a run asks several times, and an amalgamation takes a second
def _outline(source: bytes, is_python: bool) -> Outline:
    if is_python:
        return _of_python(source)
    return _of_c("\n".join(line.decode("latin-1") for line in source.splitlines()))


def parsed_python(source: bytes) -> ast.Module:
    """Empty if it is no Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def lines_of(node: ast.stmt) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
    return range(first, (node.end_lineno or first) + 1)


def python_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those of a module and its classes. A function is one statement."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from python_statements(node.body)
        else:
            yield node


def _of_python(source: bytes) -> Outline:
    tree, text = parsed_python(source), [line.decode("latin-1") for line in source.splitlines()]
    code = {number for number, line in enumerate(text, 1) if line.strip()[:1] not in ("", "#")}
    functions, statements = [], []
    for each in ast.walk(tree):
        if isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant):  # a docstring
            code.difference_update(lines_of(each))
        elif isinstance(each, ast.ClassDef):
            statements.append(Span(range(lines_of(each)[0], each.body[0].lineno)))
    for node in python_statements(tree.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            functions.append(Span(lines_of(node), frozenset([node.name])))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            bound = frozenset(at.asname or at.name.partition(".")[0] for at in node.names)
            statements.append(Span(lines_of(node), bound))
        else:
            names = (at for at in ast.walk(node) if isinstance(at, ast.Name))
            stored = frozenset(at.id for at in names if isinstance(at.ctx, ast.Store))
            statements.append(Span(lines_of(node), stored))
    return Outline(text, code, functions, statements)


def _of_c(source: str) -> Outline:
    text = _COMMENT_OR_TEXT.sub(
        lambda found: ('""' if found[1] else "") + "\n" * found[0].count("\n"), source
    )
    lines = text.split("\n")
    outline = Outline(lines, {n for n, line in enumerate(lines, 1) if line.strip()}, [], [])
    start, line, depth, is_function, head = 0, 1, 0, False, ""
    conditionals: list[int] = []  # the depth at each open #if, at which each of its arms begins

    def take(end: int) -> tuple[str, range]:
        nonlocal start, line
        piece = text[start:end]
        first = line + piece[: len(piece) - len(piece.lstrip())].count("\n")
        start, line = end, line + piece.count("\n")
        return piece, range(first, line + 1)

    for mark in _PUNCTUATION.finditer(text):
        if directive := _CONDITIONAL.match(mark[0]):
            if directive[1] == "if":
                conditionals.append(depth)
            elif conditionals and directive[1] == "el":
                depth = conditionals[-1]
            elif conditionals:
                conditionals.pop()
        if mark[0] == "{" and not depth:
            head = text[start : mark.start()]
            is_function = bool(_BEFORE_BODY.search(head)) and "=" not in head.partition("(")[0]
            is_function |= bool(re.search(r"\boperator\b", head))
            if not is_function and _OPENS_SCOPE.search(head):
                take(mark.end())
                continue
        if depth or mark[0] == "{":
            depth += (mark[0] == "{") - (mark[0] == "}")
            if not depth and is_function:
                # Its name is one of these, since a macro may give its type.
                called = frozenset(at for at in _CALLED.findall(head) if not at.startswith("__"))
                outline.functions.append(Span(take(mark.end())[1], called))
            continue
        piece, numbers = take(mark.end())
        if piece.strip("}; \t\n") and not _IS_INERT.match(piece):
            names = frozenset(map("".join, _DEFINED.findall(piece)))
            outline.statements.append(Span(numbers, names))
    if (rest := take(len(text)))[0].strip():  # its braces do not match, as when a macro holds one
        outline.statements.append(Span(rest[1]))
    return outline
