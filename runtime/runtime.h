// State that the whole runtime shares. Everything here is hidden from the target's libraries.
#pragma once
#include "abi/confinement.h"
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

// One step of a hash.
static inline uint64_t fw_mixed(uint64_t hash, uint64_t word) {
  hash = (hash + word + 1) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

// For the runtime's own use, since _exit is taken to be the target's doing.
static inline _Noreturn void fw_exit(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

// To a process of the runtime's own making, with no visit to the monitor that confines the target.
static inline void fw_signal_own(pid_t pid, int number) {
  syscall(SYS_tgkill, pid, pid, FW_OWN_CALL(number));
}

// For a block that the target is given. They pass by a harness's --wrap of malloc, which is meant
// for the code under test.
void *fw_allocate(size_t size);
void fw_release(void *block);

// Ends a worker that cannot go on.
_Noreturn void fw_give_up(const char *what);
