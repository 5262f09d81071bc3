"""A whole program whose memory is put back must not be able to tell that from a fork."""

import signal
from pathlib import Path

import pytest
from support import KEEP_WRITES, PRELUDE, corpus, fuzz_program

from fairwing.model.batches import RunBatch
from fairwing.options import TargetOptions
from fairwing.targets.program import WholeProgram
from fairwing.worker.tuning import FORKS_BEFORE_REWINDING as FORKS
from fairwing.worker.worker import Worker

AUDITED = 32  # the next audit is as many runs later
SOURCE = f"""{PRELUDE}
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

static volatile char from_file = 7, zeroes[5 << 20], *early_block, *early_page;
static __thread volatile int local = 3;
static void *volatile block;
static volatile pid_t cached_pid;
static char *sealed;

static void refresh_pid(void) {{ cached_pid = getpid(); }}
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
  if (getenv("HANDLER")) pthread_atfork(NULL, NULL, refresh_pid);
  mprotect(sealed = map(4096), 4096, PROT_READ);
  early_block = strdup("early"), early_page = map(4096);
  if (getenv("FULL")) memset(map(4 << 20), 1, 4 << 20);
  if (getenv("VAST")) map(1 << 30);
}}

int main(void) {{
  char data[16] = {{0}};
  size_t size = fread(data, 1, sizeof data, stdin);
  int log = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
  dprintf(log, "%d\\n", getppid());

  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  assert(log == 3 && sigisemptyset(&blocked) && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
  assert(from_file == 7 && local == 3 && early_block[0] == 'e' && !early_page[0]);
  assert(!getenv("LEFT") && !dlopen("libBrokenLocale.so.1", RTLD_NOW | RTLD_NOLOAD));
  assert(!pthread_kill(pthread_self(), 0) && !pthread_setname_np(pthread_self(), "named"));
  unsigned processor;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int each = 0; each < 4; each++) {{
    cpu_set_t chosen = {{0}};
    CPU_SET(each, &chosen);
    if (!CPU_ISSET(each, &allowed) || sched_setaffinity(0, sizeof chosen, &chosen)) continue;
    assert(!getcpu(&processor, NULL) && processor == sched_getcpu());
  }}
  assert(!madvise(map(4096), 4096, MADV_DONTNEED)); // which locked memory refuses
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
  if (STARTS("future")) assert(!mlockall(MCL_FUTURE));
  if (*sealed && getenv("PROUD")) abort();
  if (*sealed) return 0;
  if (STARTS("unseal")) mprotect(sealed, 1, PROT_WRITE), *sealed = 1, mprotect(sealed, 1, PROT_READ);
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


def ways_of_runs():
    """A letter for each: "f" if its parent was the first one's, which is the worker, or else "r"."""
    parents = Path("runs").read_text().split()
    return "".join("f" if parent == parents[0] else "r" for parent in parents)


@pytest.fixture
def after_forks(build):
    """Runs these inputs just after an audit. Says how each ran, and what failed."""

    def run(*inputs, flags=(), timeout=30, is_replayer=False, **variables):
        options = TargetOptions(timeout=timeout, memory=100 << 20, writable=(Path(),))
        target = WholeProgram(build(SOURCE, *flags), options).with_variables(variables)
        with Worker(target) as worker:
            worker.shared.struct.is_replayer = is_replayer
            assert not worker.run(RunBatch([b"usual"] * (FORKS + AUDITED))).failure
            earlier = ways_of_runs()
            outcome = worker.run(RunBatch(list(inputs)))
        assert earlier.startswith("f" * FORKS)
        return ways_of_runs().removeprefix(earlier), outcome.failure

    return run


def test_nothing_is_left_from_one_input_to_the_next(after_forks):
    inputs = [b"usual", b"exec", b"quit", b"fork", b"lock", b"future"] * 4
    assert after_forks(*inputs) == ("r" * len(inputs), None)


@pytest.mark.parametrize("deed", [b"unmap", b"protect", b"thread", b"loop"])
def test_what_cannot_be_put_back_leads_to_forks_again(after_forks, deed):
    assert after_forks(b"usual", deed, b"usual", b"usual") == ("rrff", None)


@pytest.mark.parametrize("given", [{}, {"PROUD": "1"}], ids=["another path", "a failure"])
def test_an_audit_that_differs_from_a_fork_leads_to_forks_again(after_forks, given):
    inputs = [b"usual"] * (AUDITED - 2) + [b"unseal", b"audited", b"usual"]
    assert after_forks(*inputs, **given) == ("r" * (AUDITED - 1) + "frf" + "f", None)


@pytest.mark.parametrize(
    "given",
    [{"FULL": "1"}, {"VAST": "1"}, {"HANDLER": "1"}, {"flags": ["-fsanitize=undefined"]}, {"is_replayer": 1}],
)  # fmt: skip
def test_some_programs_and_all_replays_are_always_forked(after_forks, given):
    assert after_forks(b"usual", b"usual", **given) == ("ff", None)


@pytest.mark.parametrize(
    ("deed", "ending"),
    [(b"abort", signal.SIGABRT), (b"bad child", signal.SIGABRT), (b"deep", signal.SIGSEGV)],
)
def test_a_crash_is_reported_with_its_stack(after_forks, deed, ending):
    runs, failure = after_forks(b"usual", deed, b"usual")
    assert (runs, failure.data, failure.wait_status & 0x7F) == ("rrf", deed, ending)
    assert f"ERROR: Fairwing: {ending.name}" in failure.output
    assert "harness+0x" in failure.output


@pytest.mark.parametrize(
    ("deed", "limit", "timeout"), [(b"spin", "time", 1), (b"hog", "memory", 30)]
)
def test_limits_hold(after_forks, deed, limit, timeout):
    runs, failure = after_forks(b"usual", deed, timeout=timeout)
    assert (runs, failure.data, failure.limit) == ("rr", deed, limit)
    assert "harness+0x" in failure.output


WORDS = f"""{PRELUDE}
static const char *const words[] = {{"alpha", "beta", "gamma"}};
int main(void) {{
  char word[32];
  fprintf(fopen("runs", "a"), "%d\\n", getppid());
  while (scanf("%31s", word) == 1)
    for (int i = 0; i < 3; i++) if (!strcmp(word, words[i])) sink += i;
}}"""


def test_feedback_is_the_same_as_from_forks(build):
    inputs = [b"", b"alp", b"beta", b"gamm beta beta"]
    with Worker(WholeProgram(build(WORDS), TargetOptions(writable=(Path(),)))) as worker:
        forked = worker.run(RunBatch(inputs, report_all=True)).traces
        forked = [(trace.slots.tolist(), trace.scores.tolist()) for trace in forked]
        worker.run(RunBatch([b""] * (FORKS + AUDITED)))
        rewound = worker.run(RunBatch(inputs, report_all=True)).traces
        assert [(trace.slots.tolist(), trace.scores.tolist()) for trace in rewound] == forked
    assert (len(forked), ways_of_runs()[-4:]) == (4, "rrrr")


@pytest.mark.parametrize(("without", "usual_way"), [("", "r"), ("rewinding", "f")])
def test_a_campaign_rewinds_and_counts_every_run(build, without, usual_way):
    fuzz_program(build(WORDS), options=[KEEP_WRITES], runs=1500, env={"FAIRWING_WITHOUT": without})
    ways = ways_of_runs()
    assert len(ways) == 1500
    assert ways.count(usual_way) > 1400
    assert any(b"gamma" in data for data in corpus().values())
