"""Runs Fairwing's commands as a user would: real compilers, real processes."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from forked import run_forked

from fairwing.analysis.routes import nodes_at
from fairwing.binary.graph import Graph
from fairwing.confinement.layers import in_force

ROOT = Path(__file__).parent.parent
PUZZLES = ROOT / "tests" / "puzzles"
BIN = Path(sys.executable).parent
# Oldest, default, newest.
COMPILERS = os.environ.get("FAIRWING_TEST_COMPILERS", "clang-14 clang-19 clang-22").split()
DEFAULT_COMPILER = COMPILERS[len(COMPILERS) // 2]
KEEP_WRITES = "--writable=."  # for a target that tells the test something through a file
ASAN = "-fsanitize=address"
_MOST_SECONDS = 90  # it only keeps a broken test from hanging

# A default Docker container refuses them. The tests of the other layers run there all the same.
HAS_NAMESPACES = in_force().namespaces
needs_namespaces = pytest.mark.skipif(not HAS_NAMESPACES, reason="the kernel refuses namespaces")

PRELUDE = """\
#define _GNU_SOURCE
#include <assert.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))
#define STARTS(text) (size >= sizeof(text) - 1 && !memcmp(data, text, sizeof(text) - 1))
static volatile int sink;
"""


def harness(body, before=""):
    entry = "int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)"
    return f"{PRELUDE}{before}\n{entry} {{\n{body}\nreturn 0;\n}}\n"


def line_of(source, text):
    (number,) = [n for n, line in enumerate(source.splitlines(), 1) if text in line]
    return number


def write(**files):
    """The last underscore of a name is its dot."""
    for name, text in files.items():
        Path(".".join(name.rsplit("_", 1))).write_text(textwrap.dedent(text))


def run(program, *arguments, expect=0, env=None, **options):
    result = subprocess.run(
        [BIN / program, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | (env or {}),
        timeout=_MOST_SECONDS,
        **options,
    )
    return _checked(result, expect)


def _checked(result, expect):
    assert "internal error" not in result.stderr, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    assert expect is None or result.returncode == expect, result.stdout + result.stderr
    return result


def fairwing(*arguments, expect=0, env=None, kill_at=None, **options):
    """A new interpreter is started only if the way in which it starts matters."""
    if options or any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env or ()):
        return run("fairwing", *arguments, expect=expect, env=env, **options)
    words = list(map(str, arguments))
    return _checked(run_forked(words, os.environ | (env or {}), _MOST_SECONDS, kill_at), expect)


def fuzz(target, *arguments, runs=20_000, seed=1, **options):
    """Into the folder `out`, repeatably."""
    arguments = ("--out", "out", "--runs", runs, "--seed", seed, *arguments)
    return fairwing("fuzz", target, *arguments, **options)


def fuzz_program(*words, options=(), runs=20_000, **more):
    return fairwing(
        "fuzz", "--out", "out", "--runs", runs, "--seed", 1, *options, "--", *words, **more
    )


@contextlib.contextmanager
def start_fuzzing(target, *arguments):
    command = [BIN / "fairwing", "fuzz", target, "--out", "out", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as campaign:  # fmt: skip
        try:
            yield campaign
        except BaseException:
            campaign.kill()  # or a test that fails would wait for it for ever
            raise


def status(out="out"):
    return json.loads(fairwing("status", out, "--json").stdout)


def findings(out="out"):
    return json.loads(fairwing("findings", out, "--json").stdout)["findings"]


def corpus(out="out"):
    files = {}
    for path in Path(out, "corpus").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a campaign may be running
            files[path.name] = path.read_bytes()
    return files


def features(target, data):
    Path("one-input").write_bytes(data)
    return json.loads(fairwing("features", target, "one-input", "--json").stdout)


def seeds(*inputs, folder="seeds"):
    Path(folder).mkdir(exist_ok=True)
    for number, data in enumerate(inputs):
        Path(folder, f"seed-{number}").write_bytes(data)
    return folder


def slots_at(program, place):
    graph = Graph(program.table_sets)
    return sorted({slot for node in nodes_at(graph, place) for slot in graph.counters(node)})


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit():
    """Everything but campaigns, in a repository that is made if need be."""
    git("init", "--initial-branch=main")
    git("add", "--", ".", ":!out", ":!.fairwing")
    git("commit", "--message=step")


def processes_of(target):
    pids = []
    for link in Path("/proc").glob("[0-9]*/exe"):
        try:
            if link.readlink() == Path(target).resolve():
                pids.append(int(link.parent.name))
        except OSError:
            continue
    return sorted(pids)


def wait_until(condition):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
