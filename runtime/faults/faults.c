#include "faults.h"
#include "fence.h"
#include "reporter.h"
#include "stacks.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

// The linker's --wrap gives this a meaning, wherever it sends a call to `fw_set_action`.
OPTIONAL int __real_sigaction(int, const struct sigaction *, struct sigaction *);
OPTIONAL void __sanitizer_set_report_fd(void *descriptor);
OPTIONAL void __sanitizer_set_death_callback(void (*)(void));

enum { HIGH_DESCRIPTOR = 200, SANITIZER_STATUS = 1 };
// How far from the stack pointer an overflow of the stack may fault: a probe, and a large frame.
enum { BYTES_BELOW_STACK = 1 << 16, BYTES_ABOVE_STACK = 8 << 20 };

static void report_fault(const char *cause, const char *place, uintptr_t interrupted) {
  fw_say("\n==%d==ERROR: Fairwing: %s%s\n", getpid(), cause, place);
  fw_print_stack(interrupted, false);
}

static const struct {
  int number;
  const char *cause;
} fatal_signals[] = {
    {SIGSEGV, "SIGSEGV"},
    {SIGBUS, "SIGBUS"},
    {SIGILL, "SIGILL"},
    {SIGFPE, "SIGFPE"},
    {SIGABRT, "SIGABRT"},
    {SIGTRAP, "SIGTRAP"},
    {SIGXCPU, "stopped at a limit"}, // sent by the campaign, for time or memory
};

static void note_failure_of_child(int number) {
  if (fw_shared && fw_shared->progress.in_target && fw_shared->worker_pid != getpid())
    fw_shared->progress.child_signal = (uint8_t)number;
}

bool fw_links_sanitizer(void) { return __sanitizer_set_death_callback; }

void fw_note_report(void) {
  if (fw_reporter.replay_status) *fw_reporter.replay_status = SANITIZER_STATUS;
  if (!fw_shared || !fw_shared->progress.in_target) return;
  fw_shared->progress.ending = FW_END_SANITIZER;
  fw_shared->progress.child_signal = SIGABRT;
}

// The child has printed the report.
void fw_share_childs_fate(void) {
  if (fw_shared->progress.ending == FW_END_SANITIZER) fw_exit(SANITIZER_STATUS);
  int number = fw_shared->progress.child_signal;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(number, SIG_DFL);
  raise(number);
}

// A sanitizer stops trusting a descriptor in a forked process.
static void direct_sanitizer(void) {
  if (__sanitizer_set_report_fd) __sanitizer_set_report_fd((void *)(intptr_t)fw_report_descriptor);
}

void fw_protect_reports(void) {
  int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
  if (copy < 0) return;
  fw_report_descriptor = copy;
  direct_sanitizer();
  pthread_atfork(NULL, NULL, direct_sanitizer);
}

struct fault {
  int number;
  uintptr_t interrupted;
  const char *place;
};

static struct fault fault_of(int number, const siginfo_t *info, const void *context) {
  const mcontext_t *registers = &((const ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
  uintptr_t interrupted = (uintptr_t)registers->gregs[REG_RIP];
  uintptr_t stack = (uintptr_t)registers->gregs[REG_RSP];
#else
  uintptr_t interrupted = registers->pc, stack = registers->sp;
#endif
  uintptr_t height = (uintptr_t)info->si_addr - stack + BYTES_BELOW_STACK;
  const char *place = "";
  if (number == SIGSEGV) fw_note_if_in_fence(info->si_addr);
  if (number == SIGSEGV && height > BYTES_BELOW_STACK + BYTES_ABOVE_STACK)
    place = info->si_code == SEGV_MAPERR && (uintptr_t)info->si_addr < FW_PAGE_BYTES
                ? " in the zero page"
                : " away from the stack";
  return (struct fault){number, interrupted, place};
}

static void report_signal(struct fault fault) {
  note_failure_of_child(fault.number);
  if (fw_reporter.end) return fw_reporter.end_on_signal(fault.number, fault.interrupted);
  for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
    if (fatal_signals[i].number == fault.number)
      report_fault(fatal_signals[i].cause, fault.place, fault.interrupted);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  report_signal(fault_of(number, info, context));
  if (!fw_reporter.end) raise(number); // the default action is back in place
}

// A target's own handler may recover from a fault, or may apologise and exit. Only what it goes on
// to do tells which, so the fault is noted and then handed on.
static struct sigaction targets_actions[SIGSEGV + 1];
static struct fault handled;

static void on_handled_signal(int number, siginfo_t *info, void *context) {
  const struct sigaction *action = &targets_actions[number];
  handled = fault_of(number, info, context);
  action->sa_flags &SA_SIGINFO ? action->sa_sigaction(number, info, context)
                               : action->sa_handler(number);
  handled.number = 0;
}

int fw_set_action(int number, const struct sigaction *wanted, struct sigaction *before) {
  const bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGILL ||
                        number == SIGFPE || number == SIGABRT || number == SIGTRAP;
  if (!is_fault || !fw_shared) return __real_sigaction(number, wanted, before);
  const struct sigaction targets = targets_actions[number];
  struct sigaction ours;
  if (wanted && wanted->sa_handler != SIG_DFL && wanted->sa_handler != SIG_IGN &&
      wanted->sa_sigaction != on_signal && wanted->sa_sigaction != on_handled_signal) {
    ours = targets_actions[number] = *wanted;
    ours.sa_sigaction = on_handled_signal, ours.sa_flags |= SA_SIGINFO;
    wanted = &ours;
  }
  const int result = __real_sigaction(number, wanted, before);
  if (!result && before && before->sa_sigaction == on_handled_signal) *before = targets;
  return result;
}

static bool is_terminating;

void fw_note_terminating(void) { is_terminating = fw_shared && fw_shared->progress.in_target; }

void fw_note_exit(uintptr_t caller) {
  if (is_terminating) is_terminating = false, abort();
  // A handler that has jumped out is no longer on the stack, and nor is what it interrupted.
  if (handled.number && fw_shared->progress.in_target && fw_stack_has(handled.interrupted)) {
    report_signal(handled);
    fw_shared->progress.child_signal = (uint8_t)handled.number;
    fw_share_childs_fate();
  }
  bool serving = fw_shared && fw_shared->progress.in_target && fw_shared->worker_pid == getpid();
  if (!serving && fw_reporter.replaying_pid != getpid()) return;
  if (fw_reporter.end) fw_reporter.end(FW_END_EXIT, 0, caller - 1);
  report_fault("exit", "", caller - 1);
}

// Not by memcmp, which may have probes or a sanitizer's checks.
void fw_check_input(const uint8_t *input, const uint8_t *copy, size_t size) {
  typedef uint64_t chunk __attribute__((vector_size(16), aligned(1), may_alias));
  chunk differences = {0};
  size_t at = 0;
  for (; at + sizeof(chunk) <= size; at += sizeof(chunk))
    differences |= *(const chunk *)(input + at) ^ *(const chunk *)(copy + at);
  uint64_t changes = differences[0] | differences[1];
  for (; at < size; at++) changes |= input[at] ^ copy[at];
  if (!changes) return;
  if (fw_reporter.end) fw_reporter.end(FW_END_OVERWROTE_INPUT, 0, 0);
  fw_shared->progress.ending = FW_END_OVERWROTE_INPUT;
  fw_exit(1);
}

static void on_exit_call(void) { fw_note_exit((uintptr_t)__builtin_return_address(0)); }

void fw_watch_faults(void) {
  fw_prepare_stacks();
  if (__sanitizer_set_death_callback) __sanitizer_set_death_callback(fw_note_report);

  static char handler_stack[1 << 16]; // so that a stack overflow can be reported too
  stack_t current;
  if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
  struct sigaction ours = {.sa_sigaction = on_signal,
                           .sa_flags = (int)(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_NODEFER)};
  for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
    struct sigaction present;
    if (sigaction(fatal_signals[i].number, NULL, &present) == 0 && present.sa_handler == SIG_DFL)
      sigaction(fatal_signals[i].number, &ours, NULL);
  }
  atexit(on_exit_call);
  at_quick_exit(on_exit_call);
}
