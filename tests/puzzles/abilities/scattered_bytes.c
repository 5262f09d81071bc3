// Six bytes, far apart in a long input, make up one number.
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // Short inputs would be so much cheaper that they took nearly all of a budget in executions.
  for (volatile int step = 0; step < 200; step++) {
  }
  if (size != 30000) return 0;
  uint64_t number = 0;
  for (size_t at = 811; at < size; at += 5003) number = number << 8 | (data[at] ^ 0x35);
  if (number == 0x8d3b61f09a27) abort();
  return 0;
}
