"""What the pytest plugin refuses to run in a worker, and what it makes of skips and coroutines."""

import re
import textwrap
from pathlib import Path
from xml.etree import ElementTree

from support import run

FUZZ = "--fuzz=0.2s"
# It leaves a file behind if it runs at all.
TEST = """
@fairwing.fuzz_test
def test_it({}data: bytes):
    open("ran", "w").close()
"""
FUNCTION, METHOD = TEST.format(""), textwrap.indent(TEST.format("self, "), "    ")
AUTOUSE = "@pytest.fixture(autouse=True, scope='{}')\ndef redirect(): pass\n"
FIXTURE = "@pytest.fixture\ndef redirect(): pass\n"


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


def outcomes(*arguments, **environment):
    """Each test's outcome, with its message."""
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-p", "fairwing.pytest_plugin", "--strict-markers", "--junit-xml=report.xml"]
    run("pytest", *options, *arguments, expect=None, env=environment)
    return {
        f"{case.get('classname')}.{case.get('name')}": "".join(
            f"{end.tag}: {end.text}" for end in case
        )
        or "passed"
        for case in ElementTree.parse("report.xml").iter("testcase")
    }


def named(outcome):
    assert outcome.startswith("failure: "), outcome
    return re.findall(r"^  the \w+ (\w+), defined (?:at|in) ([^:\n]+)", outcome, re.MULTILINE)


def test_each_kind_of_set_up_in_a_test_file_is_refused_by_name():
    in_class = "class TestIt{}:\n    def {}(self): pass\n" + METHOD
    cases = [("redirect", AUTOUSE.format(scope) + FUNCTION) for scope in ("function", "session")]
    cases += [
        ("redirect", FIXTURE + "@pytest.mark.usefixtures('redirect')" + FUNCTION),
        ("redirect", FIXTURE + "pytestmark = pytest.mark.usefixtures('redirect')" + FUNCTION),
        ("redirect", "class TestIt:\n    @pytest.fixture(autouse=True)\n    def redirect(self): pass\n" + METHOD),
    ]  # fmt: skip
    for name in ("setup_module", "setUpModule", "setup_function", "teardown_function"):
        cases.append((name, f"def {name}(): pass\n" + FUNCTION))
    for name in ("setup_method", "setup_class", "teardown_method"):
        cases.append((name, in_class.format("", name)))
    cases.append(("setUp", in_class.format("(unittest.TestCase)", "setUp")))
    cases.append(("TestIt", f"class Base:{METHOD}class TestIt(Base): folder = 'spare'"))
    project({f"test_{at:02}.py": text for at, (_, text) in enumerate(cases)})
    expected = [[(name, f"test_{at:02}.py")] for at, (name, _) in enumerate(cases)]
    assert list(map(named, outcomes(FUZZ).values())) == expected
    assert not Path("ran").exists()
    assert not Path(".fairwing").exists()


def test_set_up_elsewhere_in_the_project_is_refused_by_name():
    project(
        {
            "pytest.ini": "[pytest]\nusefixtures = redirect\npythonpath = . site-packages",
            "conftest.py": FIXTURE
            + textwrap.dedent("""
                from library import borrowed
                pytest_plugins = ["ours"]
                @pytest.fixture
                def late(): pass
                def pytest_collection_modifyitems(items): items[0].fixturenames.append("late")
                class Plugin:
                    def pytest_runtest_setup(self): os.getpid()
                def pytest_configure(config): config.pluginmanager.register(Plugin())
                @pytest.hookimpl(wrapper=True, specname="pytest_runtest_call")
                def pytest_around(): os.getpid(); return (yield)
                """),
            "ours.py": "def pytest_sessionstart(): os.getpid()",
            "site-packages/library.py": "@pytest.fixture(autouse=True)\ndef borrowed(): pass",
            "package/__init__.py": "def setup_module(): pass",
            "package/test_it.py": "@pytest.mark.usefixtures('capsys')" + FUNCTION,
        }
    )
    (outcome,) = outcomes(FUZZ).values()
    places = dict(named(outcome))
    assert places.pop("capsys").endswith("_pytest/capture.py")
    assert places == {
        "redirect": "conftest.py",
        "late": "conftest.py",
        "borrowed": "site-packages/library.py",
        "setup_module": "package/__init__.py",
        "pytest_configure": "conftest.py",
        "pytest_sessionstart": "ours.py",
        "pytest_runtest_setup": "conftest.py",
        "pytest_runtest_call": "conftest.py",
    }
    assert not Path("ran").exists()


def test_what_sets_nothing_up_for_the_test_is_not_refused():
    project(
        {
            "pytest.ini": "[pytest]\npythonpath = site-packages\naddopts = -p theirs",
            "site-packages/theirs.py": """
                @pytest.fixture(autouse=True)
                def theirs(monkeypatch): pass
                def pytest_runtest_setup(): os.getpid()
                """,
            "conftest.py": FIXTURE
            + textwrap.dedent("""
                def pytest_configure(config): config.addinivalue_line("markers", "slow: it is")
                def pytest_collection_modifyitems(items): items.reverse()
                def pytest_runtest_logreport(report): os.getpid()
                """),
            "other/conftest.py": AUTOUSE.format("session") + "def pytest_configure(): os.getpid()",
            "other/test_other.py": "",
            "test_it.py": "def setup_function(): pass\nclass TestIt:" + METHOD,
        }
    )
    assert outcomes(FUZZ) == {"test_it.TestIt.test_it[fuzz]": "passed"}
    assert Path("ran").exists()


def test_a_saved_crash_is_refused_too_until_the_mark_that_is_advised_is_added():
    source = AUTOUSE.format("function") + "{}" + FUNCTION.replace('"ran"', 'data or "empty"')
    project({"test_it.py": source.format(""), "fuzz_inputs/test_it/test_it/crash-1": "ran"})
    empty, crash = outcomes().values()
    assert (empty, named(crash)) == ("passed", [("redirect", "test_it.py")])
    assert not Path("ran").exists()
    project({"test_it.py": source.format(crash.splitlines()[-1].strip())})
    assert set(outcomes().values()) == {"passed"}
    assert Path("ran").exists()


def test_a_worker_imports_conftests_in_the_order_that_pytest_does():
    project(
        {
            "store.py": "steps = []",
            "ours.py": "import store; store.steps.append('plugin')",
            "conftest.py": "import store; store.steps.append('outer'); pytest_plugins = ['ours']",
            "tests/conftest.py": "import store; store.steps.append('inner')",
            "tests/package/__init__.py": "import store; store.steps.append('package')",
            "tests/package/conftest.py": "from . import store; store.steps.append('innermost')",
            "tests/package/test_it.py": """
                import store
                @fairwing.fuzz_test
                def test_it(data):
                    assert store.steps == ["outer", "plugin", "inner", "package", "innermost"]
                """,
            "tests/package/fuzz_inputs/test_it/test_it/crash-1": "",
        }
    )
    assert list(outcomes(FUZZ).values()) == ["passed"]
    assert list(outcomes("--import-mode=importlib", PYTHONPATH=".").values()) == ["passed"] * 2


def test_a_test_that_skips_every_input_has_not_passed():
    project(
        {
            "test_it.py": """
                from _pytest.outcomes import skip
                @fairwing.fuzz_test
                def test_all(data):
                    skip("no database")
                @fairwing.fuzz_test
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
    assert re.fullmatch("skipped: .*no database", crash)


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
