// One comparison checks twenty words, each against a value that is made from the one before.
#include <stdint.h>
#include <stdlib.h>

static volatile int words = 20;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t state = (uint32_t)words * 0x2f6b91d3;
  if (size < 80) return 0;
  for (int i = 0; i < words; i++, data += 4) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    if (((uint32_t)data[0] << 24 | data[1] << 16 | data[2] << 8 | data[3]) != state) return 0;
  }
  abort();
}
