#include "reports.h"
#include "../faults/faults.h"
#include "../faults/stacks.h"
#include "flags.h"
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

OPTIONAL int __sanitizer_acquire_crash_state(void);

enum { OUT_OF_MEMORY_STATUS = 71 };

struct fw_libfuzzer fw_libfuzzer;

static void begin_report(void) {
  fw_libfuzzer.is_reporting = true;
  if (fw_shared) fw_shared->is_reporting = 1;
}

static _Noreturn void end_as_libfuzzer(enum fw_ending ending, size_t detail,
                                       uintptr_t interrupted) {
  begin_report();
  if (fw_shared && fw_shared->progress.in_target) fw_shared->progress.ending = (uint8_t)ending;
  long status = fw_libfuzzer.error_status;
  const char *summary = "out-of-memory";
  if (ending == FW_END_LEAK) fw_exit((int)status); // the sanitizer has said it all
  fw_say("==%d== ERROR: libFuzzer: ", getpid());
  switch (ending) {
  case FW_END_TIMEOUT:
    fw_say("timeout after %ld seconds\n", fw_libfuzzer.timeout_seconds);
    summary = "timeout", status = fw_libfuzzer.timeout_status;
    break;
  case FW_END_MEMORY:
    fw_say("out-of-memory (exceeds: %ldMb)\n", fw_libfuzzer.rss_limit_mb);
    status = OUT_OF_MEMORY_STATUS;
    break;
  case FW_END_HUGE_ALLOCATION:
    fw_say("out-of-memory (malloc(%zu))\n", detail);
    status = OUT_OF_MEMORY_STATUS;
    break;
  case FW_END_OVERWROTE_INPUT:
    fw_say("fuzz target overwrites its const input\n");
    summary = "overwrites-const-input";
    break;
  case FW_END_EXIT:
    fw_say("%s\n", summary = "fuzz target exited");
    break;
  default:
    fw_say("%s\n", summary = "deadly signal");
    // libFuzzer always links a sanitizer's runtime, which takes these three and exits with 1.
    if (detail == SIGSEGV || detail == SIGBUS || detail == SIGFPE) status = 1;
  }
  fw_print_stack(interrupted, true);
  fw_say("\nSUMMARY: libFuzzer: %s\n", summary);
  if (fw_reporter.replay_status) *fw_reporter.replay_status = (int)status;
  fw_exit((int)status);
}

static void end_on_signal(int number, uintptr_t interrupted) {
  enum fw_ending limit = fw_shared ? fw_shared->progress.ending : fw_libfuzzer.passed_limit;
  if (number != SIGXCPU || (limit != FW_END_TIMEOUT && limit != FW_END_MEMORY))
    end_as_libfuzzer(FW_END_SIGNAL, (size_t)number, interrupted);
  bool is_first = !__sanitizer_acquire_crash_state || __sanitizer_acquire_crash_state();
  if (is_first && !fw_libfuzzer.is_reporting) end_as_libfuzzer(limit, 0, interrupted);
  begin_report();
}

void fw_report_as_libfuzzer(char **argv) {
  long rss_limit_mb = fw_flag(argv, "rss_limit_mb", 2048);
  long malloc_limit_mb = fw_flag(argv, "malloc_limit_mb", 0);
  if (!malloc_limit_mb) malloc_limit_mb = rss_limit_mb;
  fw_libfuzzer = (struct fw_libfuzzer){
      .detects_leaks = fw_flag(argv, "detect_leaks", 1),
      .error_status = fw_flag(argv, "error_exitcode", 77),
      .timeout_status = fw_flag(argv, "timeout_exitcode", 70),
      .timeout_seconds = fw_flag(argv, "timeout", 1200),
      .rss_limit_mb = rss_limit_mb,
  };
  fw_reporter.end = end_as_libfuzzer, fw_reporter.end_on_signal = end_on_signal;
  if (malloc_limit_mb > 0) fw_reporter.malloc_limit_bytes = ((size_t)malloc_limit_mb << 20) - 1;
  long closed = fw_flag(argv, "close_fd_mask", 0);
  if (!closed) return;
  int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (closed & 2) fw_protect_reports();
  if (closed & 2) dup2(nowhere, STDERR_FILENO);
  if (closed & 1) dup2(nowhere, STDOUT_FILENO);
  close(nowhere);
}
