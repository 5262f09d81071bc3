// A whole program under a fork server.
#pragma once
#include "../runtime.h"

// Returns at once outside a campaign, and otherwise in a fresh process for each input.
void fw_serve_program(void) LINKED_AS("serve_program");

// The same, for a process that has run none of its constructors.
void fw_serve_before_constructors(void) LINKED_AS("serve_before_constructors");

extern uint8_t fw_afl_buffer[] LINKED_AS("afl_buffer");
