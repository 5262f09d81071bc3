// The compared value occurs nowhere in the input, so copying operands cannot solve it.
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 8) return 0;
  volatile uint64_t value = 0;
  for (int i = 0; i < 8; i++) value = value << 8 | (uint8_t)(data[i] * 37 + 11 * i + 90);
  if (value == 0x9e4c71d2a5b8f063) abort();
  return 0;
}
