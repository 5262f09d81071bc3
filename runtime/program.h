// A whole program under a fork server.
#pragma once
#include "runtime.h"

// Returns at once outside a campaign, and otherwise in a fresh process for each input.
void fw_serve_program(void) LINKED_AS("serve_program");

extern uint8_t fw_afl_buffer[] LINKED_AS("afl_buffer");
