// A process is the target's own if it descends from the monitor, which adopts every orphan.
#pragma once
#include "calls.h"

bool is_own_process(pid_t pid);
// Returns the first for which `is_wanted` holds, or 0.
pid_t find_own_process(bool (*is_wanted)(pid_t, void *), void *context);
struct verdict judge_process_call(const struct call *call);
// Kills them all, and waits until they have gone.
void end_own_processes(void);
