"""Tells a refusal from an accident, for calls whose arguments Fairwing chose.

docs/packages.md gives the rules.
"""

import re
from types import FrameType

from fairwing.python.failures.accidents import accidents_in, is_deliberate, steps_of
from fairwing.python.failures.circumstances import Circumstances, is_among, within
from fairwing.python.failures.excuses import ARITY, Slip, doubt_of_leak, doubt_of_type
from fairwing.python.failures.failing_code import RAISE, STARS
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


class Blamer:
    def __init__(self, home: str, allows_refusals: bool) -> None:
        """`home` is how the paths of the package's files begin."""
        self._home, self._allows_refusals = home, allows_refusals

    def ruling_on(self, error: BaseException, seen: Circumstances) -> Ruling | None:
        """None for a refusal."""
        if isinstance(error, WrongResult):
            guess = "the type of an argument is a guess" if seen.guessed else None
            is_explained = error.fault != "NoneType" or is_among(None, within(seen.guessed))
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
        wrong_type = doubt_of_type(failure, seen)
        if (wrong_type and seen.has_wild_guess) or _is_bad_handover(failure, own[-1].tb_frame):
            return None  # that says only that a guess was wrong
        doubt = seen.doubt or wrong_type
        if self._allows_refusals and not doubt:
            doubt = (
                Slip(failure, own, seen).doubt()
                if is_slip(failure)
                else doubt_of_leak(failure, own, seen)
            )
        return Ruling(failure, doubt, (own[-1].tb_frame.f_code, own[-1].tb_lineno or 0))


def _is_conventional(error: BaseException, seen: Circumstances) -> bool:
    if _ITEM_METHODS.fullmatch(seen.method) and isinstance(error, LookupError | StopIteration):
        return True
    if isinstance(error, ZeroDivisionError) and _DIVIDING_METHODS.fullmatch(seen.method):
        return True
    is_bad_name = type(error) is ValueError and str(error).startswith("embedded null ")
    return is_bad_name or isinstance(error, _SURROUNDINGS) or type(error) is NotImplementedError


def is_slip(error: BaseException) -> bool:
    if type(error) is ValueError:
        return _last_opcode(error) != RAISE and bool(_SLIP_MESSAGE.search(str(error)))
    return isinstance(error, _SLIPS) and type(error).__module__ in ("builtins", "decimal")


def _last_opcode(error: BaseException) -> int:
    last = steps_of(error)[-1]
    return last.tb_frame.f_code.co_code[last.tb_lasti]


def _is_bad_handover(error: BaseException, frame: FrameType) -> bool:
    """Of `*arguments` or `**keywords`, to a function that wants others."""
    has_stars = bool(frame.f_code.co_flags & STARS)
    return has_stars and type(error) is TypeError and bool(ARITY.search(str(error)))
