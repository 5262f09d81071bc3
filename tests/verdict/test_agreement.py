"""Each shortcut gives the verdict that the thorough way gives, on small programs made at random."""

import contextlib
import json
import tempfile
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import commit, fairwing, findings, fuzz, harness, write

# Each is sound with a mask of 3, and fails for a larger one.
BUGS = [
    "static const int table[4] = {{1, 2, 4, 8}}; return table[last & {mask}];",
    "char *block = calloc(4, 1); int value = block[last & {mask}]; free(block); return value;",
    "assert((last & {mask}) < 4); return 0;",
    "must((last & {mask}) < 4); return 0;",
    "return 1 << 9 * (last & {mask});",
]
GATES = [
    '!memcmp(data, "{0}-key", 5)',
    "*data == '{0}' && data[1] + data[2] == 300",
    "*data == '{0}' && size == 9",
]
CALLS = [
    "sink = {}(data, size);",
    "{}(data, size);",
    "{{ int (*volatile call)(const uint8_t *, size_t) = {}; call(data, size); }}",
]
PARTS = st.tuples(*map(st.sampled_from, (BUGS, GATES, CALLS)), st.booleans())


def write_program(parts, broken):
    """A function for each part, in the harness's file or in another."""
    near, far, calls = ["static inline void must(int holds) { if (!holds) abort(); }"], [], []
    far += near
    for name, (bug, gate, call, is_far) in zip("ab", parts, strict=True):
        head = f"int read_{name}(const uint8_t *data, size_t size)"
        check = f"if (size < 6 || !({gate.format(name)})) return 0;\nint last = data[size - 1];"
        text = f"{head} {{\n{check}\n{bug.format(mask=7 if name in broken else 3)}\n}}"
        near.append(f"{head};" if is_far else f"static {text}")
        far += [text] if is_far else []
        calls.append(call.format(f"read_{name}"))
    write(h_c=harness("\n".join(calls), "\n".join(near)))
    write(far_c=harness("", "\n".join(far)).rpartition("int LLVM")[0])


def verdict(*options, runs=500_000):
    """The functions in which a finding counts."""
    code = fuzz("h.c", "far.c", *options, runs=runs, expect=None).returncode
    live = [at for at in findings() if not (at["fixed"] or at["ignored"])]
    places = [place for at in live for place in (at["location"], *at["callers"])]
    assert code == bool(live)
    return {at["function"][-1] for at in places if at["function"].startswith("read_")}


@settings(max_examples=6, phases=[Phase.generate])  # shrinking would take minutes
@given(st.tuples(PARTS, PARTS))
def test_two_builds_one_build_a_change_and_a_baseline_agree(parts):
    with contextlib.chdir(tempfile.mkdtemp(dir=".")):
        write_program(parts, broken="a")
        commit()
        assert verdict("--stop-on-finding") == {"a"}
        Path("known.json").write_text(known := fairwing("findings", "out", "--json").stdout)
        assert verdict("--baseline=known.json", "--since=main", runs=5000) == set()
        write_program(parts, broken="ab")
        assert verdict("--baseline=known.json", "--since=main", "--stop-on-finding") == {"b"}
        rest = (
            "--stop-on-finding",
            *(f"--ignore={at['id']}" for at in json.loads(known)["findings"]),
        )
        for number, way in enumerate([[], ["--one-build"], ["--since=main"]]):
            Path("out").rename(f"earlier-{number}")
            assert verdict(*way, *rest) == {"b"}
        write_program(parts, broken="")
        assert verdict(runs=5000) == set()
