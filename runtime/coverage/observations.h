// The range of values that each site sees in one run, if the request asks. It is kept up to date
// at each visit, since the runs that matter most end in a crash.
#pragma once
#include "../runtime.h"

static inline bool fw_is_observing(void) { return fw_shared->request.logs_values; }

// Neither raises a mark, so the probe goes on calling.
void fw_observe_numbers(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape);
void fw_observe_score(uint32_t slot, uint32_t score); // of a site that compares text
