// The slow paths of the probes: turn one data access into slots and scores.
#pragma once
#include "runtime.h"

extern const struct fw_hooks fw_hooks;

// The comparison that a climb is working on, and how near this execution came.
struct fw_climb {
  uint32_t slot; // 0: none
  enum fw_slope slope;
  uint64_t height; // 0: no integer comparison used the slot
};
extern struct fw_climb fw_climb;
