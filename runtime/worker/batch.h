// The loops behind the requests.
#pragma once

// Carries out the request in shared memory.
void fw_run_batch(void);

// If set, this answers FW_REQUEST_EXIT, in the process that set the target up. It does not return.
extern void (*fw_tear_down)(void);
