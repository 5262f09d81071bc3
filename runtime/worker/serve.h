// The life of a worker process.
#pragma once
#include "../runtime.h"

// Maps the campaign's memory if this process is a worker, before start-up can close the descriptor.
void fw_join_campaign(void);

// Serves batches, and never returns.
_Noreturn void fw_serve(fw_harness harness);
