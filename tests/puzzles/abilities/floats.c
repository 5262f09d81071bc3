// A double and a float, each in a narrow range, and then a real number that is written as text.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static volatile int passed;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  double pressure;
  float ratio;
  char text[32] = {0};
  if (size < 13) return 0;
  memcpy(&pressure, data, 8), memcpy(&ratio, data + 8, 4);
  memcpy(text, data + 12, size < 40 ? size - 12 : 28);
  if (!(pressure < -1013.2501 && pressure > -1013.2502)) return 0;
  passed = 1;
  if (!(ratio > 0.618033 && ratio < 0.618035)) return 0;
  passed = 2;
  if (strtod(text, NULL) == 86400.002) abort();
  return 0;
}
