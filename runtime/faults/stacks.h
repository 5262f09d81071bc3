// Prints stacks in the sanitizers' format. Safe in a signal handler.
#pragma once
#include "../runtime.h"

extern int fw_report_descriptor;

void fw_prepare_stacks(void);

// Not through stdio, whose lock the target may hold.
__attribute__((format(printf, 1, 2))) void fw_say(const char *format, ...);

// `interrupted` is where the stack should begin: the instruction that a signal stopped, or the last
// byte of a call.
// Without `names`, frames are a module and an offset, for the campaign to look up.
void fw_print_stack(uintptr_t interrupted, bool names);

// The calls on the stack, from the one that returns to `caller` outwards, each as the offset of its
// last byte in the executable. One that is elsewhere is 0.
void fw_offsets_from(uintptr_t caller, uint64_t *offsets, int count);

// Whether a signal's handler is running, which interrupted the code at this address.
bool fw_stack_has(uintptr_t interrupted);
