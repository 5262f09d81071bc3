// 48 bytes, which is more progress than an 8-bit slot can count, and scrambled first.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char wanted[48] = "Five quacking zephyrs jolt my wax bed at 7 sharp";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t scrambled[sizeof wanted];
  if (size < sizeof scrambled) return 0;
  for (size_t i = 0; i < sizeof scrambled; i++)
    scrambled[i] = (uint8_t)(data[i] * 13 + 7 * i) ^ 0x5a;
  if (memcmp(scrambled, wanted, sizeof wanted) == 0) abort();
  return 0;
}
