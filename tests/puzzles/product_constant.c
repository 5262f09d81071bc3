// Behind a product, changing one input bit changes half of the bits above it.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint64_t number;
  if (size < sizeof number) return 0;
  memcpy(&number, data, sizeof number);
  volatile uint64_t value = number * 0x2545f4914f6cdd1d + 0x1234567;
  if (value == 0x6b3e19f0c47d82a5) abort();
  return 0;
}
