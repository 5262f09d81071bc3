"""Each ability of the search has a puzzle that falls to it, and stands with it switched off."""

import functools
from pathlib import Path
from typing import NamedTuple

import pytest
from support import PUZZLES, features, findings, fuzz, harness, line_of, seeds, write


class Puzzle(NamedTuple):
    file: str
    ability: str
    seed: bytes = b""
    runs: int = 500_000  # several times what it needs
    more_seeds: tuple[bytes, ...] = ()


def nested(record):
    for level in reversed(range(5)):
        length = len(record).to_bytes(*((2, "little") if level % 2 else (4, "big")))
        record = b"\xf0" + length + record + b"\xfe"
    return record


def checksummed(body):
    def hashed(data, factor):
        return functools.reduce(
            lambda at, byte: ((at ^ at >> 15) * factor + byte) % 2**32, data, 17
        )

    framed = hashed(body, 0x5BD1E995).to_bytes(4, "little") + body
    return framed + b"%08x" % hashed(framed, 0x01000193)


BODY = bytes(range(0xF4, 0xFC))
CASES = [
    Puzzle("floats.c", "floats", b"twelve bytes1.5"),
    Puzzle("floats.py", "floats", b"8 bytes 1.5", 200_000),
    Puzzle("wide.c", "wide"),
    Puzzle("indirect_comparison.c", "indirect"),
    Puzzle("scan_format.c", "formats"),
    Puzzle("replaced_literals.py", "replace", runs=200_000),
    Puzzle("offset_number.py", "differences", b"ten  bytes", 40_000),
    Puzzle("equal_values.py", "values", runs=6000),
    Puzzle("product.c", "arithmetic", b"four", 2_000_000),
    Puzzle("callees.c", "callee", b"four", 2_000_000),
    Puzzle("chain.c", "solve", runs=1_000_000),
    Puzzle("wide_fields.c", "solve"),
    Puzzle("scaled_ranges.c", "solve"),
    Puzzle("masked_letters.py", "solve", runs=100_000),
    Puzzle("nested_lengths.c", "lengths", nested(b"name"), 2_000_000),
    Puzzle("nested_checksums.c", "checksums", checksummed(b"ping and a long body"), 1_000_000),
    Puzzle("long_name.c", "repetition", b"ab=ab+ab*ab;", 1_000_000),
    Puzzle("long_name.c", "growth", b"ab=ab+ab*ab;", 1_000_000),
    Puzzle("distinct_keys.c", "repetition", b"ID=1&", 1_000_000),
    Puzzle("deep_nesting.py", "repetition", b"neg(7)", 300_000),
    Puzzle("wrapped_size.c", "wrap", b"\1\1\0\0\0\1" + bytes(64), 1_000_000),
    Puzzle("scattered_bytes.c", "influence", bytes(range(250)) * 120, 600_000),
    Puzzle("hashed_words.c", "literals", runs=2_000_000),
    Puzzle(
        "late_use.c",
        "breadth",
        b"\1\2\3\4\0",
        2_000_000,
        (b"\xf0\xf1\xf2\xf3" + BODY, b"\1\2\3\4\0\xe0\xe1\xe2\xe3" + BODY),
    ),
]
each_puzzle = pytest.mark.parametrize(
    "puzzle", CASES, ids=lambda each: f"{each.file} {each.ability}"
)


def attempt(build, puzzle, expect, without=""):
    path, env = PUZZLES / "abilities" / puzzle.file, {"FAIRWING_WITHOUT": without}
    is_python = path.suffix == ".py"
    target = f"{path}:target" if is_python else build(path.read_text(), "-O2", without=without)
    options = ["--seeds", seeds(puzzle.seed, *puzzle.more_seeds), "--stop-on-finding"]
    fuzz(target, *options, runs=puzzle.runs, expect=expect, env=env)


@each_puzzle
def test_a_puzzle_is_solved(build, puzzle):
    attempt(build, puzzle, expect=1)
    assert [each["summary"] for each in findings()] in (
        ["SIGABRT (aborted)"],
        ["LookupError: solved"],
    )


@each_puzzle
def test_a_puzzle_stands_without_its_ability(build, puzzle):
    attempt(build, puzzle, expect=0, without=puzzle.ability)


QUANTITIES = {
    "divisor": "sink = 1000 / (int)(size + 1);",
    "index": "static volatile char table[999]; table[size] = 1;",
    "copy": "static char to[999]; memcpy(to, data, size); sink = to[sink];",
    "allocation": "static void *volatile block; free(block = malloc(size));",
    "depth": "void down(size_t); down(size);",
}


@pytest.mark.parametrize("ability", QUANTITIES)
def test_a_quantity_gives_feedback_only_with_its_ability(build, ability):
    down = "NOINLINE void down(size_t n) { if (n) down(n - 1); sink = 1; }"
    source = harness(QUANTITIES[ability], down)
    on, off = (features(build(source, without=at), bytes(300)) for at in ("", ability))
    assert len(on["data"] + on["extremes"]) > len(off["data"] + off["extremes"])


def test_a_misspelt_ability_is_refused(build):
    env = {"FAIRWING_WITHOUT": "lenghts"}
    assert "has lenghts" in fuzz(build(harness("")), expect=2, env=env).stderr


@pytest.mark.parametrize(("ability", "size"), [("lengths", 327), ("checksums", 600)])
def test_shrinking_keeps_lengths_and_checksums_true(build, ability, size):
    puzzle = next(each for each in CASES if each.ability == ability)
    source = (PUZZLES / "abilities" / puzzle.file).read_text()
    target = build(source.replace("command == 0x7e11ca5e", "size / 600 % 16"))
    fuzz(target, "--seeds", seeds(puzzle.seed), "--stop-on-finding", runs=puzzle.runs, expect=1)
    (finding,) = findings()
    assert Path(finding["input"]).stat().st_size == size < Path(finding["original"]).stat().st_size


def test_a_checksum_that_cannot_be_mended_is_named(build):
    source = harness(
        """
        uint32_t stored, sum = 17;
        if (size < 24) return 0;
        memcpy(&stored, data, 4);
        for (size_t at = 4; at < size; at++) sum = sum * 0x01000193 + data[at];
        if (sum != stored * 3) return 0; // the check
        sink = data[4] == 'x';
        """
    )
    body = b"a body of some length, and more"
    total = functools.reduce(lambda at, byte: at * 0x01000193 + byte, body, 17)
    seed = (total * pow(3, -1, 2**32) % 2**32).to_bytes(4, "little") + body
    result = fuzz(build(source), "--seeds", seeds(seed), runs=200_000)
    assert f"harness.c:{line_of(source, 'the check')} in " in result.stdout.partition("advice")[2]


KEYWORDS = {
    "wcsncmp": '!wcsncmp(wide.c_str(), L"[Printer Settings]", 18)',
    "wcscmp": '!wcscmp(wide.c_str(), L"hidden\\xe9 key")',
    "part": "!line.compare(0, word.size(), word)",
    "part at an offset": "size > 3 && !line.compare(3, 11, word.c_str())",
}


@pytest.mark.parametrize("kind", KEYWORDS)
def test_a_keyword_is_found_through_wide_and_standard_strings(build, kind):
    source = f"""
    #include <cstdlib>
    #include <cwchar>
    #include <string>
    static volatile char shift = 1;
    extern "C" int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {{
      std::string line(data, data + size), word = "mfehfs.tivu";
      std::wstring wide(data, data + size);
      for (char &letter : word) letter -= shift;
      if ({KEYWORDS[kind]}) abort();
      return 0;
    }}"""
    write(h_cc=source)
    fuzz("h.cc", "--sanitize=none", "--stop-on-finding", runs=300_000, expect=1)
    assert [each["summary"] for each in findings()] == ["SIGABRT (aborted)"]
