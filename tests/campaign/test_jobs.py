"""Several workers, one campaign."""

import os
import signal
import sqlite3
from pathlib import Path

import pytest
from support import (
    KEEP_WRITES,
    PRELUDE,
    corpus,
    fairwing,
    findings,
    fuzz,
    harness,
    processes_of,
    run,
    start_fuzzing,
    status,
    wait_until,
    write,
)

from fairwing.worker.pool import available_cores

COUNT = 'int calls = open("calls", O_WRONLY | O_APPEND | O_CREAT, 0666); dprintf(calls, "%d\\n", ID); close(calls);'
TABLE = "#include <fcntl.h>\nconst char table[256] = {1};"


def c_harness(build):
    return [
        build(harness(COUNT.replace("ID", "getpid()") + "if (size) sink = table[data[0]];", TABLE))
    ]


def c_program(build):
    return [
        "--",
        build(
            f'{PRELUDE}{TABLE}\nint main(int n, char **w) {{ {COUNT.replace("ID", "getppid()")} return table[fgetc(fopen(w[1], "r")) & 255]; }}'
        ),
        "@@",
    ]


def python_function(build):
    write(
        t_py="import os\ncalls = os.open('calls', os.O_WRONLY | os.O_APPEND | os.O_CREAT)\nT = list(range(256))\ndef f(data):\n  os.write(calls, b'%d\\n' % os.getpid())\n  return data and T[data[0]]"
    )
    return ["t.py:f"]


@pytest.mark.parametrize(
    ("kind", "runs"), [(c_harness, 100_003), (c_program, 2003), (python_function, 300_003)]
)
def test_runs_are_exact_and_shared_between_workers(build, kind, runs):
    fairwing(
        "fuzz",
        "--out",
        "out",
        "--jobs",
        3,
        "--runs",
        runs,
        "--timeout",
        10,
        KEEP_WRITES,
        *kind(build),
    )
    callers = Path("calls").read_text().split()
    assert len(callers) == status()["executions"] == runs
    assert len(set(callers)) > 1
    assert len(corpus()) <= 256 + 8  # no worker keeps what another has


def test_one_workers_find_is_built_on_by_the_other_and_counts_add_up(build):
    # The first process can work out the word but cannot fail; the others can only recognise it.
    source = harness(
        'if (is_first && STARTS("a secret word")) sink = 1; if (size > 13 && knows(data)) { sink = 2; if (!is_first && data[13] == 99) abort(); }',
        """
        #include <sys/stat.h>
        static int is_first;
        int LLVMFuzzerInitialize(int *n, char ***w) { is_first = !mkdir("first", 0777) && !getenv("ALIKE"); return 0; }
        NOINLINE __attribute__((no_sanitize("coverage"))) int knows(const void *d) { return !memcmp(d, "a secret word", 13); }""",
    )
    fairwing(
        "fuzz",
        KEEP_WRITES,
        build(source),
        "--out",
        "out",
        "--jobs",
        2,
        "--time",
        60,
        "--stop-on-finding",
        expect=1,
    )
    assert len(findings()) == 1
    fairwing(
        "fuzz", build(source), "--out", "alike", "--jobs", 2, "--runs", 500_000, "--env", "ALIKE=1"
    )
    with sqlite3.connect("alike/campaign.db") as database:
        ((counts,),) = database.execute("SELECT counts FROM hit_counts")
    assert 250_000 < max(memoryview(counts).cast("Q")) <= 500_000


def test_workers_that_load_plugins_in_different_orders_agree_on_slots():
    for name in "ab":
        write(plugin_c=f"#include <stdlib.h>\nvoid {name}(int x) {{ if (x == 'x') abort(); }}")
        run("fairwing-cc", "-shared", "-fPIC", "plugin.c", "-o", f"{name}.so")
    call = "((void (*)(int))dlsym(dlopen(path, RTLD_NOW), name))(data[1]);"
    write(
        main_c=harness(
            f'if (size > 1) {{ char name[] = {{97 + ((data[0] ^ getpid()) & 1), 0}}, path[9]; sprintf(path, "./%s.so", name); {call} }}',
            "#include <dlfcn.h>",
        )
    )
    run("fairwing-cc", "main.c", "-o", "main")
    fuzz("./main", "--jobs", 2, runs=30_000, expect=1)
    assert {each["location"]["function"] for each in findings()} == {"a", "b"}
    assert status()["edges"] <= status()["edges_total"] < 20


def test_a_killed_worker_is_replaced_and_a_signal_ends_them_all(build):
    target = build(harness("if (size > 2) sink = data[1] == 3;"))
    with start_fuzzing(target, "--jobs", 2) as campaign:
        victim = max(wait_until(lambda: len(pids := processes_of(target)) == 4 and pids))
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: len(pids := set(processes_of(target)) - {victim}) >= 4 and pids)
        campaign.send_signal(signal.SIGINT)
        assert campaign.wait(60) == 0
    assert not processes_of(target) and not findings()


def test_auto_respects_affinity_and_quotas():
    cores = len(os.sched_getaffinity(0))
    assert available_cores(Path.cwd()) == cores
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        Path(line.split(":")[1] or ".").mkdir(exist_ok=True)
        Path(line.split(":")[1], "cpu.max").write_text("max 100000\n")
    assert available_cores(Path.cwd()) == cores
    next(Path().rglob("cpu.max")).write_text("50000 100000\n")
    assert available_cores(Path.cwd()) == 1


@pytest.mark.parametrize("value", ["0", "many", "5000"])
def test_a_bad_count_is_refused(build, value):
    assert "from 1 to 1024, or auto" in fuzz(build(harness("")), "--jobs", value, expect=2).stderr
