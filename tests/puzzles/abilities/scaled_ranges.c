// One helper wants each of four fixed-point fields in a narrow range of its own.
#include <stdint.h>
#include <stdlib.h>

static __attribute__((noinline)) int is_near(const uint8_t *field, double wanted) {
  uint32_t bits = (uint32_t)field[0] << 24 | field[1] << 16 | field[2] << 8 | field[3];
  double value = (int32_t)bits / 65536.0;
  return value > wanted && value < wanted + 0.001;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static volatile double first = -1234.5;
  for (size_t at = 0; at < 16; at += 4)
    if (size < at + 4 || !is_near(data + at, first + 211.3 * (double)at)) return 0;
  abort();
}
