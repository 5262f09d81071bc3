// A count of 28-byte rows is checked against the input's size, but in 32 bits.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

__attribute__((no_sanitize("coverage"), noinline)) static void read_rows(uint64_t rows,
                                                                         size_t size) {
  if (rows * 28 > size && rows % (1 << 30) > 1 << 20) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 8 || size > 100) return 0;
  uint32_t rows = (uint32_t)data[2] << 24 | data[3] << 16 | data[4] << 8 | data[5];
  if (rows * 28 + 8 <= (uint32_t)size) read_rows(rows, size);
  return 0;
}
