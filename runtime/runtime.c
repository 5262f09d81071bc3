#include "runtime.h"
#include "random.h"
#include <stdio.h>
#include <stdlib.h>

struct fw_shared *fw_shared;
uint64_t fw_random_state;

OPTIONAL void *__real_malloc(size_t size);
OPTIONAL void __real_free(void *block);

void *fw_allocate(size_t size) { return __real_malloc ? __real_malloc(size) : malloc(size); }

void fw_release(void *block) { __real_free ? __real_free(block) : free(block); }

void fw_give_up(const char *what) {
  perror(what);
  if (fw_shared) fw_shared->progress.ending = FW_END_GAVE_UP;
  fw_exit(1);
}
