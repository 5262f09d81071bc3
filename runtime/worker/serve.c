#include "serve.h"
#include "../coverage/attach.h"
#include "../coverage/hooks.h"
#include "../coverage/marks.h"
#include "../coverage/registry.h"
#include "../faults/faults.h"
#include "../faults/sanitizers.h"
#include "../mutate/custom.h"
#include "batch.h"
#include "execute.h"
#include "mutants.h"
#include "tidying.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

_Static_assert(sizeof(sem_t) <= sizeof fw_shared->done_signal, "no room for a semaphore");

static void await(uint64_t *signal) {
  while (sem_wait((sem_t *)signal) && errno == EINTR) {
  }
}

// The campaign has gone. Take along whatever the target has started.
static void end_group(int number) {
  (void)number;
  char *slash = strrchr(fw_shared->input_path, '/');
  if (slash) { // the file is in a folder of its own
    unlink(fw_shared->input_path);
    *slash = 0;
    rmdir(fw_shared->input_path);
  }
  kill(0, SIGKILL);
  fw_exit(1); // a confined target cannot signal once its monitor has gone
}

static void die_with_parent(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) fw_exit(0);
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
    if (worker < 0) fw_give_up("fairwing: cannot fork a worker");
    if (worker == 0) break;
    int status = 0;
    while (waitpid(worker, &status, 0) < 0 && errno == EINTR) {
    }
    fw_shared->wait_status = status;
    fw_shared->worker_ended = 1;
    sem_post((sem_t *)fw_shared->done_signal);
    await(fw_shared->start_signal);
    if (fw_tear_down && fw_shared->request.kind == FW_REQUEST_EXIT) fw_tear_down();
    fw_tidy();
  }
  sigaction(SIGCHLD, &on_child, NULL);
  sigaction(SIGHUP, &on_hangup, NULL);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  die_with_parent(supervisor);
}

static int campaign_descriptor;

static struct fw_shared *map_shared(int descriptor) {
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  struct fw_shared *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (shared == MAP_FAILED) fw_give_up("fairwing: cannot map the campaign's memory");
  madvise(shared, sizeof *shared, MADV_DONTDUMP);
  return shared;
}

__attribute__((constructor(101))) void fw_join_campaign(void) {
  const char *variable = getenv("FAIRWING_WORKER"); // the descriptor, and the campaign's process
  const char *campaign = variable ? strchr(variable, ' ') : NULL;
  if (!campaign) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != atoi(campaign)) { // the campaign may also have been killed just now
    fputs("fairwing: a script that starts the target must do so with exec\n", stderr);
    fw_exit(1);
  }
  campaign_descriptor = atoi(variable);
  unsetenv("FAIRWING_WORKER"); // programs that the target starts are not workers
  // A core dump of the sparse shared memory would be huge, and slow enough to pass for a hang.
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  fw_registry = fw_shared = map_shared(campaign_descriptor);
  if (fw_shared->registry_descriptor) fw_registry = map_shared(fw_shared->registry_descriptor);
  fw_cell_marks = fw_shared->live;
  if (fw_shared->tidying_descriptor) fcntl(fw_shared->tidying_descriptor, F_SETFD, FD_CLOEXEC);
  if (!fw_shared->as_libfuzzer) fw_protect_reports();
  if (fw_shared->shows_output) setvbuf(stdout, NULL, _IONBF, 0); // a crash would lose the buffer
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
  fw_shared->has_custom_mutator = fw_custom.mutator != NULL;
  fw_shared->has_value_mutator = fw_mutate_values != NULL;
  fw_attach_modules(campaign_descriptor);
  fw_attach_hooks();
  bool can_fork = has_one_thread(); // a fork would leave the others behind
  if (!can_fork && fw_shared->feed != FW_FEED_CALL && !fw_shared->wants_early_fork) {
    fw_shared->wants_early_fork = 1;
    fw_exit(0);
  }
  fw_tidy();
  if (can_fork && !fw_shared->never_fork) supervise();

  fw_begin_executing(harness);
  fw_shared->worker_pid = getpid();
  fw_shared->program_pid = fw_shared->is_reporting = fw_shared->is_importing = 0;
  for (;;) {
    __atomic_store_n(&fw_shared->worker_waits, 1, __ATOMIC_RELEASE);
    sem_post((sem_t *)fw_shared->done_signal);
    await(fw_shared->request_signal);
    fw_run_batch();
  }
}
