"""Why an exception that no `raise` made may still be a function's way to refuse.

docs/packages.md lists the excuses.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from types import TracebackType

from fairwing.python.failures.circumstances import Circumstances, are_data, is_among, within
from fairwing.python.failures.failing_code import (
    function_at,
    is_parameter,
    node_at,
    parameters,
    raised_in,
    raised_under,
    value_of,
)

_LIST_METHODS = re.compile(r"pop(item|left|_?first|_?last)?|peek(item)?|remove|index")
ARITY = re.compile(r"(positional|keyword(-only)?) argument|multiple values for|takes (no|at|exa)")
_UNORDERED = re.compile(r"not supported between instances of '(\w+)' and '(\w+)'")


class Slip:
    """Each method that is an excuse yields its reasons."""

    def __init__(self, error: BaseException, own: list[TracebackType], seen: Circumstances) -> None:
        """`own` are the steps of its traceback that are in the package."""
        self._error, self._own, self._seen = error, own, seen
        self._frame, self._node = own[-1].tb_frame, node_at(own[-1])

    def doubt(self) -> str | None:
        if isinstance(self._error, AssertionError):
            return next(self._of_precondition(), None)
        excuses = (
            self._of_base_class,
            self._of_list_method,
            self._of_key,
            self._of_search,
            self._of_docstring,
            self._of_position,
            self._of_spreading,
            self._of_subscript,
            self._of_unpacking,
            self._of_format,
        )
        return next((reason for excuse in excuses for reason in excuse()), None)

    def _of_precondition(self) -> Iterator[str]:
        """An assertion that is only about what the caller has just passed."""
        if not isinstance(self._node, ast.Assert):
            return
        code, values = self._frame.f_code, self._frame.f_locals
        names = {at.id for at in ast.walk(self._node.test) if isinstance(at, ast.Name)}
        local = names & {*code.co_varnames, *code.co_cellvars}
        local -= {"self", "cls"} & {*code.co_varnames[:1]}
        are_given = all(is_among(values.get(name), self._seen.arguments) for name in local)
        if local and local <= {*parameters(code)} and are_given:
            yield "an assertion about its arguments may be its way to refuse them"

    def _of_base_class(self) -> Iterator[str]:
        """As a mixin is. It may set the attribute itself, but not when it is made."""
        if not isinstance(self._error, AttributeError):
            return
        kind = type(self._error.obj)
        codes = (getattr(vars(at).get("__init__"), "__code__", None) for at in kind.__mro__)
        names = {name for code in codes if code for name in code.co_names}
        is_base = kind.__module__ != "builtins" and type.__subclasses__(kind)
        if is_base and self._error.name not in names:
            yield f"{kind.__name__} may be meant only as a base of other classes"

    def _of_list_method(self) -> Iterator[str]:
        method, error = self._seen.method, self._error
        if _LIST_METHODS.fullmatch(method) and isinstance(error, LookupError | ValueError):
            yield f"the {method} of a list or a dict raises {type(error).__name__} too"

    def _of_key(self) -> Iterator[str]:
        """One that an earlier call was given too may have been lost by the package."""
        if not isinstance(self._error, KeyError) or not self._error.args:
            return
        key, seen = self._error.args[0], self._seen
        is_given, was_given = _has_key(seen.arguments, key), _has_key(seen.earlier_arguments, key)
        has_object = bool(seen.method) and not are_data(seen.arguments[:1])
        if is_given and not (has_object and was_given):
            yield "it looks an argument up as it was given, so the KeyError may be its answer"
        elif seen.made_up_option and (is_given or was_given):
            yield f"{seen.made_up_option} has a value that Fairwing made up"

    def _of_search(self) -> Iterator[str]:
        node, seen = self._node, self._seen
        if type(self._error) is not ValueError or not isinstance(node, ast.Call) or not node.args:
            return
        sought = value_of(node.args[0], self._frame)
        is_given = is_among(sought, seen.arguments) and not is_among(sought, seen.earlier_arguments)
        method = getattr(node.func, "attr", "")
        if is_given and method in ("index", "remove"):
            yield "it looks an argument up as it was given, so the ValueError may be its answer"
        elif method == "index" and type(sought) is str and len(sought) == 1:
            # An alphabet refuses a character as `int` would.
            yield from filter(None, [doubt_of_leak(self._error, self._own, seen)])

    def _of_docstring(self) -> Iterator[str]:
        """Of the function that was called, or of the one that fails."""
        kind = type(self._error).__name__
        for function in filter(
            None, (function_at(self._own[at].tb_frame.f_code) for at in (0, -1))
        ):
            if re.search(rf"(?is)\braises?\b[^.]*\b{kind}\b", ast.get_docstring(function) or ""):
                yield f"the docstring of {function.name} says that it raises {kind}"

    def _of_position(self) -> Iterator[str]:
        seen = self._seen
        if isinstance(self._error, IndexError) and seen.position and not are_data(seen.arguments):
            yield f"the caller may have to keep {seen.position} in range"

    def _of_spreading(self) -> Iterator[str]:
        """Of an argument, as in `cls(**fields)`."""
        call, error = self._node, self._error
        if not (
            isinstance(call, ast.Call) and type(error) is TypeError and ARITY.search(str(error))
        ):
            return
        spread = [at.value for at in call.args if isinstance(at, ast.Starred)]
        spread += (at.value for at in call.keywords if not at.arg)
        values = (value_of(each, self._frame) for each in spread)
        if any(at is not None and is_among(at, within(self._seen.arguments)) for at in values):
            yield "an argument lacks an item that it needs, or has one too many"

    def _of_subscript(self) -> Iterator[str]:
        node, seen = self._node, self._seen
        if not isinstance(node, ast.Subscript) or not isinstance(self._error, LookupError):
            return
        table, key = value_of(node.value, self._frame), value_of(node.slice, self._frame)
        given = (at for at in within(seen.arguments + seen.earlier_arguments) if type(at) is dict)
        if type(table) is dict and any(at.keys() == table.keys() for at in given):
            yield "a dict that it was given lacks a key that it needs"
        is_given = type(key) is int and key in [at for at in seen.arguments if type(at) is int]
        if (
            is_given
            and isinstance(node.slice, ast.Name)
            and is_parameter(node.slice, self._frame.f_code)
        ):
            yield f"{node.slice.id} is used as an index, and is out of range"

    def _of_unpacking(self) -> Iterator[str]:
        node = self._node
        if isinstance(node, ast.Assign | ast.For) and type(self._error) is ValueError:
            value = value_of(node.value if isinstance(node, ast.Assign) else node.iter, self._frame)
            if value is not None and is_among(value, within(self._seen.guessed)):
                yield "nothing says how many items an argument must have"

    def _of_format(self) -> Iterator[str]:
        node, option = self._node, self._seen.made_up_option
        formats = isinstance(node, ast.Call) and "format" in getattr(node.func, "attr", "")
        formats |= isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod)
        if option and formats and isinstance(self._error, LookupError | TypeError):
            yield f"{option} has a value that Fairwing made up"


def _has_key(values: list[object], key: object) -> bool:
    plain = (at for at in values if type(at) is type(key) and type(at) in (str, int, bytes))
    return any(
        at == key or (type(at) is str and at.strip().lower() == str(key).lower()) for at in plain
    )


def doubt_of_type(error: BaseException, seen: Circumstances) -> str | None:
    """If it complains of the type of a value that was only a guess."""
    if isinstance(error, AttributeError) and is_among(error.obj, within(seen.recorded)):
        return f"a value of type {type(error.obj).__name__} may not suit the other arguments"
    if isinstance(error, KeyError) and error.args and type(key := error.args[0]) in (str, type):
        kinds = map(type, within(seen.recorded + seen.guessed))  # a table may go by class
        if kind := next((at for at in kinds if key in (at, at.__name__)), None):
            return f"a value of type {kind.__name__} may not suit the other arguments"
    if isinstance(error, TypeError) and (unordered := _UNORDERED.search(str(error))):
        given = {type(at).__name__ for at in within(seen.arguments + seen.earlier_arguments)}
        unsure = {type(at).__name__ for at in within(seen.recorded)}
        if given.issuperset(unordered.groups()) and unsure.intersection(unordered.groups()):
            return f"values of the types {unordered[1]} and {unordered[2]} may not go together"
    if not isinstance(error, TypeError | AttributeError) or not seen.guessed:
        return None
    message = str(error)
    names = dict.fromkeys(type(each).__name__ for each in within(seen.guessed))
    for name in names:
        word = "(None|NoneType)" if name == "NoneType" else rf"(\w+\.)*{re.escape(name)}"
        if re.search(
            rf"""['"]{word}['"]|(not|got|from|found|type|:) {word}\b|{word} (object|found)""",
            message,
        ):
            return f"it was given a value of type {name}, which is a guess"
    is_about_types = re.search(
        "argument|indices|expected|required|must be|can(no|')t|hashable", message
    )
    is_named = re.search(r"'\w+' object|positional|keyword", message)
    return "the type of an argument is a guess" if is_about_types and not is_named else None


def doubt_of_leak(
    error: BaseException, own: list[TracebackType], seen: Circumstances
) -> str | None:
    """Why a refusal by a built-in or a library may be meant to reach the caller."""
    kinds = [at.__name__ for at in type(error).__mro__ if at not in (Exception, BaseException)]
    functions = list(filter(None, (function_at(at.tb_frame.f_code) for at in own)))
    manual = ast.get_docstring(functions[0]) or "" if functions else ""
    on_stack = {name for function in functions for name in raised_in(function)}
    codes = [at.tb_frame.f_code for at in own]
    has_other_way = any(not hasattr(builtins, name) for name in on_stack | raised_under(*codes))
    has_other_way |= "ValueError" in on_stack and isinstance(error, OverflowError)
    # One that the package imports by name is part of its vocabulary.
    has_other_way &= own[-1].tb_frame.f_globals.get(kinds[0]) is not type(error)
    if not has_other_way or any(name in on_stack or name in manual for name in kinds[:-1]):
        return f"a built-in or a library refused a value, and {kinds[0]} may be what callers expect"
    if seen.made_up_option:
        return f"{seen.made_up_option} has a value that Fairwing made up"
    has_text = any(type(at) in (str, bytes) for at in seen.arguments + seen.earlier_arguments)
    return seen.doubt_of_cost() or (None if has_text else "a built-in refused an argument")
