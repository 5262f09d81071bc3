// The ways to run the input that is in shared memory.
#pragma once
#include "../coverage/probes.h"

void fw_begin_executing(fw_harness harness);
void fw_begin_batch(void);

// False once the batch has used its executions or its room for traces, or was told to stop.
bool fw_batch_has_room(void);

// What the execution did to the watched features.
struct fw_verdict {
  bool on_goal;
  uint64_t height; // of the first watched slot
  struct fw_visits visits;
};

// Runs against the known marks. An input with news is run once more for its full trace, and
// reported with the fields of `origin` that say how it was made.
struct fw_verdict fw_execute(const struct fw_trace *origin);

// Runs once, for the full trace, and reports the input if that holds news.
void fw_execute_traced(const struct fw_trace *origin);

// For the requests that raise no mark.
void fw_dry_run(const struct fw_trace *origin);

// Runs once, only to see whether it fails.
void fw_check(void);

// Runs once to collect the operands of failed comparisons.
void fw_execute_logged(void);
