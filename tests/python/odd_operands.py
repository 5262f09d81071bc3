"""A target that runs the function in the file $PROGRAM with probes and without, on odd operands."""

import collections  # noqa: F401, for an operand
import enum
import functools
import gc
import importlib
import inspect
import os
import random
import re
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np

TRIALS = 24  # sets of operands for each program
log = []


class Spy:
    """Overloads everything, and logs each use and its own end."""

    def __init__(self, name, truth=True):
        self.name, self.truth = name, truth

    def note(self, method, *arguments, **keywords):
        log.append(f"{self.name}.{method}{shown([*arguments, *keywords.values()])}")
        return Spy(f"{self.name}.{method}", self.truth)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self.note(name)

    def __del__(self):
        log.append(f"{self.name} ends")


def overload(kind, name, answer=None):
    def method(self, *arguments, **keywords):
        result = Spy.note(self, name, *arguments, **keywords)
        return answer(self, *arguments) if answer else result

    setattr(kind, f"__{name}__", method)


for each in "eq ne lt le gt ge add radd matmul rmatmul mod neg pos call getitem setitem delitem enter exit".split():  # noqa: SIM905
    overload(Spy, each)
for each in ("bool", "contains"):
    overload(Spy, each, lambda self, *_: self.truth)
for each in ("hash", "len", "index"):
    overload(Spy, each, lambda self: 1)
for each in ("repr", "str", "format"):
    overload(Spy, each, lambda self, *_: self.name)
overload(Spy, "iter", lambda self: iter([Spy("item"), 1]))


def logging(base):
    """A subclass that behaves as its base does, and logs it."""
    kind = type(f"Logging{base.__name__}", (base,), {"name": base.__name__, "truth": True})
    for name in "eq ne lt hash len bool index contains getitem iter rshift".split():  # noqa: SIM905
        if method := getattr(base, f"__{name}__", None):
            overload(kind, name, method)
    return kind


class Declines:
    def __eq__(self, other):
        return NotImplemented

    __lt__ = __contains__ = __getitem__ = __rmatmul__ = get = match = __eq__
    __iter__ = None  # or it would have items without end


class Raises:
    def __bool__(self, *_):
        raise ArithmeticError

    __eq__ = __hash__ = __len__ = __index__ = __getitem__ = __bool__


class Watchful(type):
    name, truth = "metaclass", True


overload(Watchful, "eq", lambda self, other: self is other)
overload(Watchful, "hash", lambda self: 1)
Watched = Watchful("Watched", (), {})
Colour = enum.IntEnum("Colour", "RED GREEN")
Str, Bytes, Int, Tuple, List, Dict = map(logging, (str, bytes, int, tuple, list, dict))
with warnings.catch_warnings(action="ignore"):
    WARNS = re.compile("[[a]b")

OPERANDS = """
    NotImplemented; None; ...; True; 0; 1; -1; 300; 2**64; -(2**200); 10**5000; float("nan"); 1.0
    ""; "a"; "ab"; "é€"; "\\ud800a"; b"a"; b"ab"; bytearray(b"ab"); memoryview(b"ab")
    (); ("a", 1); ("ab", b"a"); (Spy("inner"),); [1, "a"]; {"a": 1}; {1}; slice(1); range(3)
    np.arange(3); np.array([1]); np.int64(1); np.str_("a"); iter("ab"); (n for n in (0, 1))
    Str("ab"); Bytes(b"ab"); Int(1); Int(2**70); Tuple("ab"); List("ab"); Dict(a=1); Colour.RED
    Declines(); Raises(); Watched; Watched(); collections.defaultdict(int); list; WARNS
    re.compile("a+"); re.compile(b"a").match
"""
MAKERS = [compile(text.strip(), "", "eval") for text in re.split("[;\n]", OPERANDS.strip())]


def steady(text):
    return re.sub("0x[0-9a-f]+", "", text)


def shown(value):
    """Runs none of the logging methods, and gives no address."""
    kind = type(value)
    if kind is Spy:
        return value.name
    if kind is dict:
        return f"dict{shown(list(value.items()))}"
    if kind is list or kind is tuple:
        return f"{kind.__name__}({', '.join(map(shown, value))})"
    if kind is int:
        return hex(value)
    if any(kind is each for each in (str, bytes, bytearray, bool, float, np.bool_, np.ndarray)):
        return steady(ascii(value))
    return kind.__name__


def operand(chance, name):
    if chance.random() < 0.4:
        return Spy(name, chance.random() < 0.5)
    return eval(chance.choice(MAKERS))


def trial(function, chance):
    try:
        result = function(*(operand(chance, name) for name in "abc"))
        log.append(shown(list(result) if inspect.isgenerator(result) else result))
    except UnboundLocalError as error:  # CPython 3.11 may lay it on the instruction before
        log.append(str(error))
    except Exception as error:
        places = [
            (frame.lineno, frame.colno, frame.end_colno)
            for frame in traceback.extract_tb(error.__traceback__)
        ]
        log.append(f"{type(error).__name__}{shown(error.args)} at {places}")


def trials(function, seed):
    chance = random.Random(seed)
    re.purge()  # or the first of the two runs would fill its cache for the second
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda message, _, __, line, *___: log.append(f"{message} at {line}")
        for _ in range(TRIALS):
            trial(function, chance)
            gc.collect(0)


def logged(action, *arguments):
    gc.collect(0)
    log.clear()
    return action(*arguments), log.copy()


@functools.lru_cache(1)
def both_ways(source):
    def plain():
        exec(compile(source, "program.py", "exec"), namespace := {})
        return namespace["function"]

    def instrumented():
        sys.modules.pop("program", None)
        return importlib.import_module("program").function

    with warnings.catch_warnings(record=True, action="always") as first:
        theirs, expected = logged(plain)
    with warnings.catch_warnings(record=True, action="always") as second:
        ours, seen = logged(instrumented)
    assert "fairwing.Edge" in repr(ours.__code__.co_consts)
    assert seen == expected, "importing ran other code"
    # A warning about a constant that has a probe may be lost, but none may be new.
    new = {str(each.message) for each in second} - {str(each.message) for each in first}
    assert not new, new
    return theirs, ours


def target(data):
    gc.disable()  # so that finalisers run at the same points
    source = Path(os.environ["PROGRAM"]).read_text()
    expected, seen = (logged(trials, function, source)[1] for function in both_ways(source))
    for at, (theirs, ours) in enumerate(zip([*expected, ""], [*seen, ""], strict=False)):
        assert ours == theirs, f"after {expected[:at][-3:]}: {ours!r} instead of {theirs!r}"
