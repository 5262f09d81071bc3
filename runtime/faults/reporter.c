#include "reporter.h"

enum { CHECKED_END_BYTES = 32 };

struct fw_reporter fw_reporter = {.malloc_limit_bytes = SIZE_MAX};

// Only the two ends, so that the check costs the same for any length.
void fw_check_input(const uint8_t *input, const uint8_t *copy, size_t size) {
  uint8_t changes = 0;
  for (size_t i = 0; i < MIN(size, CHECKED_END_BYTES); i++)
    changes |= (input[i] ^ copy[i]) | (input[size - 1 - i] ^ copy[size - 1 - i]);
  if (changes) fw_reporter.end(FW_END_OVERWROTE_INPUT, 0, 0);
}
