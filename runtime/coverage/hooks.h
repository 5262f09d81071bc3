// Feedback from code that has the compiler's own coverage hooks instead of Fairwing's probes.
#pragma once
#include "../runtime.h"

// The code that hooks have been called from.
struct fw_hooked {
  uint32_t count;
  struct fw_code {
    uintptr_t start, size;
    uint32_t first_slot;
    enum fw_module_kind kind;
  } code[FW_MAX_MODULES];
} WHOLE_PAGES;
extern struct fw_hooked fw_hooked;

// Until this is called, hooks do nothing.
void fw_attach_hooks(void);

// Moves counts from the arrays that a module keeps for itself into the shared counters.
void fw_gather_counters(void);
