"""Instrumented code does what it did."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import KEEP_WRITES, fairwing, features, fuzz, status, write

from fairwing.model.batches import RunBatch
from fairwing.options import TargetOptions
from fairwing.targets.python import PythonTarget
from fairwing.worker.worker import Worker

# Writes down everything that it can observe of its own evaluation.
OBSERVER = '''
"""A docstring."""
from __future__ import annotations
import asyncio, gc, sys, traceback, weakref

log = []

class Spy:
    def __init__(self, name, truth=True): self.name, self.truth = name, truth
    def __bool__(self): log.append(f"bool {self.name}"); return self.truth
    def __eq__(self, other): log.append(f"eq {self.name}"); return Spy(self.name + "==", self.truth)
    def __lt__(self, other): log.append(f"lt {self.name}"); return Spy(self.name + "<", self.truth)
    def __hash__(self): log.append(f"hash {self.name}"); return 1
    def __len__(self): log.append(f"len {self.name}"); return 1
    def __contains__(self, item): log.append(f"contains {self.name}"); return self.truth
    def __getitem__(self, key): log.append(f"item {self.name} {type(key).__name__}"); return self
    def __rmatmul__(self, other): log.append("matmul"); return self
    def __getattr__(self, name): log.append(f"attr {name}"); return lambda *a: self
    def __repr__(self): return self.name

TABLE, ODD = {"a": 1, 2: 3}, [Spy("in a list")]

def made(name, truth=True):
    log.append(f"make {name}")
    return Spy(name, truth)

def annotated(x: TABLE["a"] == 1 = 3) -> a if b else c:
    "Its docstring."
    y: also[never] = x
    return y

def expressions(p, q):
    a, b = made("a", p), made("b", q)
    yield a and b, a or b, (a and b) or a, (a or b) and b, not (a and b)
    yield 1 if a and b else 2, (a or b) if (b or a) else (a and b), ((a and b) if b else a) or b
    if (a and b) if b else (a or b): log.append("then")
    elif made("c", p) == made("d") < made("e"): log.append("elif")
    while a or b: break
    yield [x for x in (a, b) if x if x and a], {x.name: 1 for x in (a, b) if not x}, (lambda: a or b)()
    yield made("k") in TABLE, "a" in made("c"), made("x") in ("a", 1), TABLE.get(made("k")), made("t")[made("i")], a[1:2, 3]
    yield made("s").startswith(made("p"), made("at")), made("r").match("text"), a == 5, 5 < 6 == a, f"{a == 1!r:>{9 if b else 3}}"
    match [a, 1]:
        case [Spy(name="z"), _] | "text" | 5: log.append("no")
        case [x, 1] if x and b: log.append("guard")
        case _: log.append("default")
    assert a or b or True
    try:
        try: raise ExceptionGroup("g", [KeyError()])
        except* KeyError: log.append("star")
    finally: log.append("finally")

def lifetime():
    class Mortal(dict): pass
    mortal = Mortal(a=1)
    alive, key = weakref.ref(mortal), "a"
    mortal[key], mortal == mortal, key in mortal
    del mortal
    return alive()

def fails(key):
    return (TABLE["a"] == 1
            and TABLE
            [key])

async def waits():
    return [await asyncio.sleep(0, x) == 1 for x in (1, 2)]

def target(data):
    for p in (False, True):
        for q in (False, True):
            for each in expressions(p, q): log.append(repr(each))
    try: fails("missing")
    except KeyError: log.append(traceback.format_exc())
    log.extend(map(repr, [__doc__, annotated.__doc__, annotated.__annotations__, annotated(), fails.__doc__, lifetime(), asyncio.run(waits()), sorted(globals())]))
    with open(data.decode(), "w") as file: file.write("\\n".join(log))
'''


def test_order_truth_tests_lifetimes_and_tracebacks_are_unchanged():
    write(observer_py=OBSERVER, name="ours")
    fairwing(
        "replay",
        "observer.py:target",
        "name",
        "--include",
        "observer",
        "--env",
        "PYTHONDONTWRITEBYTECODE=",
        KEEP_WRITES,
    )
    assert not Path("__pycache__").exists()
    subprocess.run(
        [sys.executable, "-B", "-c", "import observer; observer.target(b'plain')"], check=True
    )
    assert Path("ours").read_text() == Path("plain").read_text()
    assert Path("plain").read_text().count("bool a") > 40


def holds_in_a_worker(source, **environment):
    write(t_py=source)
    target = PythonTarget.recognise(
        [Path("t:target")], TargetOptions(timeout=60, include=("t,old,late",))
    )
    with Worker(target.with_variables(environment)) as worker:
        assert worker.run(RunBatch([b""])).failure is None


def test_c_modules_and_the_target_share_one_standard_library():
    write(sitecustomize_py="import asyncio, decimal, pickle")
    source = """
        import asyncio, copyreg, decimal, fractions, pickle, re
        class Point: pass
        copyreg.pickle(Point, lambda point: (int, ()))
        async def cancel():
            (future := asyncio.Future()).cancel()
            try: future.result()
            except asyncio.CancelledError: pass
        def target(data):
            assert pickle.loads(pickle.dumps([Point(), re.compile("a")])) == [0, re.compile("a")]
            pickle.dumps(__builtins__["__loader__"])
            assert decimal.Decimal(1).__eq__(fractions.Fraction(1)) is True
            asyncio.run(cancel())
            try: re.sub("a", r"\\9", "a")
            except re.error: pass
        """
    holds_in_a_worker(source, PYTHONPATH=".")


def test_a_warning_at_import_points_at_the_importer():
    write(old_py="import warnings; warnings.warn('old', stacklevel=2)")
    holds_in_a_worker("""
        import warnings
        def target(data):
            with warnings.catch_warnings(record=True) as caught: import old
            assert caught[0].filename == __file__
        """)


def test_the_target_may_have_a_finder_that_asks_the_others():
    write(late_py="def function(): pass")
    holds_in_a_worker("""
        import sys
        class Finder:
            def find_spec(self, *arguments):
                others = (each.find_spec(*arguments) for each in sys.meta_path if each is not self)
                return next(filter(None, others), None)
        sys.meta_path.insert(0, Finder())
        def target(data):
            import late
            assert "fairwing.Edge" in repr(late.function.__code__.co_consts)
        """)


def test_an_import_does_not_call_a_mock_of_open():
    write(late_py="")
    holds_in_a_worker("""
        import builtins
        def target(data):
            calls, real = [], builtins.open
            builtins.open = lambda *arguments: calls.append(arguments) or real(*arguments)
            import late
            assert not calls
        """)


def test_what_a_module_drops_is_finalised():
    holds_in_a_worker("""
        import weakref
        class Thing: pass
        ALONE, POOL, KEYED, TABLE = Thing(), [Thing()], {Thing(): 1}, {"a": Thing()}
        def target(data):
            global ALONE, TABLE
            things = list(map(weakref.ref, [ALONE, *POOL, *KEYED, TABLE["a"]]))
            try: TABLE[data[0]]
            except IndexError: pass
            ALONE = TABLE = None
            POOL.clear(), KEYED.clear()
            assert [thing() for thing in things] == [None] * 4
        """)


CPYTHON_TESTS = os.environ.get(
    "FAIRWING_CPYTHON_TESTS", "test_textwrap test_shlex test_fnmatch test_html test_patma"
)


def test_cpythons_own_tests_pass_under_instrumentation():
    write(
        suite_py="""
        import importlib, io, sys, unittest
        def target(data):
            modules = [importlib.import_module("test." + name) for name in data.decode().split()]
            suite = unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromModule, modules))
            result = unittest.TextTestRunner(stream=io.StringIO()).run(suite)
            assert "fairwing.Edge" in repr(sys.modules["unittest.case"].TestCase.run.__code__.co_consts)
            # A probe may make a line that is already running be traced once more.
            problems = [f"{case}: {text}" for case, text in result.errors + result.failures if "Tracing" not in str(case)]
            open("result", "w").write(f"{result.testsRun} " + "\\n".join(problems))
        """,
        names=CPYTHON_TESTS,
    )
    fairwing("replay", "suite.py:target", "names", "--timeout", "80", KEEP_WRITES)
    count, problems = Path("result").read_text().split(" ", 1)
    assert (int(count) > 100, problems) == (True, "")


@pytest.mark.parametrize(
    ("body", "edges"),
    [
        ("return data and data[0] or 1", 3),
        ("return 1 if data else 2", 3),
        ("return [x for x in data if x]", 3),
        ("try:\n    data[0]\n  except IndexError:\n    pass", 3),
        ("match len(data):\n    case 0: pass\n    case 1: pass", 3),
        ("for x in data:\n    pass", 3),
    ],
)
def test_each_construct_has_edges(body, edges):
    write(t_py=f"def target(data):\n  {body}\n")
    fuzz("t.py:target", runs=2000)
    assert (status()["edges"], status()["edges_total"]) == (edges, edges)


def test_the_standard_library_has_probes_even_where_the_worker_used_it():
    write(
        t_py="import json, os.path\ndef target(data):\n  json.loads(data), os.path.join('a', 'b')"
    )

    def files(*options):
        Path("input").write_text("1")
        text = fairwing("features", "t.py:target", "input", *options).stdout
        return {name for name in ("t.py", "json/decoder.py", "posixpath.py") if name in text}

    assert files() == {"t.py", "json/decoder.py", "posixpath.py"}
    assert files("--exclude", "json") == {"t.py", "posixpath.py"}
    assert files("--include", "json") == {"t.py", "json/decoder.py"}


def test_an_edit_is_seen_despite_the_cache():
    for count in (1, 2):
        write(t_py="def target(data):\n" + "  if data: pass\n" * count)
        assert len(features("t.py:target", b"x")["edges"]) == 1 + count
