// What has to happen around each execution when a sanitizer is linked in.
#pragma once
#include "runtime.h"

extern bool fw_has_sanitizer;

void fw_meet_sanitizers(void);
void fw_enter_target(const uint8_t *input, size_t size);

// Ends the process if a leak check is due and finds a leak.
void fw_leave_target(void);
