// __AFL_FUZZ_TESTCASE_BUF and __AFL_FUZZ_TESTCASE_LEN.
#include "../worker/program.h"
#include <unistd.h>

// Not the campaign's own copy: programs write to it, and often a terminator after it.
uint8_t fw_afl_buffer[FW_MAX_INPUT_BYTES + 4096];

EXPORTED uint8_t *__fairwing_afl_bytes(void) { return fw_afl_buffer; }

EXPORTED uint32_t __fairwing_afl_length(void) {
  if (fw_shared) return fw_shared->progress.input_size;
  static uint32_t size; // asking twice gives the same answer
  for (ssize_t got;
       (got = read(STDIN_FILENO, fw_afl_buffer + size, FW_MAX_INPUT_BYTES - size)) > 0;)
    size += (uint32_t)got;
  return size;
}
