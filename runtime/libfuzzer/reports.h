// libFuzzer's limits, reports and exit statuses, for a harness that is run with its command line.
#pragma once
#include "../runtime.h"

struct fw_habits {
  bool are_kept, detects_leaks;
  long error_status, timeout_status, timeout_seconds, rss_limit_mb; // a limit of 0 is none
  size_t malloc_limit_bytes;
  volatile int replaying_pid;           // while a file runs with no campaign; otherwise 0
  volatile enum fw_ending passed_limit; // in such a replay
  // In such a replay, the exit status that a report has earned; 0: none. Forked children share it.
  volatile int *replay_status;
  volatile bool is_reporting;
};
extern struct fw_habits fw_habits;

// The value of the last -name=value, or `otherwise`.
long fw_flag(char **argv, const char *name, long otherwise);

void fw_keep_habits(char **argv);

// `detail` is the signal, or the size of the allocation.
_Noreturn void fw_end_as_libfuzzer(enum fw_ending ending, size_t detail, uintptr_t interrupted);

// Returns only if a sanitizer is in the middle of a report of its own.
void fw_end_on_signal(int number, uintptr_t interrupted);

void fw_refuse_allocation(size_t size);
void fw_check_input(const uint8_t *input, const uint8_t *copy, size_t size);

// Runs each file, with no campaign. Returns the exit status.
int fw_replay(char **argv, char **files, int count, fw_harness harness);
