// One case among several, on a value that occurs nowhere in the input.
#include <stdint.h>
#include <stdlib.h>

static volatile int chosen;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 4) return 0;
  volatile uint32_t value = 0;
  for (int i = 0; i < 4; i++) value = value << 8 | (uint8_t)((data[i] ^ 0xa7) * 59 + i);
  switch (value) {
  case 0x1badf00d:
    chosen = 1;
    break;
  case 0x5eed1e55:
    chosen += 2;
    break;
  case 0x8c3d96e2:
    abort();
  case 0xd15ea5ed:
    chosen *= 3;
    break;
  }
  return 0;
}
