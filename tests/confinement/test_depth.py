"""Confinement does not make a run shallow, and says so where it has to."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import (
    ASAN,
    BIN,
    PRELUDE,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    harness,
    needs_namespaces,
    processes_of,
    run,
    seeds,
    write,
)

from fairwing.model.batches import RunBatch
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

REFUSING = ["namespaces", "namespaces,landlock"]
each_layer = pytest.mark.parametrize("without", ["", *REFUSING])

THROUGH_A_FILE = """
  char text[4] = "";
  FILE *file = fopen(getenv("NAME"), "w+");
  if (!file) return 0;
  fwrite(data, 1, size, file), rewind(file), fread(text, 1, 3, file), fclose(file);
  if (!strcmp(text, "BUG")) abort();"""


def through_a_file(build, name, without, expect, *more):
    options = "--env", f"NAME={name}", "--seeds", seeds(b"a", b"BUG"), *more
    return fuzz(build(harness(THROUGH_A_FILE)), *options, runs=300, expect=expect, env={"FAIRWING_WITHOUT": without}).stderr  # fmt: skip


@needs_namespaces
def test_a_file_beside_the_harness_is_absorbed_and_named(build):
    said = through_a_file(build, "scratch", "", 1)
    assert "changes to scratch are thrown away" in said and "--writable ." in said
    assert findings()[0]["reproduces"] == "always" and not Path("scratch").exists()


@pytest.mark.parametrize("without", REFUSING)
def test_a_refused_file_is_named_with_its_option_and_the_run_is_not_green(build, without):
    Path("work").mkdir()
    said = through_a_file(build, "work/scratch", without, 2)
    assert "not allowed to change work/scratch" in said and "--writable work" in said
    assert not Path("work/scratch").exists()
    through_a_file(build, "work/scratch", without, 1, "--writable", "work")
    said = through_a_file(build, "work/scratch", without, None)
    assert "cannot be checked without --writable=" in said and not findings()[0]["fixed"]


@each_layer
def test_a_fixed_name_in_the_temporary_folder_serves_search_and_replay_and_is_removed(build, without):  # fmt: skip
    name = Path(tempfile.gettempdir(), f"fairwing-test-{os.getpid()}")
    assert "--writable" not in through_a_file(build, name, without, 1)
    assert findings()[0]["reproduces"] == "always" and not name.exists()


@each_layer
def test_a_file_that_was_in_the_temporary_folder_is_the_users(build, without):
    with tempfile.NamedTemporaryFile() as users:
        users.write(b"precious"), users.flush()
        assert users.name in through_a_file(build, users.name, without, None)
        assert Path(users.name).read_bytes() == b"precious"


LEAVES_THINGS = """
#include <fcntl.h>
#include <sys/stat.h>
int main(int count, char **words) {
  char beside[999], text[9] = "";
  sprintf(beside, "%s.out", words[1]);
  if (open(beside, O_CREAT | O_EXCL, 0600) < 0 || chdir(getenv(words[2]))) abort();
  if (open("lock", O_CREAT | O_EXCL, 0600) < 0 || mkdir("made", 0700) || creat("made/a", 0) < 0 || chmod("made", 0)) abort();
  if (count == 3) return fgetc(fopen(words[1], "r")) == 'x' ? puts("x") : 0;
  if (read(open("deep/edited", O_RDONLY), text, 8) != 8 || strcmp(text, "precious")) abort();
  if (write(open("deep/edited", O_WRONLY | O_TRUNC), "x", 1) != 1 || unlink("removed") || creat("deep/new", 0) < 0) abort();
  if (unlink("remade/old") || rmdir("remade") || mkdir("remade", 0700)) abort();
  return fgetc(fopen(words[1], "r")) == 'x' ? puts("x") : 0;
}"""


@needs_namespaces
def test_a_program_starts_each_input_without_the_last_ones_changes(build):
    for name in ("deep/edited", "removed", "remade/old"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("precious")
    options = ["--env", f"HERE={Path.cwd()}", "--jobs=2"]
    fuzz_program(build(PRELUDE + LEAVES_THINGS), "@@", "HERE", "all", options=options, runs=600)
    assert {path.read_text() for path in map(Path, ("deep/edited", "removed", "remade/old"))} == {"precious"}  # fmt: skip
    options = ["--env", f"HERE={Path.cwd()}", "--unconfined", "--stop-on-finding"]
    fuzz_program(build(PRELUDE + LEAVES_THINGS), "@@", "HERE", "all", options=options, expect=1)


@pytest.mark.parametrize("without", REFUSING)
def test_where_writes_are_refused_that_holds_for_temporary_files(build, without):
    fuzz_program(build(PRELUDE + LEAVES_THINGS), "@@", "TMPDIR", runs=300, env={"FAIRWING_WITHOUT": without})  # fmt: skip


@needs_namespaces
def test_a_bug_that_removes_what_it_needs_reproduces():
    write(t_py="import os\ndef f(data):\n  if data == b'x' and os.path.exists('notes'):\n    os.remove('notes')\n    raise KeyError", notes="")  # fmt: skip
    fuzz("t.py:f", "--seeds", seeds(b"x"), runs=5, expect=1)
    assert findings()[0]["reproduces"] == "always" and Path("notes").exists()


@needs_namespaces
def test_a_harness_that_leaves_a_file_for_each_input_never_runs_out_of_room(build):
    body = 'char name[] = "leftXXXXXX"; int file = mkstemp(name); if (file < 0 || posix_fallocate(file, 0, 1 << 16)) abort(); close(file); usleep(20);'  # fmt: skip
    fuzz(build(harness(body, "#include <fcntl.h>")), runs=36_000)


SERVERS = """
import http.server, multiprocessing, os, socket, subprocess, sys, tempfile, threading, urllib.request
import fairwing, pytest
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self): self.send_response(204), self.end_headers()
    def log_message(self, *_): pass
CHILD = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True)\\nwhile 1: s.accept()[0].send(b'!')"
@pytest.fixture
def servers(tmp_path):
    web = http.server.HTTPServer(("127.0.0.1", 0), Echo)
    threading.Thread(target=web.serve_forever, daemon=True).start()
    child = subprocess.Popen([sys.executable, "-c", CHILD], stdout=subprocess.PIPE)
    yield web.server_port, int(child.stdout.readline())
    child.kill()
@fairwing.fuzz_test
def test_it(servers, tmp_path, data: bytes):
    assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{servers[0]}").status == 204
    assert socket.create_connection(("127.0.0.1", servers[1])).recv(1) == b"!"
    for address in (("127.0.0.1", 0), tempfile.mktemp(), f"\\0own-{os.getpid()}"):
        family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM) as server, socket.socket(family, socket.SOCK_DGRAM) as client:
            server.bind(address), server.settimeout(30)
            client.sendto(b"?", server.getsockname())
            assert server.recv(1) == b"?"
    with multiprocessing.Lock(), tempfile.TemporaryFile(), subprocess.Popen(["sleep", "99"], process_group=0) as sleeper:
        os.killpg(sleeper.pid, 15)
    (tmp_path / "file").write_bytes(data), (tmp_path / "file").chmod(0o600)
    print("all worked")
"""


@each_layer
def test_a_test_reaches_its_own_servers_files_and_processes_with_no_note(without):
    write(test_it_py=SERVERS)
    environment = {"FAIRWING_WITHOUT": without, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    said = fairwing("replay", "test_it.py::test_it", seeds(b"a", b"b"), "--include=test_it", "--timeout=60", env=environment)  # fmt: skip
    assert said.stdout.count("all worked") == 2
    assert not re.search("--writable|--network|--unconfined", said.stderr), said.stderr


@each_layer
def test_leaks_are_found_and_a_daemon_ends_with_its_worker(build, without, monkeypatch):
    monkeypatch.setenv("FAIRWING_WITHOUT", without)
    target = build(harness('if (size == 1) { char *volatile lost = strdup("a"); lost = 0; }\nif (size == 2 && !fork()) { if (fork()) _exit(0); setsid(); pause(); }'), ASAN)  # fmt: skip
    assert "leak" in fairwing("replay", target, seeds(b"a"), expect=1, env={"FAIRWING_WITHOUT": without}).stdout  # fmt: skip
    with Worker(Harness(target)) as worker:
        assert not worker.run(RunBatch([b"ab"])).failure
    assert processes_of(target) == []


def test_a_wild_write_to_the_workers_pid_signals_no_stranger(build):
    done = subprocess.run(["sh", "-c", "sleep 60 >/dev/null & echo $!"], stdout=subprocess.PIPE)
    with Worker(Harness(build(harness("sink = 1;")))) as worker:
        worker.start()
        worker.shared.struct.worker_pid = stranger = int(done.stdout)
        worker.restart()
        assert not worker.run(RunBatch([b""])).failure
    assert Path(f"/proc/{stranger}/stat").read_text().split()[2] != "Z"
    os.kill(stranger, 9)


REMOVES = harness('if (size) { unlink("notes"); abort(); }', 'int LLVMFuzzerInitialize(int *n, char ***w) { return unlink("other"); }')  # fmt: skip


@each_layer
def test_every_way_to_run_a_harness_is_confined(build, without):
    write(notes="", other="", input="x")
    target, environment = build(REMOVES), {"FAIRWING_WITHOUT": without}
    assert "--writable ." in run(target, "input", expect=77, env=environment).stderr
    run(target, "-runs=99", expect=77, env=environment)
    run(target, "-minimize_crash=1", "input", env=environment)
    fairwing("shrink", target, "input", "-o", "small", env=environment)
    fairwing("merge", target, "input", "-o", "merged", env=environment)
    fairwing("features", target, "input", expect=2, env=environment)
    assert Path("notes").exists() and Path("other").exists()
    run(target, "input", "--writable", ".", expect=77, env=environment)
    assert not Path("notes").exists() and not Path("other").exists()


@each_layer
def test_gdb_works_and_is_confined(build, without):
    write(notes="", input="x")
    said = run("fairwing", "replay", build(REMOVES), "input", "--gdb", input="bt\n", env={"FAIRWING_WITHOUT": without})  # fmt: skip
    assert "in LLVMFuzzerTestOneInput" in said.stdout and Path("notes").exists()


PYTHON = """
import os, fairwing
if "fairwing.python.worker.main" in open("/proc/self/cmdline").read() and os.path.exists("other"): os.remove("other")
@fairwing.fuzz_test(include="test_it", runs=9, seeds=[b"x"])
def test_it(data: bytes):
    if data == b"x" and os.path.exists("notes"):
        os.remove("notes")
        raise KeyError
"""


@needs_namespaces
def test_imports_pdb_export_and_the_replay_of_saved_inputs_are_confined():
    write(test_it_py=PYTHON, notes="", other="", input="x")
    options = {"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, "expect": 1}
    for words in (["--fuzz=60s"], []):
        done = subprocess.run([BIN / "pytest", "-p", "fairwing.pytest_plugin", *words], env=os.environ | options["env"], capture_output=True, text=True)  # fmt: skip
        assert "KeyError" in done.stdout and "1 failed" in done.stdout
    assert "(Pdb) b'x'" in run("fairwing", "replay", "test_it.py:test_it", "input", "--pdb", input="data\n", **options).stdout  # fmt: skip
    fairwing("export", "-o", "exported", env=options["env"])
    assert Path("notes").exists() and Path("other").exists()


@each_layer
def test_a_profile_for_coverage_is_really_written(build, without):
    write(input="x")
    target = build(harness("sink = 1;"), "-fprofile-instr-generate")
    run(target, "input", env={"LLVM_PROFILE_FILE": "run.profraw", "FAIRWING_WITHOUT": without})
    assert Path("run.profraw").stat().st_size > 0


def test_a_guard_from_sitecustomize_holds_even_unconfined():
    Path("kept").mkdir()
    write(sitecustomize_py="import shutil\nshutil.rmtree = lambda *_: None", t_py="import shutil\ndef f(data): shutil.rmtree('kept')", input="")  # fmt: skip
    fairwing("replay", "t.py:f", "input", "--unconfined", "--env", "PYTHONPATH=.")
    assert Path("kept").exists()


def test_with_no_layer_a_run_is_refused_and_doctor_says_why():
    write(t_py="def f(data): return data or 1")
    environment = {"FAIRWING_WITHOUT": "namespaces,filter"}
    assert "--unconfined" in fuzz("t.py:f", expect=2, env=environment).stderr
    assert re.search("missing +confinement: .*--unconfined", fairwing("doctor", expect=2, env=environment).stdout)  # fmt: skip
    fuzz("t.py:f", "--unconfined", runs=9, env=environment)
