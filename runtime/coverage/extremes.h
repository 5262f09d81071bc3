// The slow path of the probes on indices, sizes, products and depth, and on indirect calls.
#pragma once
#include "../runtime.h"

// Where the stack stood when the harness was called.
extern EXPORTED uintptr_t __fairwing_stack_top;

void fw_on_extreme(uint64_t value, uint32_t kind, uint16_t *site);
// For a site that is in no module, as those of Python code are.
void fw_note_extreme(uint64_t value, uint32_t kind, uint16_t *site, uint32_t slot);
