// Stacks for the failures that no sanitizer reports.
#include "runtime.h"
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

__attribute__((weak, visibility("default"))) void __sanitizer_set_report_fd(void *descriptor);
__attribute__((weak, visibility("default"))) void __sanitizer_set_death_callback(void (*)(void));

enum { MAX_FRAMES = 64, HIGH_DESCRIPTOR = 200 };

static int report_descriptor = STDERR_FILENO;
static char executable[FW_MAX_PATH_BYTES];

struct frame {
  int number;
  uintptr_t address;
};

static int print_frame(struct dl_phdr_info *module, size_t size, void *argument) {
  (void)size;
  const struct frame *frame = argument;
  uintptr_t offset = frame->address - module->dlpi_addr;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || offset - segment->p_vaddr >= segment->p_memsz) continue;
    char line[FW_MAX_PATH_BYTES + 64]; // not stdio: the target may hold its lock
    int length = snprintf(line, sizeof line, "    #%d 0x%zx  (%s+0x%zx)\n", frame->number,
                          (size_t)frame->address,
                          *module->dlpi_name ? module->dlpi_name : executable, (size_t)offset);
    return write(report_descriptor, line, MIN((size_t)length, sizeof line - 1)) != 0;
  }
  return 0;
}

// `interrupted` is where the stack should begin: the instruction that a signal stopped, say.
static void print_stack(const char *cause, uintptr_t interrupted) {
  char line[128];
  int length = snprintf(line, sizeof line, "\n==%d==ERROR: Fairwing: %s\n", getpid(), cause);
  if (write(report_descriptor, line, (size_t)length) < 0) return;
  void *addresses[MAX_FRAMES];
  int count = backtrace(addresses, MAX_FRAMES), first = 0;
  for (int i = count - 1; i >= 0; i--)
    if ((uintptr_t)addresses[i] == interrupted) first = i;
  for (int i = first; i < count; i++) {
    // A return address belongs to the line after the call.
    struct frame frame = {i - first, (uintptr_t)addresses[i]};
    frame.address -= frame.address != interrupted;
    dl_iterate_phdr(print_frame, &frame);
  }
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

static void on_sanitizer_death(void) { note_failure_of_child(SIGABRT); }

void fw_share_childs_fate(void) {
  int number = fw_shared->progress.child_signal;
  signal(number, SIG_DFL); // the child has printed the report
  raise(number);
}

// A sanitizer stops trusting a descriptor in a forked process.
static void direct_sanitizer(void) {
  if (__sanitizer_set_report_fd) __sanitizer_set_report_fd((void *)(intptr_t)report_descriptor);
}

void fw_protect_reports(void) {
  if (__sanitizer_set_death_callback) __sanitizer_set_death_callback(on_sanitizer_death);
  int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
  if (copy < 0) return;
  report_descriptor = copy;
  direct_sanitizer();
  pthread_atfork(NULL, NULL, direct_sanitizer);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)info;
#if defined(__x86_64__)
  uintptr_t interrupted = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
  uintptr_t interrupted = ((ucontext_t *)context)->uc_mcontext.pc;
#endif
  for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
    if (fatal_signals[i].number == number) print_stack(fatal_signals[i].cause, interrupted);
  note_failure_of_child(number);
  raise(number); // the default action is back in place
}

static void on_exit_call(void) {
  if (!fw_shared || !fw_shared->progress.in_target || fw_shared->worker_pid != getpid()) return;
  print_stack("exit", (uintptr_t)__builtin_return_address(0));
}

void fw_watch_faults(void) {
  if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0) executable[0] = '?';
  void *unused;
  backtrace(&unused, 1); // the first call loads the unwinder, which a signal handler must not do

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
}
