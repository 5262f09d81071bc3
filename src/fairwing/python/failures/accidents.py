"""Finds the accident that a catch-all has turned into an allowed exception.

Exported tests get a copy, so it imports nothing of Fairwing's.
"""

import ast
import functools
import io
import opcode
import sys
from types import FrameType, TracebackType

# What the interpreter raises at a slip of the programmer's. A ValueError is how a function refuses.
_SLIPS = {AttributeError, TypeError, IndexError, KeyError, NameError, UnboundLocalError}
_SLIPS |= {ZeroDivisionError, AssertionError}
_RAISE = opcode.opmap["RAISE_VARARGS"]
_MOST_WRAPPERS = 20  # causes can form a ring


def accidents_in(exception: BaseException) -> list[BaseException]:
    """Among what it wraps, the outermost first."""
    found = []
    for _ in range(_MOST_WRAPPERS):
        if (inner := exception.__cause__) is None and (inner := exception.__context__) is None:
            break
        if type(inner) in _SLIPS and _is_accident(inner, exception):
            found.append(inner)
        exception = inner
    return found


def is_deliberate(error: BaseException, home: str) -> bool:
    """Whether a `raise` in the code under `home` made it, or its class is from there."""
    if not error.__traceback__:
        return False
    if not isinstance(error, AssertionError):
        origin = _last(error.__traceback__)
        code = origin.tb_frame.f_code
        if _is_own(code.co_filename, home) and code.co_code[origin.tb_lasti] == _RAISE:
            return True
    # Only its own code makes one of those, even if it has a helper raise it.
    module = sys.modules.get(type(error).__module__)
    return _is_own(getattr(module, "__file__", None) or "", home)


def _is_own(file: str, home: str) -> bool:
    """And not merely installed there."""
    return file.startswith(home) and "-packages/" not in file[len(home) :]


def steps_of(error: BaseException) -> list[TracebackType]:
    """The outermost first."""
    steps, trace = [], error.__traceback__
    while trace:
        steps.append(trace)
        trace = trace.tb_next
    return steps


def _is_accident(error: BaseException, wrapper: BaseException) -> bool:
    if not (caught := error.__traceback__):
        return False
    origin = _last(caught)
    is_raised = origin.tb_frame.f_code.co_code[origin.tb_lasti] == _RAISE
    if is_raised and not isinstance(error, AssertionError):
        return False
    if not (handler := _catch_all(error, caught.tb_frame, caught.tb_lineno)):
        return False
    # A handler that takes no notice of it, and tries another way, wraps nothing.
    raised_in = wrapper.__traceback__ and _last(wrapper.__traceback__).tb_frame
    return bool(handler.name) or wrapper.__cause__ is error or raised_in is caught.tb_frame


def _last(trace: TracebackType) -> TracebackType:
    while trace.tb_next:
        trace = trace.tb_next
    return trace


def _catch_all(error: BaseException, frame: FrameType, line: int) -> ast.ExceptHandler | None:
    """The handler that took it, unless that one asked for it by name."""
    for handler in _handlers(frame.f_code.co_filename, line):
        kinds = _classes(handler.type, frame) if handler.type else [BaseException]
        if any(
            kind not in (Exception, BaseException) and isinstance(error, kind) for kind in kinds
        ):
            return None
        if Exception in kinds or BaseException in kinds:
            return handler
    return None


def _classes(node: ast.expr, frame: FrameType) -> list[type]:
    """`object` for what cannot be told without running the target's code."""
    values = [
        _value(each, frame) for each in (node.elts if isinstance(node, ast.Tuple) else [node])
    ]
    flat = [at for each in values for at in (each if isinstance(each, tuple) else [each])]
    return [each if isinstance(each, type) else object for each in flat]


def _value(node: ast.expr, frame: FrameType) -> object:
    if isinstance(node, ast.Attribute):
        return getattr(_value(node.value, frame), node.attr, None)
    name = getattr(node, "id", "")
    scopes = frame.f_locals, frame.f_globals, frame.f_builtins
    return next((scope[name] for scope in scopes if name in scope), None)


@functools.cache
def _handlers(path: str, line: int) -> list[ast.ExceptHandler]:
    """That guard this line, in the order in which they are tried."""
    around = [
        each
        for each in _try_statements(path)
        if each.body[0].lineno <= line <= (each.body[-1].end_lineno or 0)
    ]
    return [at for each in sorted(around, key=lambda at: -at.lineno) for at in each.handlers]


@functools.cache
def tree_of(path: str) -> ast.Module:
    """An empty one if it cannot be read."""
    try:
        with io.FileIO(path) as file:  # the target may have replaced `open` with a mock
            return ast.parse(file.readall())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


@functools.cache
def _try_statements(path: str) -> list[ast.Try]:
    return [each for each in ast.walk(tree_of(path)) if isinstance(each, ast.Try)]
