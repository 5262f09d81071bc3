// Runs files with no campaign and no Python, so that a debugger sees only the target.
#pragma once
#include "../runtime.h"

// Returns the exit status.
int fw_replay(char **argv, char **files, int count, fw_harness harness);
