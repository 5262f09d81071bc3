// Gives a whole program a new process for each input, without the cost of copying its memory.
#pragma once
#include "../runtime.h"

// Calls `become_program`, which does not return, in a new process with the memory that this one had
// at the first call, and sets `status` as waitpid does. False if that cannot be done, now or later.
bool fw_run_rewound(void (*become_program)(void), int *status);
