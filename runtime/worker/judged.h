// Runs inputs for the campaign's oracles, which judge what comes of them.
#pragma once
#include "../runtime.h"

// The input in hand, with the injection that this step names.
void fw_run_for_result(uint32_t step);

// For a whole program, whose result is what it prints and its exit status.
void fw_capture_standard_output(void);
void fw_record_program_result(int wait_status);
