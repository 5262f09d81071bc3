"""The pytest plugin: what holds while a test is fuzzed, and what plain pytest does afterwards."""

import re
import shlex
import textwrap
from pathlib import Path
from xml.etree import ElementTree

from support import ASAN, fairwing, run

FUZZ = "--fuzz=80s"  # each test's mark ends it sooner


def project(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        # Only what it uses, since a worker takes long to import pytest.
        used = [
            each
            for each in ("fairwing", "os", "pytest", "unittest")
            if re.search(rf"\b{each}\.", text)
        ]
        Path(name).write_text("".join(f"import {each}\n" for each in used) + textwrap.dedent(text))


def outcomes(*arguments, plugins=(), **environment):
    """Each test's outcome, with its message."""
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-p", "fairwing.pytest_plugin", "--strict-markers", "--junit-xml=report.xml"]
    options += [f"-p{plugin}" for plugin in plugins]
    result = run("pytest", *options, *arguments, expect=None, env=environment)
    Path("said").write_text(result.stdout + result.stderr)
    return {
        f"{case.get('classname')}.{case.get('name')}": "".join(
            f"{end.tag}: {end.text}" for end in case if end.tag != "properties"
        )
        or "passed"
        for case in ElementTree.parse("report.xml").iter("testcase")
    }


def test_all_set_up_holds_for_each_input_and_is_torn_down():
    project(
        {
            "tests/store.py": "steps = []",
            "tests/conftest.py": """
                import store
                def pytest_addoption(parser): parser.addoption("--flavour")
                def pytest_configure(config): store.steps.append(config.getoption("flavour"))
                @pytest.fixture(scope="session")
                def server(request):
                    log = open(request.config.rootpath / ".log", "a", buffering=1)
                    log.write(f"up {os.getpid()}\\n")
                    yield "server"
                    log.write(f"down {os.getpid()}\\n")
                @pytest.fixture(autouse=True)
                def redirect(monkeypatch): monkeypatch.setenv("FOLDER", "spare")
                """,
            "tests/test_it.py": """
                import store
                class Base:
                    @pytest.mark.parametrize("dialect", ["a//b", "loose"])
                    @fairwing.fuzz_test(allow=[KeyError], seeds=[b"NEST\\xff\\7", "known"], include="test_it", runs=60, writable="..")
                    def test_it(self, server, text: str, dialect, tmp_path, size: int):
                        held = [*store.steps, server, os.environ["FOLDER"], self.name, tmp_path.is_dir()]
                        assert held == ["mint", "server", "spare", "heir", True]
                        if text == "known": raise KeyError
                        if (dialect, text, size) == ("loose", "NEST", 7): raise OverflowError
                class TestIt(Base):
                    def setup_method(self): self.name = "heir"
                """,
            "tests/known": "known",
            "tests/fuzz_inputs/test_it/Base.test_it/allowed": "known",
        }
    )
    arguments = ["tests", "--flavour", "mint"]
    passed, failed = outcomes("--fuzz", "80s", *arguments).values()
    assert passed == "passed"
    assert "OverflowError" in failed and "test_it(text='NEST', size=7)" in failed
    said = Path("said").read_text()
    assert re.search(r"test_it\[loose-fuzz\]: [\d,]+ inputs in .* 1 finding\n", said)
    assert "set up once for all inputs, and not for each: tmp_path\n" in said
    log = Path(".log").read_text()
    assert sorted(re.findall(r"up (\d+)", log)) == sorted(re.findall(r"down (\d+)", log)) != []
    plain = outcomes(*arguments)
    assert [name.partition("[")[2][:15] for name, end in plain.items() if end != "passed"] == [
        "loose-exception"
    ]
    listing = fairwing("findings", ".fairwing/test_it.TestIt.test_it-loose").stdout
    replay = re.search(r"replay +fairwing (.*)", listing)[1]
    assert (
        "OverflowError"
        in run(
            "fairwing", *shlex.split(replay), expect=1, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        ).stdout
    )


def test_a_fixture_with_a_thread_is_torn_down_and_a_saved_crash_gets_its_fixtures():
    project(
        {
            "test_it.py": """
                import threading
                @pytest.fixture
                def word():
                    threading.Thread(target=threading.Event().wait, daemon=True).start()
                    yield b"die"
                    open(".down", "w").close()
                @fairwing.fuzz_test(include="test_it", writable=".")
                def test_it(word, data):
                    if data == word: os.abort()
                """,
            "fuzz_inputs/test_it/test_it/crash-1": "die",
            "fuzz_inputs/test_it/test_it/crash-2": "live",
        }
    )
    assert [each[:14] for each in outcomes("-k", "crash").values()] == ["failure: crash", "passed"]
    assert Path(".down").exists()


def test_hypothesis_tests_share_a_budget_beside_other_plugins():
    project(
        {
            "pytest.ini": "[pytest]\nfilterwarnings = error\ntimeout = 0.4\nasyncio_mode = auto\nasyncio_default_fixture_loop_scope = function",
            "test_it.py": """
                import asyncio, warnings
                from hypothesis import example, given, strategies as st
                class TestCase(unittest.TestCase):
                    def setUp(self): self.wanted = 3
                    @example(3)
                    @given(st.integers())
                    def test_warns(self, number):
                        with self.subTest():
                            if number == self.wanted: warnings.warn("planted")
                @pytest.fixture
                async def loop(): return asyncio.get_running_loop()
                @fairwing.fuzz_test
                async def test_async(loop, text: str):
                    assert loop is asyncio.get_running_loop()
                @pytest.mark.skip
                @given(st.none())
                def test_skipped(nothing): assert False
                def test_plain(): pass
                """,
        }
    )
    plugins = ["xdist.plugin", "timeout", "pytest_cov", "asyncio"]
    ends = outcomes("--fuzz-total=0.3s", "-n2", "--cov=.", plugins=plugins)
    assert "UserWarning: planted" in ends.pop("test_it.TestCase.test_warns")
    assert ends.pop("test_it.test_skipped").startswith("skipped")
    assert ends == {"test_it.test_async[fuzz]": "passed", "test_it.test_plain": "passed"}
    assert len(re.findall(r"inputs in", Path("said").read_text())) == 2


def test_a_projects_own_fuzz_option_stays_its_own():
    option = "def pytest_addoption(parser): parser.addoption('--fuzz', action='store_true')"
    test = """
        @fairwing.fuzz_test(runs=9, include="test_it")
        def test_it(request, data): assert request.config.getoption("--fuzz") is {}
        """
    project({"deep/er/conftest.py": option, "deep/er/test_it.py": test.format(False)})
    assert list(outcomes().values()) == ["passed"]
    project({"deep/er/test_it.py": test.format("(True)")})
    assert outcomes("deep/er", "--fuzz", "--fairwing=80s") == {
        "deep.er.test_it.test_it[fuzz]": "passed"
    }


def test_a_mistake_in_a_fuzz_test_is_named():
    project(
        {
            "test_a.py": "@fairwing.fuzz_test\ndef test_it(data: bytes, databse): pass",
            "test_b.py": "@fairwing.fuzz_test(alow=KeyError)\ndef test_it(data): pass",
        }
    )
    fixture, option = outcomes(FUZZ, "--continue-on-collection-errors").values()
    assert "There is no fixture databse" in fixture
    assert "no option alow" in option


def test_an_extension_that_needs_asan_is_loaded_and_its_bug_found():
    Path("ext.c").write_text(
        "#include <stdlib.h>\nint peek(int at) { char *p = calloc(4, 1); int byte = ((volatile char *)p)[at]; free(p); return byte; }"
    )
    run("fairwing-cc", "-g", "-shared", "-fPIC", ASAN, "ext.c", "-o", "my ext.so")
    project(
        {
            "test_it.py": """
                import ctypes
                peek = ctypes.CDLL(os.path.abspath("my ext.so")).peek
                @fairwing.fuzz_test(seeds=[b"four"], include="test_it", stop_on_finding=True)
                def test_it(data): peek(min(len(data), 4))
                """
        }
    )
    (end,) = outcomes(FUZZ).values()
    assert "heap-buffer-overflow" in end


def test_a_test_that_skips_every_input_has_not_passed():
    project(
        {
            "test_it.py": """
                from _pytest.outcomes import skip
                @fairwing.fuzz_test(runs=9, include="test_it")
                def test_all(data):
                    skip("no database")
                @fairwing.fuzz_test(runs=9, include="test_it")
                def test_some(data):
                    if data != b"seed": skip()
                """,
            "fuzz_inputs/test_it/test_all/crash-1": "",
            "fuzz_inputs/test_it/test_some/seed": "seed",
        }
    )
    every, some = outcomes(FUZZ).values()
    assert (every.startswith("skipped"), "nothing was tested" in every, some) == (
        True,
        True,
        "passed",
    )
    (crash,) = outcomes("-k", "crash").values()
    assert crash.startswith("skipped")


def test_a_saved_failure_of_a_thread_fails_plain_pytest():
    project(
        {
            "test_it.py": """
                import threading
                @fairwing.fuzz_test
                def test_it(data, pytestconfig):
                    assert pytestconfig.getoption("fuzz") is pytestconfig.getoption("--fuzz") is None
                    threading.Thread(target=lambda: 1 / (len(data) - 3)).start()
                """,
            "fuzz_inputs/test_it/test_it/exception-1": "bug",
        }
    )
    empty, saved = outcomes().values()
    assert (empty, "ZeroDivisionError" in saved) == ("passed", True)


def test_an_async_test_is_awaited():
    project(
        {
            "test_it.py": """
                import asyncio, functools
                @fairwing.fuzz_test
                async def test_plain(data):
                    assert await asyncio.sleep(0, data) != b"bug"
                @functools.wraps(test_plain)
                def test_decorated(data):
                    return test_plain(data)
                """,
            "fuzz_inputs/test_it/test_plain/exception-1": "bug",
        }
    )
    assert [each[:7] for each in outcomes().values()] == ["passed", "failure"] * 2


def test_a_pytest_that_is_too_old_runs_other_tests_and_is_told_the_fix():
    project(
        {
            "aged.py": "pytest.__version__ = '6.2.5'\ndel pytest.StashKey, pytest.Parser",
            "test_it.py": "def test_plain(): pass",
        }
    )
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": "."}
    result = run("pytest", "-p", "aged", "-p", "fairwing.pytest_plugin", env=env)
    assert "1 passed" in result.stdout and "pip install 'pytest>=7'" in result.stderr


def test_a_saved_input_that_needs_the_hash_seed_of_its_campaign_fails_plain_pytest():
    wanted = run("python", "-c", "print(hash('a'))", env={"PYTHONHASHSEED": "0"}).stdout.strip()
    project(
        {
            "test_it.py": f"""
                @fairwing.fuzz_test(include="test_it")
                def test_it(data): assert not data or hash("a") != {wanted}
                """,
            "conftest.py": "del os.environ['PYTHONHASHSEED']",  # as if Python had drawn it
            "fuzz_inputs/test_it/test_it/exception-1": "bug",
        }
    )
    assert [each[:7] for each in outcomes(PYTHONHASHSEED="1").values()] == ["passed", "failure"]


def test_a_pytest_whose_parser_has_other_private_names_still_runs_and_fuzzes():
    project(
        {
            "later.py": """
                import sys
                def hidden(parser):
                    if "fairwing" in sys._getframe(1).f_globals["__name__"]: raise AttributeError
                    return vars(parser)["groups"]
                def pytest_addoption(parser):
                    vars(parser)["groups"] = parser._groups
                    type(parser)._groups = property(hidden)
                """,
            "test_it.py": "def test_plain(): pass",
        }
    )
    for arguments in ([], [FUZZ]):
        assert outcomes(*arguments, plugins=["later"], PYTHONPATH=".") == {"test_it.test_plain": "passed"}  # fmt: skip
    assert "no test was fuzzed" in Path("said").read_text()
