// Who speaks for a failure. By default the campaign does, from what the dead worker left. A harness
// that is run with libFuzzer's command line has to report by itself, and fills this in.
#pragma once
#include "../runtime.h"

struct fw_reporter {
  // Prints a report and exits; NULL: the campaign reports. `detail` is the signal, or the size of
  // the allocation.
  void (*end)(enum fw_ending ending, size_t detail, uintptr_t interrupted);
  // Returns only if a sanitizer is in the middle of a report of its own.
  void (*end_on_signal)(int number, uintptr_t interrupted);
  size_t malloc_limit_bytes;
  volatile int replaying_pid; // while a file runs with no campaign; otherwise 0
  // In such a replay, the exit status that a report has earned; 0: none. Forked children share it.
  volatile int *replay_status;
};
extern struct fw_reporter fw_reporter;
