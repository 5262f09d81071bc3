"""Tells a refusal from an accident, for calls whose arguments Fairwing chose.

docs/packages.md gives the rules.
"""

import ast
import builtins
import functools
import itertools
import opcode
import re
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, TracebackType
from typing import Any

from fairwing.python.failures.accidents import accidents_in, is_deliberate, steps_of, tree_of
from fairwing.python.failures.results import WrongResult
from fairwing.python.failures.rulings import Ruling

_SLIPS = (AttributeError, TypeError, IndexError, KeyError, NameError, ZeroDivisionError)
_SLIPS += (AssertionError, RuntimeError, StopIteration, SystemError)  # type: ignore[assignment]
# The ValueErrors of built-ins that are no check of a value.
_SLIP_MESSAGE = re.compile(r"values to unpack|empty (sequence|range)|is empty|not in |not found")
_SURROUNDINGS = (OSError, ImportError, SystemExit, KeyboardInterrupt, Warning, EOFError)
# By Python's own conventions, these refuse with a LookupError or StopIteration; and those may.
_ITEM_METHODS = re.compile(r"__(getitem|setitem|delitem|next)__")
_DIVIDING_METHODS = re.compile(r"__[ri]?((true|floor)?div|divmod|mod)__")
_LIST_METHODS = re.compile(r"pop(item|left|_?first|_?last)?|peek(item)?|remove|index")
_ARITY = re.compile(r"(positional|keyword(-only)?) argument|multiple values for|takes (no|at|exa)")
_UNORDERED = re.compile(r"not supported between instances of '(\w+)' and '(\w+)'")
_STARS = 0x4 | 0x8  # CO_VARARGS and CO_VARKEYWORDS
_RAISE = opcode.opmap["RAISE_VARARGS"]
_DATA = {str, bytes, int, float, bool, type(None), list, tuple, set, frozenset, dict}
_OF_PARSING = re.compile(r"Pars|Syntax|Format|Invalid|Decod|Malformed|Bad")  # in a class's name
_MOST_VALUES = 1000  # that are looked at, of the arguments and what is in them


class Circumstances:
    """What the calls so far were given, that may excuse a failure."""

    def __init__(self) -> None:
        self.doubt: str | None = None  # that any failure has
        self.guessed: list[Any] = []  # values whose type nothing vouches for
        self.recorded: list[Any] = []  # values of a type that worked, if only in other calls
        self.has_wild_guess = self.has_large_number = False
        self.made_up_option: str | None = None  # that has a text which no caller was seen to give
        self.method = ""  # this and the next two are of the latest call
        self.position: str | None = None  # a parameter that is named as one, and is not given 0
        self.arguments: list[Any] = []
        self.earlier_arguments: list[Any] = []
        self.may_have_ring = False  # True: an object may have been put inside itself
        self._handed_over: set[int] = set()  # the ids of objects that a method was given

    def begin_call(self, method: str, arguments: list[Any], keywords: dict[str, Any]) -> None:
        self.earlier_arguments += self.arguments
        self.method, self.arguments = method, [*arguments, *keywords.values()]
        if method and len(self.arguments) > 1:
            objects = {id(at) for at in _within(self.arguments[1:]) if type(at) not in _DATA}
            self._handed_over |= objects
            self.may_have_ring |= bool(objects) and id(self.arguments[0]) in self._handed_over

    def doubt_of_cost(self) -> str | None:
        """That a hang, or a lack of memory or of stack, would have."""
        ring = "an object may have been put inside itself" if self.may_have_ring else None
        return self.doubt or ("it needs a large number" if self.has_large_number else ring)

    def doubt_of_hang(self) -> str | None:
        has_path = any(type(at).__module__.startswith("pathlib") for at in self.arguments)
        return self.doubt_of_cost() or ("it may read all that is at a path" if has_path else None)


class Blamer:
    def __init__(self, home: str, allows_refusals: bool) -> None:
        """`home` is how the paths of the package's files begin."""
        self._home, self._allows_refusals = home, allows_refusals

    def ruling_on(self, error: BaseException, seen: Circumstances) -> Ruling | None:
        """None for a refusal."""
        if isinstance(error, WrongResult):
            guess = "the type of an argument is a guess" if seen.guessed else None
            is_explained = error.fault != "NoneType" or _is_among(None, _within(seen.guessed))
            return Ruling(error, seen.doubt or (guess if is_explained else None))
        failure: BaseException | None = error
        if self._allows_refusals and is_deliberate(error, self._home):
            has_inner = error.__context__ is not None or error.__cause__ is not None
            failure = next(iter(accidents_in(error)), None) if has_inner else None
        elif isinstance(error.__cause__, StopIteration):  # it has left a generator
            failure = error.__cause__
        if failure is None or (self._allows_refusals and _is_conventional(failure, seen)):
            return None
        steps = steps_of(failure)
        if not (
            own := [at for at in steps if at.tb_frame.f_code.co_filename.startswith(self._home)]
        ):
            return None if self._allows_refusals else Ruling(failure, seen.doubt)
        if isinstance(failure, RecursionError | MemoryError):
            return Ruling(failure, seen.doubt_of_cost())
        wrong_type = _wrong_type(failure, seen)
        if (wrong_type and seen.has_wild_guess) or _is_bad_handover(failure, own[-1].tb_frame):
            return None  # that says only that a guess was wrong
        doubt = seen.doubt or wrong_type
        if self._allows_refusals and not doubt:
            doubt = _misuse(failure, own, seen) if is_slip(failure) else _leak(failure, own, seen)
        return Ruling(failure, doubt, (own[-1].tb_frame.f_code, own[-1].tb_lineno or 0))


def _is_conventional(error: BaseException, seen: Circumstances) -> bool:
    if _ITEM_METHODS.fullmatch(seen.method) and isinstance(error, LookupError | StopIteration):
        return True
    if isinstance(error, ZeroDivisionError) and _DIVIDING_METHODS.fullmatch(seen.method):
        return True
    is_bad_path = type(error) is ValueError and error.args[:1] == ("embedded null byte",)
    return is_bad_path or isinstance(error, _SURROUNDINGS) or type(error) is NotImplementedError


def is_slip(error: BaseException) -> bool:
    if type(error) is ValueError:
        return _last_opcode(error) != _RAISE and bool(_SLIP_MESSAGE.search(str(error)))
    return isinstance(error, _SLIPS) and type(error).__module__ in ("builtins", "decimal")


def _last_opcode(error: BaseException) -> int:
    last = steps_of(error)[-1]
    return last.tb_frame.f_code.co_code[last.tb_lasti]


def _within(values: Iterable[Any]) -> Iterator[Any]:
    waiting = list(values)
    for value in itertools.islice(waiting, _MOST_VALUES):
        yield value
        if type(value) in (list, tuple, set, frozenset, dict):
            waiting += [*value, *value.values()] if type(value) is dict else value


def _wrong_type(error: BaseException, seen: Circumstances) -> str | None:
    """If it complains of the type of a value that was only a guess."""
    if isinstance(error, AttributeError) and _is_among(error.obj, _within(seen.recorded)):
        return f"a value of type {type(error.obj).__name__} may not suit the other arguments"
    if isinstance(error, TypeError) and (unordered := _UNORDERED.search(str(error))):
        given = {type(at).__name__ for at in _within(seen.arguments + seen.earlier_arguments)}
        unsure = {type(at).__name__ for at in _within(seen.recorded)}
        if given.issuperset(unordered.groups()) and unsure.intersection(unordered.groups()):
            return f"values of the types {unordered[1]} and {unordered[2]} may not go together"
    if not isinstance(error, TypeError | AttributeError) or not seen.guessed:
        return None
    message = str(error)
    names = dict.fromkeys(type(each).__name__ for each in _within(seen.guessed))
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


def _is_bad_handover(error: BaseException, frame: FrameType) -> bool:
    """Of `*arguments` or `**keywords`, to a function that wants others."""
    has_stars = bool(frame.f_code.co_flags & _STARS)
    return has_stars and type(error) is TypeError and bool(_ARITY.search(str(error)))


def _misuse(error: BaseException, own: list[TracebackType], seen: Circumstances) -> str | None:
    """Why a slip may be the function's way to refuse."""
    frame, node = own[-1].tb_frame, _node_at(own[-1])
    if isinstance(error, AssertionError):
        return _precondition(node, frame, seen)
    if isinstance(error, AttributeError) and _is_left_to_subclasses(error.obj, error.name):
        return f"{type(error.obj).__name__} may be meant only as a base of other classes"
    if _LIST_METHODS.fullmatch(seen.method) and isinstance(error, LookupError | ValueError):
        return f"the {seen.method} of a list or a dict raises {type(error).__name__} too"
    if isinstance(error, KeyError) and error.args and (doubt := _unknown_key(error.args[0], seen)):
        return doubt
    if type(error) is ValueError and isinstance(node, ast.Call) and node.args:
        is_search = getattr(node.func, "attr", "") in ("index", "remove")
        sought = _value_of(node.args[0], frame)
        if (
            is_search
            and _is_among(sought, seen.arguments)
            and not _is_among(sought, seen.earlier_arguments)
        ):
            return "it looks an argument up as it was given, so the ValueError may be its answer"
    if doubt := _documented(error, own):
        return doubt
    if isinstance(error, IndexError) and seen.position and not _are_data(seen.arguments):
        return f"the caller may have to keep {seen.position} in range"
    if isinstance(node, ast.Call) and _is_bad_spreading(error, node, frame, seen):
        return "an argument lacks an item that it needs, or has one too many"
    if isinstance(node, ast.Subscript) and isinstance(error, LookupError):
        table, key = _value_of(node.value, frame), _value_of(node.slice, frame)
        given = _within(seen.arguments + seen.earlier_arguments)
        if type(table) is dict and any(
            type(at) is dict and at.keys() == table.keys() for at in given
        ):
            return "a dict that it was given lacks a key that it needs"
        if (
            isinstance(node.slice, ast.Name)
            and type(key) is int
            and key in [at for at in seen.arguments if type(at) is int]
            and _is_parameter(node.slice, frame.f_code)
        ):
            return f"{node.slice.id} is used as an index, and is out of range"
    if isinstance(node, ast.Assign | ast.For) and type(error) is ValueError:
        value = _value_of(node.value if isinstance(node, ast.Assign) else node.iter, frame)
        if value is not None and _is_among(value, _within(seen.guessed)):
            return "nothing says how many items an argument must have"
    if seen.made_up_option and isinstance(error, LookupError | TypeError) and _formats(node):
        return f"{seen.made_up_option} has a value that Fairwing made up"
    return None


def _are_data(values: Iterable[object]) -> bool:
    return all(type(each) in _DATA for each in values)


def _documented(error: BaseException, own: list[TracebackType]) -> str | None:
    """By the function that was called, or by the one that fails."""
    kind = type(error).__name__
    for function in filter(None, (_function_at(own[at].tb_frame.f_code) for at in (0, -1))):
        if re.search(rf"(?is)\braises?\b[^.]*\b{kind}\b", ast.get_docstring(function) or ""):
            return f"the docstring of {function.name} says that it raises {kind}"
    return None


def _is_bad_spreading(
    error: BaseException, call: ast.Call, frame: FrameType, seen: Circumstances
) -> bool:
    """Of an argument, as in `cls(**fields)`."""
    spread = [at.value for at in call.args if isinstance(at, ast.Starred)]
    spread += (at.value for at in call.keywords if not at.arg)
    values = (_value_of(each, frame) for each in spread)
    is_given = any(at is not None and _is_among(at, _within(seen.arguments)) for at in values)
    return is_given and type(error) is TypeError and bool(_ARITY.search(str(error)))


def _is_left_to_subclasses(instance: object, attribute: str | None) -> bool:
    """As by a mixin. It may set the attribute itself, but not when it is made."""
    kind = type(instance)
    codes = (getattr(vars(at).get("__init__"), "__code__", None) for at in kind.__mro__)
    names = {name for code in codes if code for name in code.co_names}
    is_base = kind.__module__ != "builtins" and bool(type.__subclasses__(kind))
    return is_base and attribute not in names


def _formats(node: ast.AST | None) -> bool:
    is_call = isinstance(node, ast.Call) and "format" in getattr(node.func, "attr", "")
    return is_call or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod))


def _is_among(value: object, values: Iterable[object]) -> bool:
    return any(value is each for each in values)


def _is_parameter(name: ast.Name, code: CodeType) -> bool:
    """That is never changed."""
    function = _function_at(code)
    stores = (at for at in ast.walk(function) if isinstance(at, ast.Name)) if function else ()
    is_changed = any(at.id == name.id and isinstance(at.ctx, ast.Store) for at in stores)
    return name.id in _parameters(code) and not is_changed


def _parameters(code: CodeType) -> tuple[str, ...]:
    stars = (code.co_flags & _STARS).bit_count()
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]


def _unknown_key(key: object, seen: Circumstances) -> str | None:
    """One that an earlier call was given too may have been lost by the package."""

    def is_in(values: list[Any]) -> bool:
        plain = (at for at in values if type(at) is type(key) and type(at) in (str, int, bytes))
        return any(
            at == key or (type(at) is str and at.strip().lower() == str(key).lower())
            for at in plain
        )

    has_object = bool(seen.method) and not _are_data(seen.arguments[:1])
    if is_in(seen.arguments) and not (has_object and is_in(seen.earlier_arguments)):
        return "it looks an argument up as it was given, so the KeyError may be its answer"
    if seen.made_up_option and is_in(seen.arguments + seen.earlier_arguments):
        return f"{seen.made_up_option} has a value that Fairwing made up"
    return None


def _precondition(node: ast.AST | None, frame: FrameType, seen: Circumstances) -> str | None:
    """An assertion that is only about what the caller has just passed."""
    if not isinstance(node, ast.Assert):
        return None
    code = frame.f_code
    names = {at.id for at in ast.walk(node.test) if isinstance(at, ast.Name)}
    local = (names & {*code.co_varnames, *code.co_cellvars}) - (
        {"self", "cls"} & {*code.co_varnames[:1]}
    )
    given = [name for name in local if _is_among(frame.f_locals.get(name), seen.arguments)]
    is_direct = bool(local) and local <= {*_parameters(code)} and len(given) == len(local)
    return "an assertion about its arguments may be its way to refuse them" if is_direct else None


def _leak(error: BaseException, own: list[TracebackType], seen: Circumstances) -> str | None:
    """Why a refusal by a built-in or a library may be meant to reach the caller."""
    kinds = [at.__name__ for at in type(error).__mro__ if at not in (Exception, BaseException)]
    functions = list(filter(None, (_function_at(at.tb_frame.f_code) for at in own)))
    manual = ast.get_docstring(functions[0]) or "" if functions else ""
    on_stack = {name for function in functions for name in _raised_in(function)}
    codes = [at.tb_frame.f_code for at in own]
    trees = [tree_of(file) for file in dict.fromkeys(at.co_filename for at in codes)]
    called = {name for code in codes for name in code.co_names}
    helpers = (at for tree in trees for name, at in _functions_in(tree) if name in called)
    nearby = {name for tree in trees for name in _raised_in(tree) if _OF_PARSING.search(name)}
    nearby = nearby.union(on_stack, *map(_raised_in, helpers))
    has_other_way = any(not hasattr(builtins, name) for name in nearby)
    has_other_way |= "ValueError" in on_stack and isinstance(error, OverflowError)
    # One that the package imports by name is part of its vocabulary.
    has_other_way &= own[-1].tb_frame.f_globals.get(kinds[0]) is not type(error)
    if not has_other_way or any(name in on_stack or name in manual for name in kinds[:-1]):
        return f"a built-in or a library refused a value, and {kinds[0]} may be what callers expect"
    if seen.made_up_option:
        return f"{seen.made_up_option} has a value that Fairwing made up"
    has_text = any(type(at) in (str, bytes) for at in seen.arguments + seen.earlier_arguments)
    return seen.doubt_of_cost() or (None if has_text else "a built-in refused an argument")


@functools.cache
def _raised_in(tree: ast.AST) -> set[str]:
    """The names of classes."""
    raised = (at.exc for at in ast.walk(tree) if isinstance(at, ast.Raise) and at.exc)
    classes = (at.func if isinstance(at, ast.Call) else at for at in raised)
    names = (getattr(at, "id", None) or getattr(at, "attr", "") for at in classes)
    return {name for name in names if name[:1].isupper()}


@functools.cache
def _functions_in(tree: ast.AST) -> list[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    kinds = ast.FunctionDef, ast.AsyncFunctionDef
    return [(at.name, at) for at in ast.walk(tree) if isinstance(at, kinds)]


@functools.cache
def _function_at(code: CodeType) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    functions = (function for _, function in _functions_in(tree_of(code.co_filename)))
    firsts = {min(at.lineno for at in (each, *each.decorator_list)): each for each in functions}
    return firsts.get(code.co_firstlineno)


def _node_at(step: TracebackType) -> ast.AST | None:
    return _node_of(step.tb_frame.f_code, step.tb_lasti)


@functools.cache
def _node_of(code: CodeType, instruction: int) -> ast.AST | None:
    """That failed: an expression, or else the statement that it is part of."""
    place = next(itertools.islice(code.co_positions(), instruction // 2, None))
    nodes, line = list(ast.walk(tree_of(code.co_filename))), place[0]
    expressions = (at for at in nodes if isinstance(at, ast.Subscript | ast.Call | ast.BinOp))
    for node in () if code.co_code[instruction] == _RAISE else expressions:
        if (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset) == place:
            return node
    statements = (at for at in nodes if isinstance(at, ast.stmt))
    around = [at for at in statements if at.lineno <= (line or 0) <= (at.end_lineno or 0)]
    return around[-1] if around else None


def _value_of(node: ast.AST, frame: FrameType) -> Any:
    """Of a name or an attribute, without running the package's code."""
    if isinstance(node, ast.Attribute):
        return getattr(_value_of(node.value, frame), "__dict__", {}).get(node.attr)
    return frame.f_locals.get(node.id) if isinstance(node, ast.Name) else None
