"""Each puzzle falls to data coverage, and stands against edges and counts alone."""

import pytest
from support import ASAN, COMPILERS, PUZZLES, findings, fuzz

NAMES = sorted(path.stem for path in PUZZLES.glob("*.c"))
# At least three times what each needs.
RUNS = dict.fromkeys(NAMES, 1_000_000) | {"automaton": 12_000_000, "long_memcmp": 6_000_000}
CONTROL_RUNS = max(RUNS.values())
ASAN_FACTOR = 6  # its search takes another course, which for long_memcmp is a longer one


def source_of(name):
    return (PUZZLES / f"{name}.c").read_text()


def solve(target, runs):
    fuzz(target, "--stop-on-finding", runs=runs, expect=1)
    assert [finding["summary"] for finding in findings()] == ["SIGABRT (aborted)"]


@pytest.mark.parametrize("flags", [("-O2",), (ASAN,)], ids=["plain", "asan"])
@pytest.mark.parametrize("name", NAMES)
def test_a_puzzle_is_solved_from_no_seeds(build, name, flags):
    solve(build(source_of(name), *flags), RUNS[name] * (ASAN_FACTOR if ASAN in flags else 1))


@pytest.mark.parametrize("name", NAMES)
def test_a_puzzle_stands_without_data_coverage(build, name):
    fuzz(build(source_of(name), "-O2"), "--guide", "edges,counts", runs=CONTROL_RUNS, expect=0)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["automaton", "switch_case"])
def test_every_clang_solves_puzzles(build, name, compiler):
    solve(build(source_of(name), "-O2", compiler=compiler), RUNS[name])


def test_static_data_alone_solves_the_automaton_and_immediates_alone_do_not(build):
    target, runs = build(source_of("automaton"), "-O2"), RUNS["automaton"]
    fuzz(target, "--guide", "immediate", runs=runs, expect=0)
    fuzz(target, "--guide", "static", "--stop-on-finding", runs=runs, expect=1)


def test_immediates_alone_solve_a_constant_and_static_data_alone_does_not(build):
    target, runs = build(source_of("wide_constant"), "-O2"), RUNS["wide_constant"]
    fuzz(target, "--guide", "static,edges", runs=CONTROL_RUNS, expect=0)
    fuzz(target, "--guide", "immediate", "--stop-on-finding", runs=runs, expect=1)
