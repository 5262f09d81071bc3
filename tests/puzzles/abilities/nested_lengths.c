// Five records, one inside the other, whose lengths of two and four bytes must all be exact. The
// bug needs a longer name in the innermost.
#include <stdint.h>
#include <stdlib.h>

static volatile int levels = 5;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (int level = 0; level < levels; level++) {
    size_t header = level % 2 ? 3 : 5;
    if (size < header + 1 || data[0] != 0xf0 || data[size - 1] != 0xfe) return 0;
    size_t length = level % 2 ? data[1] | data[2] << 8
                              : (size_t)data[1] << 24 | data[2] << 16 | data[3] << 8 | data[4];
    if (length != size - header - 1) return 0;
    data += header, size = length;
  }
  if (size > 300 && data[size - 1] == '!') abort();
  return 0;
}
