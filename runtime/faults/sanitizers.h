// What has to happen around each execution when a sanitizer is linked in.
#pragma once
#include "../runtime.h"

extern bool fw_has_sanitizer;

void fw_meet_sanitizers(void);
void fw_enter_target(const uint8_t *input, size_t size);

// Whether the target freed less than it allocated. A leak check takes milliseconds, so only such an
// execution is worth one.
bool fw_leave_target(void);

// Ends the process if there is a leak.
void fw_check_leaks(void);
