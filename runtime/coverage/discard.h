// Forgets what instrumented code has done outside an execution.
#pragma once
#include "edges.h"
#include "hooks.h"

static inline void fw_discard_coverage(void) {
  fw_gather_counters();
  fw_take_edges(NULL);
  fw_collect_marks(NULL, true);
}
