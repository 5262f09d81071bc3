"""Failures that no call lets out, targets that a call does not run, and misspelt options."""

from pathlib import Path

from support import findings, fuzz, seeds, write


def found():
    return sorted((each["summary"], Path(each["input"]).read_text()) for each in findings())


def test_what_python_only_prints_is_a_finding():
    write(
        t_py="""
        import asyncio, sys, threading
        def fail(data): raise LookupError(data.decode())
        class Mortal:
            def __init__(self, data): self.data = data
            def __del__(self): fail(self.data)
        async def forgets(data):
            async def task(): fail(data)
            asyncio.ensure_future(task())
            await asyncio.sleep(0)
        def target(data):
            if data == b"joined":
                thread = threading.Thread(target=lambda: fail(data))
                thread.start(), thread.join()
            if data == b"exits":
                thread = threading.Thread(target=sys.exit)
                thread.start(), thread.join()
            if data == b"allowed":
                thread = threading.Thread(target=int, args=["x"])
                thread.start(), thread.join()
            if data == b"cycle":
                mortal = Mortal(data)
                mortal.itself = mortal
            if data == b"task": asyncio.run(forgets(data))
        """
    )
    inputs = seeds(b"joined", b"exits", b"allowed", b"cycle", b"task")
    fuzz(
        "t.py:target",
        "--seeds",
        inputs,
        "--allow",
        "ValueError",
        "--include",
        "t",
        runs=6,
        expect=1,
    )
    assert found() == [(f"LookupError: {text}", text) for text in ("cycle", "joined", "task")]


def test_coroutines_and_generators_are_run_behind_a_decorator_too():
    write(
        t_py="""
        import asyncio, functools
        def traced(function):
            return functools.wraps(function)(lambda data: function(data))
        async def plain(data):
            await asyncio.sleep(0)
            assert data != b"x", "ran"
        decorated = traced(plain)
        @traced
        def generator(data):
            yield
            assert data != b"x", "ran"
        async def both(data):
            yield
            assert data != b"x", "ran"
        """
    )
    for name in ("plain", "decorated", "generator", "both"):
        result = fuzz(
            f"t.py:{name}",
            "--seeds",
            seeds(b"x"),
            "--include",
            "t",
            "--out",
            name,
            runs=2,
            expect=1,
        )
        assert "AssertionError: ran" in result.stdout


def test_an_exception_is_allowed_by_any_of_its_names_and_a_misspelt_option_is_named():
    Path("shop").mkdir()
    Path("shop/_impl.py").write_text("class Error(Exception): pass\nclass Till:\n  Empty = Error")
    Path("shop/__init__.py").write_text("from shop._impl import Error, Till")
    write(t_py="import shop\ndef target(data):\n  if data: raise shop.Error", later_py="")
    for name in ("shop.Error", "shop.Till.Empty"):
        options = f"--allow {name},later.Error --include shop*,later --exclude shop._impl"
        assert "note" not in fuzz("t.py:target", *options.split(), runs=50).stderr
    options = "--allow shop.Eror,KeyEror --include shopp --exclude shop.impl"
    notes = fuzz("t.py:target", *options.split(), runs=50, expect=1).stderr
    assert "--allow shop.Eror names no exception" in notes
    assert "did you mean KeyError?" in notes
    assert (
        "--include shopp matches no module that the target can import; did you mean shop?" in notes
    )
    assert "--exclude shop.impl matches no module" in notes
    assert "named targte" in fuzz("t.py:target", "--focus", "targte", expect=2).stderr
