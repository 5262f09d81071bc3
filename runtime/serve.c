// The life of a worker process.
#include "execute.h"
#include "marks.h"
#include "modules.h"
#include "sanitizers.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct fw_shared *fw_shared;

_Static_assert(sizeof(sem_t) <= sizeof fw_shared->done_signal, "no room for a semaphore");

static void await(uint64_t *signal) {
  while (sem_wait((sem_t *)signal) && errno == EINTR) {
  }
}

static _Noreturn void fail(const char *what) {
  perror(what);
  _exit(1);
}

// The campaign has gone. Take along whatever the target has started.
static void end_group(int number) {
  (void)number;
  kill(0, SIGKILL);
}

static void die_with_parent(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
}

static bool has_one_thread(void) {
  DIR *tasks = opendir("/proc/self/task");
  if (!tasks) return false;
  int threads = 0;
  for (struct dirent *task; (task = readdir(tasks));) threads += task->d_name[0] != '.';
  closedir(tasks);
  return threads == 1;
}

// Stays behind as a clean, initialised copy of the target, and returns in a fresh child each time
// the campaign asks for one. That makes a restart cost a fork.
static void supervise(void) {
  pid_t supervisor = getpid();
  struct sigaction on_child, on_hangup; // the target's own, for the worker to have back
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
  sigaction(SIGHUP, &(struct sigaction){.sa_handler = end_group}, &on_hangup);
  sigset_t none, blocked;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, &blocked);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  for (;;) {
    pid_t worker = fork();
    if (worker < 0) fail("fairwing: cannot fork a worker");
    if (worker == 0) break;
    int status = 0;
    while (waitpid(worker, &status, 0) < 0 && errno == EINTR) {
    }
    fw_shared->wait_status = status;
    fw_shared->worker_ended = 1;
    sem_post((sem_t *)fw_shared->done_signal);
    await(fw_shared->start_signal);
  }
  sigaction(SIGCHLD, &on_child, NULL);
  sigaction(SIGHUP, &on_hangup, NULL);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  die_with_parent(supervisor);
}

static int campaign_descriptor;

void fw_join_campaign(int descriptor) {
  campaign_descriptor = descriptor;
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  // A core dump of the sparse shared memory would be huge, and slow enough to pass for a hang.
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  fw_shared = mmap(NULL, sizeof *fw_shared, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (fw_shared == MAP_FAILED) fail("fairwing: cannot map the campaign's memory");
  madvise(fw_shared, sizeof *fw_shared, MADV_DONTDUMP);
  fw_protect_reports();
}

void fw_serve(fw_harness harness) {
  fw_meet_sanitizers();
#ifdef M_TRIM_THRESHOLD
  // Left to itself, glibc hands memory back after one input and faults it in again for the next.
  if (!fw_has_sanitizer) {
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
  }
#endif
  fw_cell_marks = fw_shared->live;
  fw_attach_modules(campaign_descriptor);
  if (!fw_shared->never_fork && has_one_thread()) supervise(); // fork would leave threads behind

  fw_begin_executing(harness);
  fw_shared->worker_pid = getpid();
  for (;;) {
    __atomic_store_n(&fw_shared->worker_waits, 1, __ATOMIC_RELEASE);
    sem_post((sem_t *)fw_shared->done_signal);
    await(fw_shared->request_signal);
    fw_run_batch();
  }
}
