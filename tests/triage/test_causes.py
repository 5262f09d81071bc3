"""Explanations and shared causes, through real compilers and processes."""

import json
from pathlib import Path

import pytest
from support import ASAN, fairwing, findings, fuzz, harness, line_of, run, seeds, write

from fairwing.options import TargetOptions
from fairwing.targets.recognise import recognise
from fairwing.triage.causes.explaining import explain
from fairwing.triage.causes.lab import finished
from fairwing.triage.replayer import Replayer


def explanations(path, inputs):
    """By input: its conditions, and the input that passes."""
    found = {}
    with (
        recognise([Path(path)], TargetOptions()).built(print) as target,
        Replayer(target) as replayer,
    ):
        for data in inputs:
            signature = replayer.replay([data]).diagnosis.signature
            explained = finished(explain(replayer, data, signature))
            found[data] = explained and (
                [
                    each.text.removeprefix("fails when ")
                    for each in explained.explanation.conditions
                ],
                explained.passing,
            )
    return found


SHAPES = harness(
    """
    if (size < 6) return 0;
    if (STARTS("wide")) {
      unsigned length = data[4] << 8 | data[5];
      if (length > 5000) return 0;
      memset(block = malloc(300), 0, length);
    }
    if (STARTS("zero")) {
      int rate = data[4];
      sink = 1000 / rate;
    }
    if (STARTS("area")) {
      unsigned width = data[4], height = data[5];
      if (width < 2) return 0;
      if (height < 2) return 0;
      memset(block = malloc(100), 0, width * height);
    }
    if (STARTS("sign")) {
      int at = (signed char)data[4];
      if (at >= 10) return 0;
      (block = malloc(10))[at] = 1;
    }
    if (STARTS("flag")) {
      block = malloc(4);
      if (data[4] & 8) free(block);
      sink = *block;
    }
    if (STARTS("text")) {
      char digits[4] = {data[4], data[5]};
      int count = atoi(digits);
      if (count > 31)
        abort();
    }
    if (STARTS("over")) sink = data[9];
    if (STARTS("word"))
      abort();
    free(block), block = 0;
    """,
    "char *volatile block;",
)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_condition_has_the_value_that_decides_and_its_exact_limit(build, level):
    def at(text):
        return f"harness.c:{line_of(SHAPES, text)}"

    length = f"`length`, read from the big-endian number at bytes 4-5 at {at('5000')},"
    count = f"`count`, read from the decimal number at bytes 4-5 at {at('> 31')},"
    word = at('"word"')
    wanted = {
        b"wide\2\0": ([f"{length} is above 300, up to 5000"], b"wide\1\x2c"),
        b"zero\0\0": ([f"`rate`, read from byte 4 at {at('/ rate')}, is 0"], b"zero\1\0"),
        b"text40": ([f"{count} is above 31, up to 99"], b"text31"),
        b"over..": (["the input's length is below 10, down to 6"], b"over......"),
        b"flag\x08\0": (
            [
                f"byte 4, used in `if (data[4] & 8) free(block)` at {at('& 8')}, is above 7, up to 15"
            ],
            b"flag\7\0",
        ),
    }
    found = explanations(
        build(SHAPES, ASAN, level), [*wanted, b"sign\xf8\0", b"area\x20\x10", b"word.."]
    )
    assert found.pop(b"area\x20\x10")[0] == [
        f"`width`, read from byte 4 at {at('width < 2')}, is above 6",
        f"`height`, read from byte 5 at {at('height < 2')}, is above 3",
    ]
    (below,), passing = found.pop(b"sign\xf8\0")  # how far down it goes is up to the heap
    assert below.startswith(f"`at`, read from byte 4 at {at('>= 10')}, is below 0")
    assert passing == b"sign\0\0"
    assert found.pop(b"word..")[0][-1].endswith(f"at {word}, are 'word'")
    assert found == wanted


PALETTE = harness(
    """
    struct palette p;
    if (size < 4 || read_palette(&p, data)) return 0;
    if (data[0] == 'r') brightest(&p);
    if (data[0] == 'w') clear(&p);
    if (data[0] == 'n') name(&p);
    if (data[0] == 'l') p.colours = 0;
    free(p.colours);
    """,
    """
    struct palette { unsigned count, letters; volatile uint8_t *colours; };
    NOINLINE int read_palette(struct palette *p, const uint8_t *data) {
      p->count = data[1], p->letters = data[2];
      if (p->count < 2) return -1;
      if (p->letters < 1) return -1;
      p->colours = calloc(16, 1);
      return 0;
    }
    NOINLINE void brightest(struct palette *p) {
      for (unsigned i = 0; i < p->count; i++) if (p->colours[i] > 200) sink = i;
    }
    NOINLINE void clear(struct palette *p) { if (p->count != 7) p->colours[p->count - 1] = 0; }
    NOINLINE void name(struct palette *p) { if (p->letters != 7) sink = p->colours[p->letters - 1]; }
    """,
)
PALETTE_SEEDS = b"l\2\1.", b"n\2\x11.", b"r\x11\1.", b"w\x14\1."


def test_failures_of_one_missing_check_are_listed_together_and_the_most_serious_first(build):
    target = build(PALETTE, ASAN, "-O1", "-w")
    said = fuzz(target, "--seeds", seeds(*PALETTE_SEEDS), runs=5, expect=1).stdout
    listed = findings()
    assert [each["location"]["function"] for each in listed] == ["clear", "brightest", "name", "read_palette"]  # fmt: skip
    clear, brightest, name, leak = (each["cause"] for each in listed)
    assert clear["id"] == brightest["id"] and len({clear["id"], name["id"], leak["id"]}) == 3
    assert (1 in clear["bytes"], 2 in name["bytes"], 3 in name["bytes"]) == (True, True, False)
    condition, use = clear["conditions"]
    assert use["location"]["function"] == "clear"
    assert condition["location"]["line"] == line_of(PALETTE, "p->count < 2")
    assert said.index(listed[0]["id"]) < said.index("1 more probably has this cause") < said.index(listed[1]["id"])  # fmt: skip
    assert condition["text"] in said
    fairwing("replay", target, *(each["cause"]["passing"] for each in listed))

    (result, *_) = json.loads(fairwing("findings", "out", "--sarif").stdout)["runs"][0]["results"]
    assert result["relatedLocations"][0]["message"]["text"] == condition["text"]
    assert result["properties"]["cause"]["id"] == clear["id"]

    # A shared cause hides nothing.
    ignored = [f"--ignore={each['id']}" for each in listed if each is not listed[1]]
    fuzz(target, *ignored, runs=1, expect=1)


FIELDS = harness(
    """
    if (size < 2) return 0;
    if (data[0] == 'a') read_fields(data + 1, data[1]);
    if (data[0] == 'b') other_fields(data + 1);
    """,
    """
    NOINLINE void read_fields(const volatile uint8_t *p, int kind) {
      sink = p[2];
      if (kind == 7) sink = p[9];
      if (kind != 1) sink += p[20];
    }
    NOINLINE void other_fields(const volatile uint8_t *p) { sink = p[5]; }
    """,
)


def test_the_lines_at_which_one_call_overruns_one_block_share_a_cause(build):
    inputs = seeds(b"a\1", b"a\7...", b"a\2...", b"b..")
    fuzz(build(FIELDS, ASAN, "-O1"), "--seeds", inputs, runs=5, expect=1)
    causes = {}
    for each in findings():
        causes.setdefault(each["cause"]["id"], []).append(each["location"]["function"])
    assert sorted(causes.values()) == [["other_fields"], ["read_fields"] * 3]


def test_a_summary_has_ten_causes_in_full_and_names_every_finding():
    write(t_py="def f(data):\n" + "".join(f"  assert data != b'{n}'\n" for n in range(12)))
    said = fuzz(
        "t.py:f", "--seeds", seeds(*(b"%d" % n for n in range(12))), runs=13, expect=1
    ).stdout
    assert said.count("\n  replay ") == 10 and all(each["id"] in said for each in findings())
    assert fairwing("findings", "out").stdout.count("\n  replay ") == 12


def test_an_explanation_follows_the_code_and_goes_with_the_bug():
    source = "def f(data):\n  if data and data[0] > {}:\n    raise KeyError\n"
    texts = []
    for limit, status in ((100, 1), (50, 1), (300, 0)):
        write(t_py=source.format(limit))
        fuzz("t.py:f", "--seeds", seeds(b"\xf0"), runs=2, expect=status)
        cause = findings()[0]["cause"]
        texts.append(cause and cause["conditions"][0]["text"].rpartition(", ")[2])
    assert texts == ["is above 100", "is above 50", None]


def test_nothing_is_said_where_the_evidence_is_weak():
    write(
        t_py="""
        def always(data):
            raise KeyError
        calls = []
        def later(data):
            calls.append(data)
            assert len(calls) < 3
        """
    )
    assert explanations("t.py:always", [b"ab"]) == {b"ab": None}
    fuzz("t.py:later", runs=5, expect=1)
    assert [each["cause"] for each in findings()] == [None]


def test_a_failure_that_leaves_a_cache_behind_is_explained_all_the_same():
    write(
        t_py="""
        seen = set()
        def f(data):
            if data and data not in seen:
                seen.add(data)
                return "abc"[data[0]]
        """
    )
    assert explanations("t.py:f", [b"z"])[b"z"][0][0].endswith("is above 2")


def test_a_typed_target_is_explained_by_its_arguments():
    write(
        t_py="""
        def pick(name: str, count: int, ratio: float):
            if count >= 0 and name:
                assert count < 1000
        """
    )
    said = fuzz("t.py:pick", "--stop-on-finding", expect=1).stdout
    assert "fails when argument `count`, used at t.py:3, is above 999" in said
    assert findings()[0]["cause"]["change"] == "has count=999"


SEALED = """
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
size_t LLVMFuzzerMutate(uint8_t *, size_t, size_t);
static uint8_t seal(const uint8_t *body, size_t size) { return size * 77 + (size ? body[0] : 0); }
#ifdef MUTATOR
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  if (MUTATOR == 2) abort();
  size = LLVMFuzzerMutate(data + 2, size - 2, most - 2);
  data[0] = seal(data + 2, size), data[1] = size;
  return size + 2;
}
#endif
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2 || data[1] != size - 2 || data[0] != seal(data + 2, size - 2)) return 0;
  if (memchr(data + 2, '!', size - 2)) abort();
  return 0;
}
"""


@pytest.mark.parametrize(
    ("flag", "size"), [("-DMUTATOR=1", 3), ("-DNONE", 43), ("-DMUTATOR=2", 43)]
)
def test_a_sealed_input_is_shrunk_only_by_a_mutator_that_works(flag, size):
    body = b"x" * 20 + b"!" + b"y" * 20
    Path("big").write_bytes(bytes([(len(body) * 77 + body[0]) % 256, len(body)]) + body)
    write(h_c=SEALED)
    run("fairwing-cc", "-O1", flag, "h.c", "-o", "h")
    fairwing("shrink", "./h", "big", "-o", "small")
    assert Path("small").stat().st_size == size
