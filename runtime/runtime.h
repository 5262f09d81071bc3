// State that the whole runtime shares. Everything here is hidden from the target's libraries.
#pragma once
#include "abi/module.h"
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define EXPORTED __attribute__((visibility("default")))
#define OPTIONAL __attribute__((weak, visibility("default")))

// For a struct that a whole program's process writes and its worker reads: it can be remapped
// shared.
#define WHOLE_PAGES __attribute__((aligned(FW_PAGE_BYTES)))

// Only names that start with __fairwing_ stay global, so that none clashes with the user's. This
// names one that another member of the archive needs.
#define LINKED_AS(name) __asm__("__fairwing_" name)

typedef int (*fw_harness)(const uint8_t *data, size_t size);

extern struct fw_shared *fw_shared LINKED_AS("shared"); // NULL outside a campaign

// Maps the campaign's memory if this process is a worker, before start-up can close the descriptor.
void fw_join_campaign(void);

// Serves batches, and never returns.
_Noreturn void fw_serve(fw_harness harness);

// Carries out the request in shared memory.
void fw_run_batch(void);

// All that a harness does once it is linked: serve a campaign, replay files, or start Fairwing.
int fw_drive(int *argc, char ***argv, fw_harness harness) LINKED_AS("drive");

// For the runtime's own use, since _exit is taken to be the target's doing.
static inline _Noreturn void fw_exit(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

// Ends a worker that cannot go on.
_Noreturn void fw_give_up(const char *what);
