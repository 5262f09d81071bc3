#include "runtime.h"
#include "random.h"
#include <stdio.h>

struct fw_shared *fw_shared;
uint64_t fw_random_state;

void fw_give_up(const char *what) {
  perror(what);
  if (fw_shared) fw_shared->progress.ending = FW_END_GAVE_UP;
  fw_exit(1);
}
