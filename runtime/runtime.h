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

// Serves batches from the shared memory behind `descriptor`. Never returns.
_Noreturn void fw_serve(int descriptor, fw_harness harness);

// Carries out the request in shared memory.
void fw_run_batch(void);

// Prints a stack, in the sanitizers' format, on fatal signals that no sanitizer handles.
void fw_watch_faults(void);
