"""Each puzzle falls to data coverage, and stands against edges alone."""

import json

import pytest
from support import PUZZLES, ROOT, fairwing, findings, fuzz, write

RUNS = 2_000_000  # for each puzzle, and for its control
NAMES = sorted(path.stem for path in PUZZLES.glob("*.py"))


@pytest.mark.parametrize("name", NAMES)
def test_a_puzzle_is_solved_from_no_seeds(name):
    fuzz(f"{PUZZLES}/{name}.py:target", "--stop-on-finding", runs=RUNS, expect=1)
    assert [each["kind"] for each in findings()] == ["exception"]


@pytest.mark.parametrize("name", NAMES)
def test_a_puzzle_stands_against_edges_alone(name):
    fuzz(f"{PUZZLES}/{name}.py:target", "--guide", "edges,counts", runs=RUNS)


def test_the_example_fails_where_it_says():
    fuzz(
        f"{ROOT}/examples/python/units.py:parse",
        "--allow",
        "ValueError",
        "--stop-on-finding",
        runs=5_000_000,
        expect=1,
    )
    assert findings()[0]["summary"].startswith("ZeroDivisionError")


def test_features_name_cells_and_constants_whatever_the_hash_seed():
    write(
        t_py="""
        import enum
        class Colour(enum.Enum):
            RED, BLUE = 1, 2
        WORDS, ROW, CACHE = {"one", "two", "six", "ten"}, [5, 6, 7], {"two": 0}
        class Lexer:
            NAMES = {colour: {word: 1 for word in WORDS} for colour in Colour}
        def target(data):
            word = data.decode()
            CACHE[len(CACHE)] = 1
            return word in WORDS, ROW[-len(data)], Lexer.NAMES[Colour.BLUE].get(word), CACHE[word], word == "twin"
        """,
        input="two",
    )
    one, other = (
        json.loads(
            fairwing(
                "features",
                "t.py:target",
                "input",
                "--json",
                "--include",
                "t",
                "--env",
                f"PYTHONHASHSEED={seed}",
            ).stdout
        )
        for seed in (1, 2)
    )
    assert one == other
    cells = {(each["symbol"], each["offset"]) for each in one["data"] if each.get("offset")}
    assert cells == {("t.WORDS", 4), ("t.ROW", 1), ("t.Lexer.NAMES", 2), ("t.Lexer.NAMES[BLUE]", 4)}
    assert [each["bits"] // 8 for each in one["data"] if each["kind"] == "region"] == [2]
