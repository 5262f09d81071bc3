// State that the whole runtime shares. Everything here is hidden from the target's libraries.
#pragma once
#include "module.h"
#include <stdbool.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef int (*fw_harness)(const uint8_t *data, size_t size);

extern struct fw_shared *fw_shared; // NULL outside a campaign

// Only names that start with __fairwing_ stay global, so that none clashes with the user's.
#define FOR_MAIN(name) __asm__("__fairwing_" name)

// Maps the campaign's memory, before the target's own start-up can close the descriptor.
void fw_join_campaign(int descriptor) FOR_MAIN("join_campaign");

// Serves batches, and never returns.
_Noreturn void fw_serve(fw_harness harness) FOR_MAIN("serve");

// Carries out the request in shared memory.
void fw_run_batch(void);

// Prints a stack, in the sanitizers' format, on fatal signals that no sanitizer handles.
void fw_watch_faults(void) FOR_MAIN("watch_faults");

// Sends reports to a copy of standard error, which the target may silence or close.
void fw_protect_reports(void);

// Ends this process as a forked child of the target ended, if one has failed.
void fw_share_childs_fate(void);
