// Most of a fork's cost is in building page tables, faulting pages in and tearing it all down. So a
// copy of the worker, the rewinder, lends its memory to each process as vfork does, and puts it
// back afterwards. Descriptors, signals and all else that the kernel keeps are the process's own.
#include "rewinder.h"
#include "snapshot.h"
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

extern OPTIONAL char __libc_single_threaded;
extern OPTIONAL const ptrdiff_t __rseq_offset;

enum { REWINDER_STACK_BYTES = 1 << 16 };

// Shared with the worker, and so no part of the snapshot.
struct rewinder {
  uint8_t guard[FW_PAGE_BYTES]; // against an overflow of whatever the program maps below
  uint8_t stack[REWINDER_STACK_BYTES], programs_first_stack[REWINDER_STACK_BYTES];
  volatile bool has_turn;
  volatile bool has_run; // the program, in this turn
  volatile int status;
  void (*become_program)(void);
  // What the kernel would have been told by libc's fork.
  pid_t *thread_id;
  void *robust_list;
  size_t robust_list_size;
  sigset_t programs_signals;
  struct fw_snapshot snapshot;
};

// The kernel keeps libc's note of the current processor true only for the process that asked it to.
static void make_libc_ask_for_the_processor(void) {
  if (!&__rseq_offset) return;
#if defined(__x86_64__)
  char *thread = (char *)pthread_self();
#else
  char *thread = __builtin_thread_pointer();
#endif
  const int32_t registration_failed = -2;
  ((volatile int32_t *)(thread + __rseq_offset))[1] = registration_failed; // its `cpu_id`
}

static int start_program(void *argument) {
  struct rewinder *self = argument;
  fw_shared->program_pid = *self->thread_id;
  self->has_run = true, self->status = SIGKILL; // which it gets if the rewinder is killed
  close(self->snapshot.maps);
  syscall(SYS_set_robust_list, self->robust_list, self->robust_list_size);
  make_libc_ask_for_the_processor();
  sigprocmask(SIG_SETMASK, &self->programs_signals, NULL);
  self->become_program();
  return 0;
}

// Threads may rely on more of what only a real fork sets up, such as restartable sequences.
static bool has_had_threads(void) { return &__libc_single_threaded && !__libc_single_threaded; }

static int lend_memory(void *argument) {
  struct rewinder *self = argument;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t all; // so that no handler of the program's runs here
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &self->programs_signals);
  const pid_t own_pid = getpid();
  const int flags = CLONE_VM | CLONE_VFORK | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD;
  if (getppid() != fw_shared->worker_pid || !fw_take_snapshot(&self->snapshot)) return 0;
  for (;;) {
    int status;
    pid_t child = clone(start_program, self->programs_first_stack + REWINDER_STACK_BYTES, flags,
                        self, NULL, NULL, self->thread_id);
    if (child < 0 || waitpid(child, &status, 0) < 0) return 0;
    fw_shared->program_pid = 0, self->status = status;
    if (WIFSIGNALED(status) || has_had_threads() || !fw_restore_snapshot(&self->snapshot)) return 0;
    for (self->has_turn = false; !self->has_turn;) fw_signal_own(own_pid, SIGSTOP);
  }
}

static struct rewinder *rewinder;
static pid_t rewinder_pid; // 0: not yet started; negative: it has ended

static pid_t start_rewinder(void (*become_program)(void)) {
  struct rewinder *self =
      mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (self == MAP_FAILED || mprotect(self->guard, sizeof self->guard, PROT_NONE) ||
      prctl(PR_GET_TID_ADDRESS, &self->thread_id) || !self->thread_id ||
      syscall(SYS_get_robust_list, 0, &self->robust_list, &self->robust_list_size))
    return -1;
  rewinder = self;
  self->become_program = become_program, self->has_turn = true;
  return clone(lend_memory, self->stack + REWINDER_STACK_BYTES, SIGCHLD, self);
}

bool fw_run_rewound(void (*become_program)(void), int *status) {
  if (rewinder_pid > 0) {
    rewinder->has_run = false, rewinder->has_turn = true;
    fw_signal_own(rewinder_pid, SIGCONT);
  } else if (rewinder_pid < 0 || (rewinder_pid = start_rewinder(become_program)) < 0) {
    return false;
  }
  int own_status = 0;
  while (waitpid(rewinder_pid, &own_status, WUNTRACED) < 0
             ? errno == EINTR
             : WIFSTOPPED(own_status) && rewinder->has_turn) {
  }
  if (!WIFSTOPPED(own_status)) rewinder_pid = -1, fw_shared->program_pid = 0;
  *status = rewinder->status;
  return rewinder->has_run;
}
