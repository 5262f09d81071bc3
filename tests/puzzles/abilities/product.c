// A product of four fields passes 2^46 only if each is near its top. Nothing compares it on the
// way.
#include <stdint.h>
#include <stdlib.h>

static volatile uint64_t cells;

__attribute__((no_sanitize("coverage"), noinline)) static void reserve(uint64_t count) {
  if (count >> 46) abort();
}

// Most bytes give 1, and one in 256 gives the most.
__attribute__((no_sanitize("coverage"), noinline)) static uint64_t extent(uint8_t code) {
  return code == 0xa7 ? 4096 : 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 4) return 0;
  reserve(cells = extent(data[0]) * extent(data[1] ^ 9) * extent(data[2] ^ 70) * extent(~data[3]));
  return 0;
}
