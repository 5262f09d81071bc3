// Runs the user's code in an unusual way: with fresh memory filled, or with a call that fails.
// Only code that was compiled with -DFAIRWING_HOOKS asks, through entries/hooked_calls.c.
#pragma once
#include "../runtime.h"

// Of the run under way; NULL: none.
extern const struct fw_injection *fw_injection LINKED_AS("injection");

// Such code sets each local variable to the byte of its slot. Other code has no such table.
extern OPTIONAL uint8_t fw_variable_fills[FW_VARIABLE_SLOTS] LINKED_AS("variable_fills");

void fw_begin_injecting(const struct fw_injection *injection);

// The bytes from `start` on are new.
void fw_fill_block(void *block, size_t start, size_t size, uintptr_t caller)
    LINKED_AS("fill_block");

// `caller` is the address that this call of the function returns to.
bool fw_call_must_fail(const char *function, uintptr_t caller) LINKED_AS("call_must_fail");
