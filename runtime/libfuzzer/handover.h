// A harness that the user has started by itself needs Fairwing to confine it, and to fuzz.
#pragma once

// Returns in the confined copy, or if there can be none.
void fw_start_again_confined(void);
void fw_say_if_unconfined(void);
// These are the arguments as LLVMFuzzerInitialize has left them.
_Noreturn void fw_hand_over(int argc, char **argv);
