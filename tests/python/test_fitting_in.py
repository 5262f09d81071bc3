"""Atheris scripts, Hypothesis, the function `fairwing.fuzz`, and the pytest plugin."""

import dataclasses
import math
import os
import struct
import subprocess
import sys
from pathlib import Path

import atheris
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import findings, fuzz, harness, run, write

import fairwing

counts = st.integers(0, 12) | st.sampled_from([-1, 2**62, 2**63, 2**64 - 1, 2**64])
small = st.integers(0, 4)
bounds = (
    st.integers(-300, 300)
    | st.integers(-(2**80), 2**80)
    | st.sampled_from([2**64 - 1, 2**64, -(2**63)])
)
floats = st.floats(allow_nan=False)
CALLS = {
    "ConsumeBytes ConsumeUnicode ConsumeUnicodeNoSurrogates ConsumeString": [counts],
    "ConsumeInt ConsumeUInt": [st.integers(0, 12)],
    "ConsumeIntInRange": [bounds, bounds],
    "ConsumeBool ConsumeProbability ConsumeFloat ConsumeRegularFloat remaining_bytes buffer": [],
    "ConsumeFloatInRange": [floats, floats],
    "ConsumeIntList": [small, small],
    "ConsumeIntListInRange": [small, bounds, bounds],
    "ConsumeFloatList ConsumeRegularFloatList ConsumeProbabilityList": [small],
    "ConsumeFloatListInRange": [small, floats, floats],
    "PickValueInList": [st.lists(small, max_size=300) | st.just((1, 2))],
}
calls = st.one_of(
    st.tuples(st.just(name), *arguments)
    for names, arguments in CALLS.items()
    for name in names.split()
)


def exactly(value):
    if isinstance(value, list):
        return [exactly(each) for each in value]
    return (
        ("nan" if math.isnan(value) else struct.pack("d", value))
        if isinstance(value, float)
        else (type(value), value)
    )


@settings(max_examples=int(os.environ.get("FAIRWING_EXAMPLES", "600")))
@given(
    st.binary(max_size=60)
    | st.lists(st.sampled_from([0, 1, 2, 4, 16, 0xD8, 0xFF]), max_size=40).map(bytes),
    st.lists(calls, max_size=6),
)
def test_the_provider_consumes_bytes_as_atheris_does(data, calls):
    def results(provider):
        for name, *arguments in calls:
            try:
                yield exactly(getattr(provider, name)(*arguments))
            except Exception as error:
                yield type(error)
            yield provider.buffer()

    assert list(results(fairwing.FuzzedDataProvider(data))) == list(
        results(atheris.FuzzedDataProvider(data))
    )


def test_an_atheris_script_runs_unchanged():
    write(
        library_py="def parse(number, text):\n  if number == 31337 and text == 'open': raise ValueError",
        script_py="""
        import sys
        import atheris
        atheris.enabled_hooks.add("RegEx")
        with atheris.instrument_imports(include=["library"]):
            import library
        def TestOneInput(data):
            if len(data) > 8:
                provider = atheris.FuzzedDataProvider(data)
                library.parse(provider.ConsumeIntInRange(0, 65535), provider.ConsumeUnicode(4))
        def main():
            atheris.Setup(sys.argv, TestOneInput, enable_python_coverage=True)
            atheris.Fuzz()
        if __name__ == "__main__":
            main()
        """,
    )
    fuzz("script.py", "--stop-on-finding", runs=1_000_000, expect=1)
    real = subprocess.run(
        [sys.executable, "script.py", findings()[0]["input"]], capture_output=True, text=True
    )
    assert "Uncaught Python exception" in real.stdout


def test_a_hypothesis_test_is_a_target():
    write(
        t_py="""
        from hypothesis import given, settings, strategies as st
        @settings(database=None)
        @given(st.binary(min_size=4, max_size=4))
        def check(word):
            assert word != b"BUG!"
        """
    )
    fuzz(
        "t.py:check.hypothesis.fuzz_one_input",
        "--include",
        "t",
        "--stop-on-finding",
        runs=100_000,
        expect=1,
    )
    assert [(each["summary"], each["location"]["function"]) for each in findings()] == [
        ("AssertionError", "check")
    ]


def test_the_function_takes_a_callable_and_returns_frozen_results():
    write(
        script_py="""
        import fairwing
        def target(data):
            if data == b"known": raise KeyError
            if data == b"BUG!": raise ValueError("found")
        if __name__ == "__main__":
            result = fairwing.fuzz(target, runs=5000, seed=1, allow=KeyError, timeout=5.0, exclude=["json"])
            print(result.status.executions, [(f.summary, f.location.line, f.input.read_bytes()) for f in result.findings])
        """
    )
    assert run("python", "script.py").stdout == "5000 [('ValueError: found', 5, b'BUG!')]\n"


def test_the_function_takes_other_targets_and_raises_for_misuse(build):
    result = fairwing.fuzz(
        build(harness('if (STARTS("BUG!")) abort();')),
        stop_on_finding=True,
        runs=500_000,
        out="out",
    )
    assert [finding.id for finding in result.findings] == [findings()[0]["id"]]
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.status.edges = 0
    with pytest.raises(fairwing.SetupError, match="cannot be imported"):
        fairwing.fuzz(lambda data: None)
    with pytest.raises(fairwing.SetupError, match="not a length of time"):
        fairwing.fuzz(build(harness("")), time="soon")


def test_pytest_fuzzes_saves_and_then_replays():
    source = """
        import os, fairwing
        @fairwing.fuzz_test(runs=5000, seed=1, include="test_it")
        def test_buggy(data: bytes):
            assert data != b"BUG!"
            if data == b"die": os._exit(1)
        class TestClass:
            @fairwing.fuzz_test(runs=5000, seed=1, include="test_it")
            def test_sound(self, data: bytes):
                assert len(data) >= 0
        """
    write(test_it_py=source)

    def pytest_says(*arguments):
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return run(
            "pytest", "-q", "-p", "fairwing.pytest_plugin", *arguments, expect=None, env=env
        ).stdout

    assert "2 passed" in pytest_says()
    assert "1 failed, 1 passed" in pytest_says("--fuzz=80s")
    assert sorted(
        path.read_bytes() for path in Path("fuzz_inputs/test_it/test_buggy").iterdir()
    ) == [b"BUG!", b"die"]
    assert "2 failed, 2 passed" in pytest_says()
    write(test_it_py=source.replace('b"BUG!"', "None").replace('b"die"', "None"))
    assert "4 passed" in pytest_says()


@pytest.mark.parametrize(("line", "wanted"), [("", "< 10_000"), ("gc.set_threshold(77)", "== 77")])
def test_inputs_run_with_the_usual_collector_or_the_targets_own(line, wanted):
    write(t_py=f"import gc\n{line}\ndef f(data: bytes): assert gc.get_threshold()[0] {wanted}")
    write(input_txt="text")
    run("fairwing", "replay", "t.py:f", "input.txt")
