// The loops behind the requests.
#pragma once

// Carries out the request in shared memory.
void fw_run_batch(void);
