// One helper compares each of six big-endian fields, after some arithmetic.
#include <stdint.h>
#include <stdlib.h>

static __attribute__((noinline)) int expect(const uint8_t *field, uint64_t wanted) {
  uint64_t value = 0;
  for (int at = 0; at < 8; at++) value = value << 8 | field[at];
  return value * 3 + 0x1111111111 == wanted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static volatile uint64_t wanted = 0x9e3779b97f4a7c15;
  for (size_t at = 0; at < 48; at += 8)
    if (size < at + 8 || !expect(data + at, wanted * (at + 1))) return 0;
  abort();
}
