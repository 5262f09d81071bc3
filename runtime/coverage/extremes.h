// The slow path of the probes on indices, sizes, products and depth, and on indirect calls.
#pragma once
#include "../runtime.h"

// Where the stack stood when the harness was called.
extern EXPORTED uintptr_t __fairwing_stack_top;

void fw_on_extreme(uint64_t value, uint32_t kind, uint16_t *site);
