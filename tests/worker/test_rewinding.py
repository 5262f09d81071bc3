"""A whole program whose memory is put back must not be able to tell that from a fork."""

import contextlib
import signal
from pathlib import Path

import pytest
from support import PRELUDE, corpus, fuzz_program

from fairwing.model.batches import RunBatch
from fairwing.options import TargetOptions
from fairwing.targets.program import WholeProgram
from fairwing.worker.tuning import FORKS_BEFORE_REWINDING as FORKS
from fairwing.worker.worker import Worker

SOURCE = f"""{PRELUDE}
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

static volatile char forks, from_file = 7, zeroes[5 << 20], *early_block, *early_page;
static __thread volatile int local = 3;
static void *volatile block;

static void note_fork(void) {{ forks++; }}
static void *idle(void *nothing) {{ return nothing; }}
static char *map(size_t size) {{
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}}
static NOINLINE int recurse(int depth) {{
  volatile char frame[4096];
  frame[0] = 1;
  return depth ? recurse(depth - 1) + frame[0] : 0;
}}

__attribute__((constructor)) static void set_up(void) {{
  pthread_atfork(NULL, NULL, note_fork);
  early_block = strdup("early"), early_page = map(4096);
  if (getenv("FULL")) memset(map(4 << 20), 1, 4 << 20);
  if (getenv("VAST")) map(1 << 30);
}}

int main(void) {{
  char data[16] = {{0}};
  size_t size = fread(data, 1, sizeof data, stdin);
  int log = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
  sink = write(log, forks > 1 ? "f" : "r", 1); // the first made the worker

  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  assert(log == 3 && sigisemptyset(&blocked) && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
  assert(from_file == 7 && local == 3 && early_block[0] == 'e' && !early_page[0]);
  assert(!getenv("LEFT") && !dlopen("libBrokenLocale.so.1", RTLD_NOW | RTLD_NOLOAD));
  assert(!pthread_kill(pthread_self(), 0) && !pthread_setname_np(pthread_self(), "named"));
  clockid_t own_clock;
  assert(!pthread_getcpuclockid(pthread_self(), &own_clock) && !clock_getres(own_clock, NULL));
  assert(mmap((void *)0x10000000, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
              -1, 0) != MAP_FAILED);
  for (size_t at = 0; at < sizeof zeroes; at += 4096) assert(!zeroes[at]++);
  for (int i = 0; i < 8; i++) block = malloc(100000);
  assert((char *)sbrk(0) - early_block < 2 << 20);
  from_file = local = early_block[0] = early_page[0] = 1;
  assert(!setenv("LEFT", "1", 1) && dlopen("libBrokenLocale.so.1", RTLD_NOW) && !chdir("/"));
  sink = recurse(100);

  pthread_t thread;
  if (STARTS("unmap")) munmap((void *)early_page, 4096);
  if (STARTS("protect")) mprotect((void *)early_page, 4096, PROT_NONE);
  if (STARTS("lock")) assert(!mlock((void *)&zeroes[sizeof zeroes - 8192], 1));
  if (STARTS("thread")) pthread_create(&thread, NULL, idle, NULL), pthread_join(thread, NULL);
  if (STARTS("loop")) while (__AFL_LOOP(5)) sink = 1;
  if (STARTS("exec")) execlp("true", "true", NULL);
  if (STARTS("quit")) _exit(9);
  if (STARTS("fork")) fork() ? wait(NULL) : (exit(0), 0);
  if (STARTS("bad child")) fork() ? wait(NULL) : (abort(), 0);
  if (STARTS("abort")) abort();
  if (STARTS("deep")) sink = recurse(1 << 30);
  if (STARTS("spin")) for (;;) sink ^= 1;
  if (STARTS("hog")) memset(map(200 << 20), 1, 200 << 20), pause();
  return 0;
}}"""


@pytest.fixture
def after_forks(build):
    """Runs these inputs once the first forks are over. Says how each ran, and what failed."""

    def run(*inputs, flags=(), timeout=30, is_replayer=False, **variables):
        options = TargetOptions(timeout=timeout, memory=100 << 20)
        target = WholeProgram(build(SOURCE, *flags), options).with_variables(variables)
        with Worker(target) as worker:
            worker.shared.struct.is_replayer = is_replayer
            outcome = worker.run(RunBatch([b"usual"] * FORKS + list(inputs)))
        runs = Path("runs").read_text()
        assert runs[:FORKS] == "f" * FORKS, outcome.failure
        return runs[FORKS:], outcome.failure

    return run


def test_nothing_is_left_from_one_input_to_the_next(after_forks):
    inputs = [b"usual", b"exec", b"quit", b"fork"] * 5
    assert after_forks(*inputs) == ("r" * len(inputs), None)


@pytest.mark.parametrize("deed", [b"unmap", b"protect", b"lock", b"thread", b"loop"])
def test_what_cannot_be_put_back_leads_to_forks_again(after_forks, deed):
    assert after_forks(b"usual", deed, b"usual", b"usual") == ("rrff", None)


@pytest.mark.parametrize(
    "given", [{"FULL": "1"}, {"VAST": "1"}, {"flags": ["-fsanitize=undefined"]}, {"is_replayer": 1}]
)
def test_large_and_sanitized_programs_and_replays_are_always_forked(after_forks, given):
    assert after_forks(b"usual", b"usual", **given) == ("ff", None)


@pytest.mark.parametrize(
    ("deed", "ending"),
    [(b"abort", signal.SIGABRT), (b"bad child", signal.SIGABRT), (b"deep", signal.SIGSEGV)],
)
def test_a_crash_is_reported_with_its_stack(after_forks, deed, ending):
    runs, failure = after_forks(b"usual", deed, b"usual")
    assert (runs, failure.data, failure.wait_status & 0x7F) == ("rr", deed, ending)
    assert f"ERROR: Fairwing: {ending.name}" in failure.output
    assert "harness+0x" in failure.output


@pytest.mark.parametrize(
    ("deed", "limit", "timeout"), [(b"spin", "time", 1), (b"hog", "memory", 30)]
)
def test_limits_hold(after_forks, deed, limit, timeout):
    runs, failure = after_forks(b"usual", deed, timeout=timeout)
    assert (runs, failure.data, failure.limit) == ("rr", deed, limit)
    assert "harness+0x" in failure.output


def test_the_search_is_the_same_as_with_forks(build):
    source = f"""{PRELUDE}
    static const char *const words[] = {{"alpha", "beta", "gamma"}};
    int main(void) {{
      char word[32];
      fprintf(fopen("parents", "a"), "%d\\n", getppid());
      while (scanf("%31s", word) == 1)
        for (int i = 0; i < 3; i++) if (!strcmp(word, words[i])) sink += i;
    }}"""
    target, results = build(source), []
    for without in ("", "rewinding"):
        Path(f"without-{without}").mkdir()
        with contextlib.chdir(f"without-{without}"):
            fuzz_program(target, runs=1500, env={"FAIRWING_WITHOUT": without})
            results.append((corpus(), len(set(Path("parents").read_text().split()))))
    (rewound, with_rewinder), (forked, alone) = results
    assert (rewound, with_rewinder) == (forked, alone + 1)
    assert any(b"gamma" in data for data in forked.values())
