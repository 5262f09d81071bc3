"""How Fairwing runs Python code neither makes it fail nor hides that it does."""

from pathlib import Path

import pytest
from support import fairwing, findings, fuzz, seeds, write

from fairwing.options import TargetOptions
from fairwing.python.failures.allowing import failure_in
from fairwing.targets.recognise import recognise
from fairwing.triage.replayer import Replayer

NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
POOLS = """
    import multiprocessing, sys
    from concurrent.futures import ProcessPoolExecutor
    def measure(data): return len(data)
    def target(data):
        with ProcessPoolExecutor(1, multiprocessing.get_context(data.decode())) as pool:
            assert pool.submit(measure, data).result() == len(data)
    """
SCRIPT = """import atheris
    if __name__ == "__main__":
        atheris.Setup(sys.argv, target)
        atheris.Fuzz()
    """


@pytest.mark.parametrize(("target", "source"), [("t.py:target", POOLS), ("t.py", POOLS + SCRIPT)], ids=["function", "script"])  # fmt: skip
def test_a_target_hands_its_functions_to_children(target, source):
    write(t_py=source)
    fairwing("replay", "--include=t", "--timeout=60s", target, seeds(b"spawn", b"forkserver"))


def test_a_manager_that_an_import_spawns_serves_the_inputs_of_a_package():
    Path("shop").mkdir()
    Path("shop/__init__.py").touch()
    Path("shop/jobs.py").write_text(
        "import dataclasses, multiprocessing\n"
        "@dataclasses.dataclass\nclass Job: data: bytes\n"
        "if multiprocessing.current_process().name == 'MainProcess':\n"
        "    jobs = multiprocessing.get_context('spawn').Manager().list()\n"
        "def target(data):\n    jobs.append(Job(data))\n    assert jobs.pop() != Job(b'bug')\n"
    )
    options = "--include=shop", "--timeout=60s", "--seeds", seeds(b"a", b"bug", b"other")
    fuzz("shop.jobs:target", *options, runs=30, expect=1)
    assert [(at["summary"], at["reproduces"]) for at in findings()] == [
        ("AssertionError", "always")
    ]


def test_a_file_that_is_loaded_by_its_path_has_probes_unless_an_input_wrote_it():
    for name in ("spec", "path", "loader"):
        Path(f"{name}.py").write_text(f"def read(data):\n    assert not data.startswith(b'{name}:v2;')")  # fmt: skip
    write(
        t_py="""
        import importlib.machinery, importlib.util, os, runpy, tempfile
        def load(spec):
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
            return module
        first = load(importlib.util.spec_from_file_location("a", os.path.abspath("spec.py")))
        second = runpy.run_path("path.py")
        class Own(importlib.machinery.SourceFileLoader): pass
        def target(data):
            first.read(data), second["read"](data)
            load(importlib.util.spec_from_loader("c", Own("c", "loader.py"))).read(data)
            if data == b"write":
                with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
                    print("def f(x): return x or 1", file=file, flush=True)
                    __import__("marshal").dumps(runpy.run_path(file.name)["f"].__code__)
        """
    )
    fuzz("t.py:target", "--seeds", seeds(b"write"), runs=4000, expect=1)
    files = sorted(Path(each["location"]["file"]).name for each in findings())
    assert files == ["loader.py", "path.py", "spec.py"]


def fuzz_test(source, *inputs, runs, expect, **env):
    write(test_it_py=source)
    options = "--include=test_it", "--seeds", seeds(*inputs)
    fuzz("test_it.py::test_it", *options, runs=runs, expect=expect, env=NO_PLUGINS | env)
    return sorted(each["summary"] for each in findings())


def test_a_shared_fixture_is_no_finding_and_the_search_goes_on_behind_it():
    source = """
        import pytest
        @pytest.fixture
        def names(): return []
        def test_it(data: bytes, names, tmp_path, monkeypatch):
            names.append(data)
            assert len(names) == 1
            (tmp_path / "lock").mkdir()
            if data.startswith(b"deep"): raise KeyError
        """
    assert fuzz_test(source, b"a", runs=600, expect=1) == ["KeyError"]


def test_a_failure_through_a_wider_fixture_or_a_module_still_counts():
    source = """
        import pytest
        calls = []
        @pytest.fixture(scope="module")
        def armed(): return []
        @pytest.fixture
        def own(): return []
        def test_it(data: bytes, armed, own):
            calls.append(data)
            if len(calls) == 50: raise KeyError
            if data == b"fire" and armed: raise OverflowError(armed.clear())
            if data == b"arm": armed.append(1)
        """
    assert fuzz_test(source, b"arm", b"fire", runs=200, expect=1) == ["KeyError", "OverflowError: None"]  # fmt: skip


def test_an_async_fixture_that_holds_a_port_is_renewed_on_its_own_loop():
    source = """
        import asyncio, pytest, pytest_asyncio
        @pytest_asyncio.fixture
        async def queue():
            async with await asyncio.start_server(print, "127.0.0.1", 0):
                yield asyncio.Queue(2), asyncio.get_running_loop()
        @pytest.mark.asyncio
        async def test_it(data: bytes, queue):
            assert queue[1] is asyncio.get_running_loop()
            queue[0].put_nowait(data)
            if data == b"the last seed": raise KeyError
        """
    inputs = b"a", b"b", b"c", b"the last seed"
    assert fuzz_test(source, *inputs, runs=20, expect=1, PYTEST_ADDOPTS="-p asyncio") == [
        "KeyError"
    ]


WRAPPERS = """
    import contextlib
    class Own(Exception): pass
    LOOKUPS = KeyError, IndexError
    def wide(step):
        try: step()
        except Own: raise
        except Exception as error: raise Own from error
    def silent(step):
        try: step()
        except: raise Own from None
    @contextlib.contextmanager
    def translated():
        try: yield
        except (OSError, Exception) as error: refuse()
    def managed(step):
        with translated(): step()
    def narrow(step):
        try: step()
        except LOOKUPS: raise Own
        except Exception: raise Own
    def fallback(step):
        try: step()
        except Exception: refuse()
    def refuse(): raise Own
    def misuse(): raise TypeError
    def target(data):
        if data == b"skip": __import__("unittest").TestCase().skipTest("")
        if data: wide(lambda: int(data) and None.size)
    """


@pytest.mark.parametrize(
    ("wrapper", "step", "accident"),
    [
        ("wide", "None.size", AttributeError),
        ("silent", "[][0]", IndexError),
        ("managed", "1 + ''", TypeError),
        ("wide", "narrow(lambda: len(1))", TypeError),
        ("wide", "int('x')", None),
        ("wide", "misuse()", None),
        ("wide", "1 / 0", None),  # it is allowed too
        ("narrow", "{}[0]", None),
        ("fallback", "None.size", None),
    ],
)
def test_an_allowed_exception_hides_no_accident(wrapper, step, accident):
    write(wrappers_py=WRAPPERS)
    exec(compile(Path("wrappers.py").read_text(), Path("wrappers.py").resolve(), "exec"), names := {})  # fmt: skip
    with pytest.raises(names["Own"]) as raised:
        eval(f"{wrapper}(lambda: {step})", names)
    assert type(failure_in(raised.value, ["Own", "ZeroDivisionError"])) is (accident or type(None))


def test_a_worker_reports_the_accident_and_counts_only_refusals():
    write(t_py=WRAPPERS)
    options = TargetOptions(allow=("Own", "SkipTest"), include=("t",))
    with Replayer(recognise([Path("t.py:target")], options)) as replayer:
        failed = replayer.replay([b"", b"x", b"0", b"skip", b"y", b"1"])
        summary = failed.diagnosis.report.summary
        assert summary.startswith("AttributeError") and summary.endswith("turns it into Own)")
        assert (failed.position, replayer._forking.shared.struct.refused) == (5, 2)
