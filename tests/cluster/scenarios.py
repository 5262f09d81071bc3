"""What test_cluster.py runs inside a network namespace."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import (
    corpus,
    fairwing,
    findings,
    harness,
    run,
    slots_at,
    start_fuzzing,
    status,
    wait_until,
    write,
)

ADDRESS = "192.0.2.1:6379"  # the namespace's own
os.environ |= {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.urandom(32).hex(),
    "RAY_TMPDIR": tempfile.mkdtemp(prefix="r", dir="/tmp"),
}
RAY = "from fairwing.cluster.connection import without_dashboard_process as w; from ray.scripts.scripts import main\nwith w(): main()"

# Only the finder can work out the word, and only the breaker fails on it. Only the finder runs the
# common line often.
LIBRARY = """
#include <stdlib.h>
#include <string.h>
volatile int seen;
__attribute__((noinline, no_sanitize("coverage"))) static int knows(const void *d) { return !memcmp(d, "a secret word", 13); }
void check(const char *data, unsigned long size, int role) {
  if (role == 'f' && size > 12 && !memcmp(data, "a secret word", 13)) seen = 1;
  if (role == 'f' || (size > 12 && knows(data))) {
    seen = 2; // common
    if (role != 'f' && size > 13 && data[13] == 99) { seen = 3; if (role == 'b') abort(); }
  }
  if (size > 12 && knows(data)) seen = 4;
}
"""
MAIN = harness(
    "check(data, size, role); usleep(role == 'b' && getenv(\"SLOW\") ? 2000 : 20);",
    """
    void check(const void *, unsigned long, int);
    static int role;
    int LLVMFuzzerInitialize(int *n, char ***w) {
      role = getenv("ROLE") ? *getenv("ROLE") : 0;
      if (role == 'l') { fputs("libmissing.so: cannot open shared object file", stderr); exit(127); }
      return 0;
    }""",
)


def start_node(role, *options):
    command = [
        sys.executable,
        "-uc",
        RAY,
        "start",
        "--block",
        "--num-cpus=1",
        "--min-worker-port=0",
        "--max-worker-port=0",
        "--dashboard-agent-listen-port=0",
        "--object-store-memory=100000000",
        "--node-ip-address=192.0.2.1",
        *options,
    ]
    with Path(f"{role}.log").open("w") as log:
        environment = os.environ | {"ROLE": role}
        return subprocess.Popen(
            command, env=environment, stdout=log, stderr=log, start_new_session=True
        )


def has_started(log):
    assert "Error" not in log, log
    return "Ray runtime started" in log


def wait_for_nodes(*roles):
    wait_until(lambda: all(has_started(Path(f"{role}.log").read_text()) for role in roles))


def workers():
    """By role, the processes that run a copy of the target on a node."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if "/bin/main" in str((process / "exe").readlink()):
                role = re.search(rb"\0ROLE=(\w+)", b"\0" + (process / "environ").read_bytes())[
                    1
                ].decode()
                found.setdefault(role, []).append((process / "maps").read_text())
        except (OSError, TypeError):
            continue
    return found


def three_nodes():
    start_node("breaker", "--head", "--include-dashboard=false")
    write(lib_c=LIBRARY, main_c=MAIN)
    run(
        "fairwing-cc",
        "-g",
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcheck.so.1",
        "lib.c",
        "-o",
        "libcheck.so.1",
    )
    run("fairwing-cc", "-g", "main.c", "libcheck.so.1", "-Wl,-rpath,$ORIGIN", "-o", "main")
    wait_for_nodes("breaker")
    finder = start_node("finder", f"--address={ADDRESS}")
    wait_for_nodes("finder")  # two that start at once may choose the same socket
    start_node("lacking", f"--address={ADDRESS}")
    wait_for_nodes("lacking")
    counts_make_a_branch_common()

    with start_fuzzing("./main", "--cluster", ADDRESS) as campaign:
        wait_until(lambda: any(Path("out/findings").glob("*/report.txt")))  # the word has crossed
        assert all("/lib/libcheck.so.1" in maps for maps in workers()["breaker"])
        word = wait_until(
            lambda: [data for data in corpus().values() if data.startswith(b"a secret word")]
        )
        before = status()
        os.killpg(finder.pid, signal.SIGKILL)
        wait_until(lambda: "finder" not in workers())
        killed = status()["executions"]
        wait_until(lambda: status()["executions"] > killed + 5000)
        campaign.send_signal(signal.SIGINT)
        wait_until(lambda: not workers())
        assert campaign.wait(60) == 1
        output = campaign.stdout.read()
    assert "cannot run the target" in output and "libmissing.so" in output, output
    assert word and any(data.startswith(b"a secret word") for data in corpus().values())
    assert (
        status()["edges"] >= before["edges"]
        and status()["data_features"] >= before["data_features"]
    )
    assert [(each["location"]["file"], each["location"]["function"]) for each in findings()] == [
        (str(Path("lib.c").resolve()), "check")
    ]


def counts_make_a_branch_common():
    """With the real driver, whose links are watched from inside the breaker's actor."""
    import ray

    from fairwing.campaign.campaign import Campaign
    from fairwing.cli.progress import PlainLines
    from fairwing.cluster.connection import connected
    from fairwing.cluster.driver import Driver
    from fairwing.engine.budget import Budget
    from fairwing.engine.plan import Plan
    from fairwing.store.folder import Folder
    from fairwing.targets.harness import Harness

    ray.cloudpickle.register_pickle_by_value(sys.modules["support"])  # a node cannot import it

    def look(node):
        if os.environ["ROLE"] != "breaker":
            return None
        program, results = node.engine.program, node.engine.results
        line = LIBRARY[: LIBRARY.index("// common")].count("\n") + 1
        edges, counts = slots_at(program, f"lib.c:{line}"), results.hit_counts()
        hits = sum(
            int(counts[key][edge - at.start])
            for key, at in results.builds().items()
            for edge in edges
            if at.start <= edge < at.stop
        )
        return hits, node.engine.budget.executions_used

    class Watcher(PlainLines):
        driver, seen = None, None

        def progress(self, progress):
            for link in self.driver._links if self.driver else ():
                answer = link.has_started and ray.get(link.actor.__ray_call__.remote(look))
                # The breaker cannot have hit it more often than it has run at all.
                if answer and answer[0] > answer[1] > 0:
                    self.seen, progress.budget.interrupted = answer, True

    def fuzz(engine, folder):
        watcher.driver = Driver(engine, folder)
        watcher.driver.run()

    watcher = Watcher()
    with connected(ADDRESS), Folder(Path("counted"), writable=True) as folder:
        Campaign(
            Plan(Harness(Path("main").resolve()).with_variables({"SLOW": "1"}), budget=Budget(60)),
            folder,
            watcher,
        ).run(fuzz)
    assert watcher.seen, "the other node's counts never arrived"


def local():
    write(
        helper_py="WORD = b'BUG!'", t_py="import helper\ndef f(data):\n  assert data != helper.WORD"
    )
    listening, names = set(), set()
    after_ray = [sys.executable, "-c", "import ray; from fairwing.cli.app import main; main()"]
    words = ["fuzz", "t.py:f", "--out=out", "--cluster=local", "--runs=400000"]
    usual = {name: value for name, value in os.environ.items() if "RAY_AUTH" not in name}
    with subprocess.Popen([*after_ray, *words], env=usual, stdout=subprocess.PIPE) as campaign:
        while campaign.poll() is None:
            listening |= set(
                subprocess.check_output(["ss", "-HlnAtcp,udp"], text=True).split()[4::6]
            )
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                try:
                    names.add(path.read_text())
                except OSError:
                    continue
            time.sleep(0.2)
        assert campaign.returncode == 1, campaign.stdout.read()
    assert listening and all(
        re.match(r"(\[::ffff:)?127\.0\.0\.1\]?:|\[::1\]:", each) for each in listening
    ), listening
    assert not any("dashboard/dashboard.py" in name for name in names)
    assert status()["executions"] == 400_000
    assert [(each["location"]["file"], each["reproduces"]) for each in findings()] == [
        (str(Path("t.py").resolve()), "always")
    ]
    fairwing("report", "out")


if __name__ == "__main__":
    try:
        globals()[sys.argv[1]]()
    finally:
        subprocess.run(["rm", "-rf", os.environ["RAY_TMPDIR"]])
